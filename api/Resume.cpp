#include "api/Resume.h"

#include "ir/Arena.h"
#include "ir/KernelPlan.h"
#include "support/Error.h"

namespace plait {
namespace {

using mlir::func::FuncOp;

std::optional<Target> recordedTarget(mlir::ModuleOp module) {
  auto record = module->getAttrOfType<mlir::DictionaryAttr>(kTargetAttr);
  if (!record)
    return std::nullopt;
  auto cpu = record.getAs<mlir::StringAttr>("cpu");
  auto precision = record.getAs<DTypeAttr>("precision");
  if (!cpu || !precision || accumulatorOf(precision.getValue()) != DType::F32)
    throw Error("{} must have a cpu, and a precision of f32, f16 or bf16", kTargetAttr.str());
  Target target = Target::cpu(std::string_view(cpu.strref()));
  if (record.contains("native") && target.isa == hostIsa())
    target = Target::host();
  if (auto arch = record.getAs<mlir::IntegerAttr>("sm"))
    target = Target::cuda(static_cast<int>(arch.getValue().getLimitedValue(INT_MAX)), target);
  target.precision = precision.getValue();
  return target;
}

std::string show(const Target &target) {
  return fmt::format("{} in {}", target.describe(), target.precision);
}

void checkStep(Operation &op) {
  auto refuse = [](Operation &culprit, const char *trouble) {
    throw Error("{}: code cannot be generated, since '{}' {}", describe(culprit.getLoc()),
                culprit.getName().getStringRef().str(), trouble);
  };
  if (isa<ParameterOp, ConstantOp, RequireOp, mlir::func::ReturnOp>(op))
    return;
  if (!isa<KernelOp>(op) && !op.hasTrait<Hosted>())
    refuse(op, "is in no kernel");
  auto offsets = op.getAttrOfType<ShapeAttr>(kOffsetsAttr);
  if (!offsets || offsets.getValue().size() != op.getNumResults() ||
      (isa<BindOp>(op) && !op.hasAttrOfType<ExprAttr>(kArenaAttr)))
    refuse(op, "has no place in memory");
  op.walk([&](Operation *inner) {
    if ((inner->hasTrait<Composite>() && !isHero(inner)) || isa<ConvOp, GradientOp, WatchOp>(inner))
      refuse(*inner, "has not been written out");
  });
}

void checkResults(FuncOp function) {
  llvm::DenseSet<Value> seen;
  for (Value result : function.front().getTerminator()->getOperands())
    if (Operation *op = result.getDefiningOp();
        !op || !op->hasAttr(kOffsetsAttr) || !seen.insert(result).second)
      throw Error("code cannot be generated, since a result of @{} has no kernel of its own",
                  function.getName().str());
}

} // namespace

Target TargetChoice::resolve(mlir::ModuleOp module) const {
  std::optional<Target> recorded = recordedTarget(module);
  Device kind = device.value_or(recorded ? recorded->device : Device::Cpu);
  bool isSameKind = recorded && recorded->device == kind;
  Target target = cpu                    ? *cpu
                  : isSameKind           ? recorded->cpuAlone()
                  : kind == Device::Cuda ? Target::cpu(Isa::Avx2)
                                         : Target::host();
  if (kind == Device::Cuda)
    target = Target::cuda(computeCapability.value_or(isSameKind ? recorded->computeCapability : 80),
                          target);
  target.precision = precision.value_or(recorded ? recorded->precision : DType::F32);
  return target;
}

Target TargetChoice::resolve(const Program &program) const { return resolve(*program.module); }

void recordProgress(mlir::ModuleOp module, std::string_view label, const Target &target) {
  mlir::Builder builder(module.getContext());
  mlir::NamedAttrList record;
  record.set("cpu", builder.getStringAttr(format_as(target.isa)));
  record.set("precision", builder.getAttr<DTypeAttr>(target.precision));
  if (target.isNative)
    record.set("native", builder.getUnitAttr());
  if (target.device == Device::Cuda)
    record.set("sm", builder.getI64IntegerAttr(target.computeCapability));
  module->setAttr(kAfterAttr, builder.getStringAttr(label));
  module->setAttr(kTargetAttr, record.getDictionary(module.getContext()));
}

bool isFused(mlir::ModuleOp module) {
  return llvm::any_of(module.getOps<FuncOp>(),
                      [](FuncOp function) { return !function.getOps<KernelOp>().empty(); });
}

const Stage *lastStageOf(mlir::ModuleOp module, const Pipeline &pipeline, const Target &target) {
  const Stage *last = nullptr;
  if (auto label = module->getAttrOfType<mlir::StringAttr>(kAfterAttr);
      label && std::string_view(label.strref()) != kImportLabel)
    last = &pipeline.find(label.strref());
  if (isFused(module) && (!last || last->number < pipeline.find("fuse").number))
    last = &pipeline.find("fuse");
  if (std::optional<Target> recorded = recordedTarget(module);
      last && recorded && show(*recorded) != show(target))
    throw Error("the IR was dumped after '{}' for {}, and cannot be compiled for {}; start from "
                "00-import.mlir",
                last->label, show(*recorded), show(target));
  return last;
}

void checkLowered(mlir::ModuleOp module) {
  for (FuncOp function : module.getOps<FuncOp>()) {
    for (Operation &op : function.getOps())
      checkStep(op);
    if (!function->hasAttrOfType<ExprAttr>(kArenaAttr))
      throw Error("code cannot be generated, since the memory of @{} is not planned",
                  function.getName().str());
    checkResults(function);
  }
}

std::filesystem::path weightsFileOf(mlir::ModuleOp module, const std::filesystem::path &file) {
  auto recorded = module->getAttrOfType<mlir::StringAttr>(kWeightsAttr);
  if (!recorded)
    return {};
  std::filesystem::path path = recorded.str(), beside = file.parent_path() / path.filename();
  std::error_code unreadable;
  return std::filesystem::exists(beside, unreadable) ? beside : file.parent_path() / path;
}

} // namespace plait
