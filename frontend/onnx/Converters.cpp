#include "frontend/onnx/Converters.h"

namespace plait::importer {

Data Converter::operator()(Node &node) const {
  auto toData = []<typename Result>(const Result &result) {
    if constexpr (std::is_convertible_v<Result, Datum>)
      return Data{result};
    else
      return Data(result.begin(), result.end());
  };
  Data outputs = std::visit([&](auto convert) { return toData(convert(node)); }, function);
  node.ignore({"consumed_inputs"}); // A hint for memory, up to opset 5.
  node.checkAllRead();
  return outputs;
}

const Converter *findConverter(std::string_view op) {
  for (Converters family :
       {elementwiseConverters(),    shapeConverters(),      indexingConverters(),
        attentionConverters(),      branchConverters(),     detectionConverters(),
        fusedAttentionConverters(), fusedLayerConverters(), layerConverters(),
        loopConverters(),           packingConverters(),    qlinearConverters(),
        quantizationConverters(),   randomConverters(),     recurrentConverters(),
        reductionConverters(),      resizeConverters(),     sequenceConverters(),
        signalConverters(),         trainingConverters(),   windowConverters()})
    for (const Converter &converter : family)
      if (converter.op == op)
        return &converter;
  return nullptr;
}

} // namespace plait::importer
