#include "debug/Trial.h"

#include "ir/Dialect.h"

namespace plait {

Program Trial::load() const {
  Program program = Program::parse(text, file);
  program.parameters = parameters;
  return program;
}

std::vector<Tensor> runCompiled(const std::shared_ptr<const Model> &model,
                                std::vector<Tensor> inputs, int threads, bool inPlace) {
  const Executable &executable = model->executable();
  Context context(model, threads);
  context.planFor(inputs);
  if (llvm::any_of(executable.outputs, std::mem_fn(&Port::isLate)))
    return context.run(inputs);
  std::vector<Tensor> outputs;
  for (auto [i, port] : llvm::enumerate(executable.outputs)) {
    std::span<const int64_t> sizes = context.plannedSizes(i);
    // Fresh memory may hold the right answer from the interpreter, and hide a missing store.
    std::ranges::fill(
        outputs.emplace_back(port.dtype, std::vector(sizes.begin(), sizes.end())).bytes(),
        std::byte{port.dtype == DType::Bool ? uint8_t{1} : uint8_t{0xff}});
  }
  for (auto [port, input] : llvm::zip_equal(executable.inputs, inputs))
    if (inPlace && port.tiedOutput >= 0) {
      llvm::copy(input.bytes(), outputs[port.tiedOutput].bytes().begin());
      input = outputs[port.tiedOutput];
    }
  context.run(inputs, outputs);
  return outputs;
}

Tensor bindByArgument(mlir::func::FuncOp function, const SymbolValues &symbols) {
  Shape shape{0};
  std::vector<int64_t> sizes{0};
  for (const auto &[name, size] : symbols) {
    shape.push_back(Expr::symbol(name));
    sizes.push_back(size);
  }
  mlir::Builder builder(function);
  auto name = builder.getNamedAttr(kNameAttr, builder.getStringAttr("symbolic sizes"));
  std::ignore = function.insertArgument(function.getNumArguments(),
                                        builder.getType<TensorType>(shape, DType::Bool),
                                        builder.getDictionaryAttr(name), builder.getUnknownLoc());
  return {DType::Bool, sizes};
}

} // namespace plait
