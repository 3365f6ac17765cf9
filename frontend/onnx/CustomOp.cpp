#include "frontend/onnx/CustomOp.h"

#include "frontend/array/Call.h"
#include "frontend/array/Creation.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

namespace plait {
namespace {

using llvm::json::Value;

std::string asUtf8(const std::string &text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

struct JsonWriter {
  Value operator()(int64_t number) const { return number; }
  Value operator()(const std::string &text) const { return asUtf8(text); }

  Value operator()(double number) const {
    return std::isfinite(number) ? Value(number) : Value(fmt::to_string(number));
  }

  template <typename T> Value operator()(const std::vector<T> &items) const {
    llvm::json::Array list;
    for (const T &item : items)
      list.push_back((*this)(item));
    return list;
  }

  Value operator()(const Tensor &tensor) const {
    array::Array x = graph.constant(tensor);
    return isFloat(x.dtype()) ? (*this)(toReals(x)) : (*this)(toInts(x));
  }

  array::Graph &graph;
};

} // namespace

std::string CustomNode::attributesAsJson() const {
  llvm::json::Object object;
  for (const auto &[name, attribute] : attributes)
    object[asUtf8(name)] = std::visit(JsonWriter{graph}, attribute);
  return llvm::formatv("{0}", Value(std::move(object)));
}

CustomOp callingBack(std::string name, CustomOp shapeRule) {
  return [name = std::move(name), shapeRule = std::move(shapeRule)](const CustomNode &node) {
    std::vector<array::ArrayType> types;
    for (array::Array like : shapeRule(node))
      types.push_back({like.dtype(), like.shape()});
    array::Arrays inputs;
    for (const std::optional<array::Array> &input : node.inputs)
      inputs.push_back(input ? *input : full(node.graph, {0}, 0, DType::F32));
    return callback(node.graph, name, inputs, types, node.attributesAsJson());
  };
}

} // namespace plait
