#include "api/Emit.h"

#include "api/Copies.h"
#include "ir/Dialect.h"
#include "runtime/ExecutableFile.h"
#include "runtime/Weights.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"

namespace plait {
namespace {

using mlir::func::FuncOp;

/// Leaves only the types of the replaceable parameters. Returns whether there are any.
bool withholdWeights(const SourceWeights &sources, Parameters &parameters) {
  bool any = false;
  for (const SourceWeight &source : sources.all)
    if (source.role == SourceWeight::Role::Replaceable) {
      parameters.at(source.name) = absentWeight(source.dtype, source.sizes);
      any = true;
    }
  return any;
}

/// Makes the results of `@prepare` parameters, which have no elements yet.
void declareResults(FuncOp prepare, Parameters &parameters) {
  for (auto [name, type] : llvm::zip_equal(outputNames(prepare), prepare.getResultTypes())) {
    auto tensor = cast<TensorType>(type);
    std::vector<int64_t> sizes;
    for (const Expr &size : tensor.getShape())
      sizes.push_back(size.constantTerm());
    parameters.insert_or_assign(name, absentWeight(tensor.getDType(), std::move(sizes)));
  }
}

/// The schedules of `target` in instructions that this machine has, which give the same results.
Target runnableHere(const Target &target) {
  Target here = target.cpuAlone();
  here.isa = hostIsa();
  return here;
}

/// Moves weights out of memory, to mapped files that have no name.
class Spiller {
public:
  explicit Spiller(const Parameters &sources) {
    for (const auto &[key, tensor] : sources)
      spilledSources[tensor.bytes().data()] = std::nullopt;
  }

  Executable spill(const Executable &executable) {
    llvm::SmallString<128> path;
    if (std::error_code error = llvm::sys::fs::createTemporaryFile("plait", "plait", path))
      throw Error("cannot create a temporary file: {}", error.message());
    llvm::FileRemover remover(path);
    saveExecutable(executable, path.c_str());
    Executable spilled = loadExecutable(path.c_str());
    for (auto [weight, mapped] : llvm::zip_equal(executable.weights, spilled.weights))
      shareIfSource(weight, mapped);
    return spilled;
  }

private:
  void shareIfSource(const Tensor &weight, Tensor &mapped) {
    auto source = spilledSources.find(weight.bytes().data());
    if (source == spilledSources.end())
      return;
    std::optional<Tensor> &first = source->second;
    if (first && first->dtype() == weight.dtype() && first->sizes() == weight.sizes())
      mapped = *first;
    first = mapped;
  }

  /// By the address of a source weight: its copy in a file, which all alternatives share.
  std::map<const std::byte *, std::optional<Tensor>> spilledSources;
};

} // namespace

Executable emitProgram(Program program, const Target &target, const CompileOptions &options,
                       const CodeObserver &mainObserver, const CodeObserver &prepareObserver) {
  auto prepare = program.module->lookupSymbol<FuncOp>("prepare");
  Parameters parameters = program.parameters;
  bool isReplaceable = withholdWeights(program.sources, parameters);
  std::vector<Executable> preparation;
  if (prepare) {
    preparation = {emitExecutable(prepare, parameters, target.cpuAlone(), prepareObserver, {},
                                  options.progress)};
    declareResults(prepare, parameters);
  }
  Executable executable = emitExecutable(program.main(), parameters, target, mainObserver,
                                         options.backend, options.progress);
  executable.sources = std::move(program.sources);

  // Where nothing can be replaced, what is prepared is as constant as the code.
  if (options.withWeights || !isReplaceable) {
    options.progress("prepare weights");
    executable.preparation = preparation;
    if (prepare && !runsHere(target.isa))
      executable.preparation = {emitExecutable(prepare, parameters, runnableHere(target))};
    bindWeights(executable, std::move(program.parameters));
  }
  executable.preparation = isReplaceable ? std::move(preparation) : std::vector<Executable>();
  return executable;
}

Executable compileAlternatives(Program program, const Target &target,
                               const CompileOptions &options) {
  Spiller spiller(program.parameters);
  auto compileFor = [&](Isa isa, const CompileOptions &own) {
    // Each packs the weights in its own way, and together they would not fit beside the sources.
    return spiller.spill(compile(copyProgram(program), target.withIsa(isa), own));
  };
  Executable executable = compileFor(target.isa, options);
  CompileOptions unobserved = options;
  unobserved.observers.clear();
  for (Isa isa : target.otherIsas)
    executable.alternatives.push_back(compileFor(isa, unobserved));
  return executable;
}

} // namespace plait
