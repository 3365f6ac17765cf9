#include "runtime/engine/Footprint.h"

#include "runtime/ProcessLock.h"

namespace plait::engine {
namespace {

// Both are used under `lockProcess`. Handles may be released after static destructors have run.
constinit const Footprint *first = nullptr;
std::list<Mark> &marks() {
  static union Lasting {
    Lasting() : list() {}
    ~Lasting() {}
    std::list<Mark> list;
  } lasting;
  return lasting.list;
}

AddressRange rangeOf(const TensorView &tensor, const void *self) {
  auto own = reinterpret_cast<uintptr_t>(self);
  return tensor.bytes() > 0 ? tensor.extent() : AddressRange{own, own + 1};
}

} // namespace

Footprint::Footprint(const TensorView &tensor) : range(rangeOf(tensor, this)) {
  auto lock = lockProcess();
  next = std::exchange(first, this);
  if (next)
    next->previous = this;
}

Footprint::~Footprint() {
  auto lock = lockProcess();
  (previous ? previous->next : first) = next;
  if (next)
    next->previous = previous;
  for (auto mark = marks().begin(); mark != marks().end();) {
    if (!mark->range.overlaps(range)) {
      ++mark;
      continue;
    }
    AddressRange held{mark->range.end, mark->range.begin}; // The hull of what others still cover.
    for (const Footprint *other = first; other; other = other->next)
      if (other->range.overlaps(mark->range))
        held = {std::min(held.begin, other->range.begin), std::max(held.end, other->range.end)};
    mark->range = {std::max(held.begin, mark->range.begin), std::min(held.end, mark->range.end)};
    mark = mark->range.begin < mark->range.end ? std::next(mark) : marks().erase(mark);
  }
}

c::Failure Footprint::failure() const {
  auto lock = lockProcess();
  for (const Mark &mark : marks())
    if (mark.range.overlaps(range))
      return mark.failure;
  return {};
}

void Footprint::mark(const c::Failure &failure, std::list<Mark> &spare) const {
  auto lock = lockProcess();
  for (const Mark &mark : marks())
    if (mark.range.begin <= range.begin && range.end <= mark.range.end)
      return;
  spare.front() = {range, failure};
  marks().splice(marks().end(), spare, spare.begin());
}

void Footprint::unmark(std::list<Mark> &spare) const {
  auto lock = lockProcess();
  for (auto mark = marks().begin(); mark != marks().end();) {
    AddressRange before{mark->range.begin, range.begin}, after{range.end, mark->range.end};
    bool keepsBefore = before.begin < before.end, keepsAfter = after.begin < after.end;
    // Without room to split it, a mark stays whole, which is safe.
    if (!mark->range.overlaps(range) || (keepsBefore && keepsAfter && spare.empty())) {
      ++mark;
    } else if (keepsBefore || keepsAfter) {
      if (keepsBefore && keepsAfter) {
        spare.front() = {before, mark->failure};
        marks().splice(mark, spare, spare.begin());
      }
      mark++->range = keepsAfter ? after : before;
    } else {
      mark = marks().erase(mark);
    }
  }
}

} // namespace plait::engine
