#include "runtime/engine/Footprint.h"

#include "runtime/ProcessLock.h"

namespace plait::engine {
namespace {

struct Registry {
  RangeMap<std::monostate> footprints;
  Marks marks;
};

/// It is used under `lockProcess`. Handles may be released after static destructors have run.
Registry &registry() {
  static constinit Registry *instance = nullptr;
  return *(instance = instance ? instance : new Registry);
}

/// `action` may remove the entry that it is given. It returns whether to go on.
template <typename T> void forEachOverlap(RangeMap<T> &map, AddressRange range, auto action) {
  for (auto at = map.begin(); (at = findOverlap(map, at, range)) != map.end();)
    if (!action(at++))
      return;
}

bool isEmpty(AddressRange range) { return range.begin >= range.end; }

bool contains(AddressRange outer, AddressRange inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

void place(Marks::node_type mark, AddressRange range, c::Failure failure) {
  mark.key() = range;
  mark.mapped() = std::move(failure);
  if (!isEmpty(range))
    registry().marks.insert(std::move(mark));
}

/// The smallest part of `range` that holds all that footprints cover of it.
AddressRange coveredPart(AddressRange range) {
  AddressRange hull{range.end, range.begin};
  forEachOverlap(registry().footprints, range, [&](auto other) {
    hull = {std::min(hull.begin, other->first.begin), std::max(hull.end, other->first.end)};
    return !contains(hull, range);
  });
  return {std::max(hull.begin, range.begin), std::min(hull.end, range.end)};
}

AddressRange rangeOf(const TensorView &tensor, const void *self) {
  auto own = reinterpret_cast<uintptr_t>(self);
  return tensor.bytes() > 0 ? tensor.extent() : AddressRange{own, own + 1};
}

} // namespace

Footprint::Footprint(const TensorView &tensor) : range(rangeOf(tensor, this)) {
  auto lock = lockProcess();
  entry = registry().footprints.emplace(range, std::monostate());
}

Footprint::~Footprint() {
  auto lock = lockProcess();
  registry().footprints.erase(entry);
  forEachOverlap(registry().marks, range, [](Marks::iterator mark) {
    if (AddressRange kept = coveredPart(mark->first); !contains(kept, mark->first)) {
      c::Failure failure = mark->second;
      place(registry().marks.extract(mark), kept, failure);
    }
    return true;
  });
}

c::Failure Footprint::failure() const {
  auto lock = lockProcess();
  Marks &marks = registry().marks;
  auto found = findOverlap(marks, marks.begin(), range);
  return found == marks.end() ? c::Failure() : found->second;
}

void Footprint::mark(const c::Failure &failure, Marks &spare) const {
  auto lock = lockProcess();
  bool isNew = true;
  forEachOverlap(registry().marks, range,
                 [&](Marks::iterator mark) { return isNew = !contains(mark->first, range); });
  if (isNew)
    place(spare.extract(spare.begin()), range, failure);
}

void Footprint::unmark(Marks &spare) const {
  auto lock = lockProcess();
  forEachOverlap(registry().marks, range, [&](Marks::iterator mark) {
    AddressRange before{mark->first.begin, range.begin}, after{range.end, mark->first.end};
    c::Failure failure = mark->second;
    if (!isEmpty(before) && !isEmpty(after)) {
      if (spare.empty())
        return true; // Without room to split it, it stays whole, which is safe.
      place(spare.extract(spare.begin()), before, failure);
    }
    place(registry().marks.extract(mark), isEmpty(after) ? before : after, failure);
    return true;
  });
}

} // namespace plait::engine
