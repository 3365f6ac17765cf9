#include "codegen/cuda/GpuKernel.h"

#include "ir/Arena.h"

namespace plait::cuda {

GpuKernel::GpuKernel(Instructions &gpu, const Kernel &kernel, const Target &target)
    : gpu(gpu), code(gpu.code), target(target), op(kernel.op), plan(planKernel(op, target)),
      evaluator(
          code, op, kernel.symbols,
          [&](size_t number, llvm::Type *type) { return gpu.parameter(number, type); },
          kGpuTensorAlignment) {}

void GpuKernel::setGrid(const Expr &blocks, int threads) {
  launch.units = blocks;
  launch.threads = blockSize = threads;
  block = code.name(gpu.blockId(), blocks);
  thread = code.name(gpu.threadId(), threads);
}

Index GpuKernel::split(const Expr &position, ArrayRef<Expr> extents) {
  Index coordinates = delinearize(position, extents);
  for (auto [coordinate, extent] : llvm::zip(coordinates, extents))
    coordinate = code.name(code.index(coordinate), extent);
  return coordinates;
}

Expr GpuKernel::clamp(const Expr &position, const Expr &extent) {
  if (provablyLess(position, extent))
    return position;
  return code.name(min(code.index(position), code.index(extent - 1)), extent);
}

Buffer GpuKernel::shared(DType dtype, int64_t count) {
  llvm::Value *start = code.address({gpu.sharedMemory(), DType::U8}, usedShared);
  usedShared += static_cast<int64_t>(llvm::alignTo(count * bytesOf(dtype), kVectorBytes));
  mostShared = std::max(mostShared, usedShared);
  launch.scratchBytes = mostShared;
  assert(mostShared <= kMostSharedBytes);
  return {start, dtype, kVectorBytes};
}

void GpuKernel::releaseShared() {
  if (std::exchange(usedShared, 0) > 0)
    gpu.barrier();
}

Val GpuKernel::shuffle(Val value, int mask) {
  DType dtype = value.dtype();
  if (value.isVector())
    return joinLanes(
        llvm::map_to_vector(splitLanes(value), [&](Val lane) { return shuffle(lane, mask); }));
  auto word = [&](Val bits) { return gpu.shuffle(convert(bits, DType::U32), mask); };
  if (bytesOf(dtype) < 4)
    return convert(word(value), dtype);
  if (bytesOf(dtype) == 4)
    return bitcast(word(bitcast(value, DType::U32)), dtype);
  Val bits = bitcast(value, DType::U64);
  Val low = convert(word(bits), DType::U64), high = convert(word(bits >> 32), DType::U64);
  return bitcast(high << 32 | low, dtype);
}

Val GpuKernel::combineThreads(Combiner combiner, Val value, int mask) {
  for (int bit = 1; bit < kWarp; bit *= 2)
    if (mask & bit)
      value = combine(combiner, value, shuffle(value, bit));
  return value;
}

void loopInGroups(Code &code, const Expr &count, int64_t group, Code::LoopBody body) {
  code.loop(ceilDiv(count, group), [&](const Expr &i) {
    code.unrolled(group, [&](const Expr &j) { body(i * group + j); });
  });
}

int widestVector(const Expr &extent, int most) {
  while (mod(extent, most) != 0)
    most /= 2;
  return most;
}

bool isUniform(const Expr &condition, const Expr &variable, int lanes) {
  Index parts = variablesOver({ceilDiv(extentOf(variable), lanes), lanes}, "part");
  return !floorDiv(condition.substitute(variable, parts[0] * lanes + parts[1]), lanes)
              .dependsOn(parts[1]);
}

} // namespace plait::cuda
