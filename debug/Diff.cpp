// A patience diff. Nearly every line of IR defines a name and so is unique, and this takes
// O(n log n) even where a pass rewrites every line, on which Myers's algorithm is quadratic.
#include "debug/Diff.h"

#include "llvm/ADT/ArrayRef.h"

#include "llvm/ADT/STLExtras.h"

#include "llvm/ADT/SmallVector.h"

#include "llvm/ADT/StringMap.h"

#include <fmt/format.h>
#include <vector>

namespace plait {
namespace {

using Lines = llvm::SmallVector<llvm::StringRef, 0>;

/// A line of each text.
struct Place {
  size_t before, after;
};

/// What lies from `start` to `end` differs.
struct Change {
  Place start, end;
};

Lines splitLines(llvm::StringRef text) {
  Lines lines;
  text.split(lines, '\n');
  lines.pop_back();
  return lines;
}

std::vector<Place> matchUniqueLines(const Lines &before, const Lines &after) {
  struct Uses {
    size_t countBefore = 0, countAfter = 0, positionAfter = 0;
  };
  llvm::StringMap<Uses> uses;
  for (llvm::StringRef line : before)
    ++uses[line].countBefore;
  for (auto [position, line] : llvm::enumerate(after)) {
    ++uses[line].countAfter;
    uses[line].positionAfter = position;
  }
  std::vector<Place> matches;
  for (auto [position, line] : llvm::enumerate(before))
    if (const Uses &use = uses[line]; use.countBefore == 1 && use.countAfter == 1)
      matches.push_back({position, use.positionAfter});
  return matches;
}

/// The longest subsequence that is in order in both texts.
std::vector<Place> keepOrdered(const std::vector<Place> &matches) {
  std::vector<size_t> ends, previous(matches.size());
  for (auto [i, match] : llvm::enumerate(matches)) {
    size_t length = std::ranges::lower_bound(ends, match.after, {},
                                             [&](size_t end) { return matches[end].after; }) -
                    ends.begin();
    previous[i] = length > 0 ? ends[length - 1] : 0;
    ends.resize(std::max(ends.size(), length + 1));
    ends[length] = i;
  }
  std::vector<Place> ordered(ends.size());
  size_t last = ends.empty() ? 0 : ends.back();
  for (Place &place : llvm::reverse(ordered))
    place = matches[std::exchange(last, previous[last])];
  return ordered;
}

std::vector<Change> findChanges(const Lines &before, const Lines &after) {
  std::vector<Place> anchors = keepOrdered(matchUniqueLines(before, after));
  anchors.push_back({before.size(), after.size()});
  std::vector<Change> changes;
  Place start{0, 0};
  for (Place anchor : anchors) {
    Place end = anchor;
    auto bothRemain = [&] { return start.before < end.before && start.after < end.after; };
    while (bothRemain() && before[start.before] == after[start.after])
      start = {start.before + 1, start.after + 1};
    while (bothRemain() && before[end.before - 1] == after[end.after - 1])
      end = {end.before - 1, end.after - 1};
    if (start.before < end.before || start.after < end.after)
      changes.push_back({start, end});
    start = {anchor.before + 1, anchor.after + 1};
  }
  return changes;
}

constexpr size_t kContext = 2;

std::string formatHunk(llvm::ArrayRef<Change> changes, const Lines &before, const Lines &after) {
  std::string body;
  auto add = [&](char sign, const Lines &lines, size_t start, size_t end) {
    for (size_t i = start; i < end; ++i)
      body += fmt::format("{}{}\n", sign, std::string_view(lines[i]));
  };
  Place first = changes.front().start, last = changes.back().end;
  size_t lead = std::min(kContext, first.before);
  size_t trail = std::min(kContext, before.size() - last.before), shown = first.before - lead;
  for (const auto &[start, end] : changes) {
    add(' ', before, std::exchange(shown, end.before), start.before);
    add('-', before, start.before, end.before);
    add('+', after, start.after, end.after);
  }
  add(' ', before, shown, shown + trail);
  return fmt::format("@@ -{},{} +{},{} @@\n{}", first.before - lead + 1,
                     last.before - first.before + lead + trail, first.after - lead + 1,
                     last.after - first.after + lead + trail, body);
}

} // namespace

std::string diffLines(std::string_view before, std::string_view after) {
  Lines old = splitLines(before), now = splitLines(after);
  std::vector<Change> changes = findChanges(old, now);
  std::string text;
  for (llvm::ArrayRef<Change> left = changes; !left.empty();) {
    size_t count = 1;
    while (count < left.size() &&
           left[count].start.before - left[count - 1].end.before <= 2 * kContext)
      ++count;
    text += formatHunk(left.take_front(count), old, now);
    left = left.drop_front(count);
  }
  return text;
}

} // namespace plait
