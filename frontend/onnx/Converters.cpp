#include "frontend/onnx/Converters.h"

namespace plait::importer {

Arrays Converter::operator()(Node &node) const {
  Arrays outputs = std::visit([&](auto convert) { return Arrays{convert(node)}; }, function);
  node.checkAllRead();
  return outputs;
}

const Converter *findConverter(std::string_view op) {
  for (Converters family : {attentionConverters(), elementwiseConverters(), indexingConverters(),
                            layerConverters(), quantizationConverters(), reductionConverters(),
                            resizeConverters(), shapeConverters(), windowConverters()})
    for (const Converter &converter : family)
      if (converter.op == op)
        return &converter;
  return nullptr;
}

} // namespace plait::importer
