// How each movement op maps an index of its result to an index of an operand.
#include "ir/Dialect.h"

namespace plait {

std::vector<Source> ReshapeOp::getSources(unsigned, const Index &index) {
  // Axes that the reshape leaves alone keep their coordinates, which need no simplifying.
  ArrayRef<Expr> from = shapeOf(getInput()), to = getShape();
  size_t common = std::min(from.size(), to.size()), head = 0, tail = 0;
  while (head < common && from[head] == to[head])
    ++head;
  while (head + tail < common && from[from.size() - 1 - tail] == to[to.size() - 1 - tail])
    ++tail;
  auto middle = [&](ArrayRef<Expr> all) { return all.drop_front(head).drop_back(tail); };
  Index source = ArrayRef(index).take_front(head);
  llvm::append_range(source, delinearize(linearize(middle(index), middle(to)), middle(from)));
  llvm::append_range(source, ArrayRef(index).take_back(tail));
  return {{getInput(), source, {}}};
}

std::vector<Source> PermuteOp::getSources(unsigned, const Index &index) {
  return {{getInput(), permuted(index, inverted(getOrder())), {}}};
}

std::vector<Source> BroadcastOp::getSources(unsigned, const Index &index) {
  Index source;
  for (auto [size, coordinate] : llvm::zip(shapeOf(getInput()), index))
    source.push_back(size == 1 ? 0 : coordinate);
  return {{getInput(), source, {}}};
}

std::vector<Source> SliceOp::getSources(unsigned, const Index &index) {
  Index source;
  for (auto [start, step, coordinate] : llvm::zip(getStarts(), getSteps(), index))
    source.push_back(start + coordinate * step);
  return {{getInput(), source, {}}};
}

std::vector<Source> PadOp::getSources(unsigned, const Index &index) {
  Source inside{getInput(), {}, {}};
  for (auto [size, low, high, gap, coordinate] :
       llvm::zip(shapeOf(getInput()), getLow(), getHigh(), getInterior(), index)) {
    Expr position = floorDiv(coordinate - low, gap + 1);
    inside.index.push_back(position);
    if (low != 0)
      inside.conditions.push_back(position);
    if (high != 0)
      inside.conditions.push_back(size - 1 - position);
    if (gap != 0)
      inside.conditions.push_back(-mod(coordinate - low, gap + 1));
  }
  return {inside, {getFill(), {}, {}}};
}

std::vector<Source> UnfoldOp::getSources(unsigned, const Index &index) {
  size_t rank = shapeOf(getInput()).size();
  Index source = ArrayRef(index).take_front(rank);
  for (auto [axis, stride, dilation, offset] :
       llvm::zip(getAxes(), getStrides(), getDilations(), ArrayRef(index).drop_front(rank)))
    source[axis] = source[axis] * stride + offset * dilation;
  return {{getInput(), source, {}}};
}

std::vector<Source> ConcatOp::getSources(unsigned, const Index &index) {
  std::vector<Source> sources;
  Index source = index;
  for (Value input : getInputs()) {
    Expr next = source[getAxis()] - shapeOf(input)[getAxis()];
    sources.push_back({input, source, {-1 - next}});
    source[getAxis()] = next;
  }
  sources.back().conditions.clear();
  return sources;
}

std::vector<Source> SplitOp::getSources(unsigned result, const Index &index) {
  Index source = index;
  for (const Expr &size : ArrayRef(getSizes()).take_front(result))
    source[getAxis()] = source[getAxis()] + size;
  return {{getInput(), source, {}}};
}

} // namespace plait
