#include "runtime/StridedCopy.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <numeric>
#include <random>
#include <set>

namespace plait {
namespace {

/// A view of the middle of `memory`, whose element i is i.
struct RandomView {
  explicit RandomView(std::mt19937 &random) : sizes(random() % 5), strides(sizes.size() + 1) {
    std::iota(memory.begin(), memory.end(), 0);
    int64_t rowMajor = 1;
    for (size_t axis = sizes.size(); axis-- > 0; rowMajor *= sizes[axis]) {
      sizes[axis] = 1 + static_cast<int64_t>(random() % 4);
      strides[axis] = random() % 2 ? rowMajor : static_cast<int64_t>(random() % 61) - 20;
    }
    view = {reinterpret_cast<std::byte *>(&memory[kMiddle]), DType::I32, sizes, strides.data()};
    for (int64_t element = 0; element < rowMajor; ++element) {
      int64_t position = kMiddle;
      for (int64_t axis = std::ssize(sizes), rest = element; axis-- > 0; rest /= sizes[axis])
        position += rest % sizes[axis] * strides[axis];
      positions.push_back(static_cast<int32_t>(position));
    }
  }

  static constexpr int kMiddle = 600;
  std::array<int32_t, 2 * kMiddle> memory{};
  std::vector<int64_t> sizes, strides;
  TensorView view;
  std::vector<int32_t> positions; ///< Of its elements, in row-major order.
};

void forRandomViews(auto check) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000 && !testing::Test::HasFailure(); ++i) {
    RandomView sample(random);
    check(sample);
  }
}

TEST(StridedCopy, GathersInRowMajorOrder) {
  forRandomViews([](RandomView &sample) {
    std::vector<int32_t> dense(sample.positions.size());
    copyStridedOnHost(sample.view, reinterpret_cast<std::byte *>(dense.data()), Direction::ToDense);
    EXPECT_EQ(dense, sample.positions);
  });
}

TEST(StridedCopy, ScattersToTheElementsAndNowhereElse) {
  forRandomViews([](RandomView &sample) {
    auto expected = sample.memory;
    std::vector<int32_t> dense;
    for (int32_t position : sample.positions)
      dense.push_back(expected[position] = -position);
    copyStridedOnHost(sample.view, reinterpret_cast<std::byte *>(dense.data()),
                      Direction::FromDense);
    EXPECT_EQ(sample.memory, expected);
  });
}

TEST(TensorView, HasAnExtentFromItsLowestElementToItsHighest) {
  forRandomViews([](RandomView &sample) {
    auto [lowest, highest] = std::ranges::minmax(sample.positions);
    EXPECT_EQ(sample.view.extent().begin, reinterpret_cast<uintptr_t>(&sample.memory[lowest]));
    EXPECT_EQ(sample.view.extent().end, reinterpret_cast<uintptr_t>(&sample.memory[highest + 1]));
  });
}

TEST(TensorView, NeverMissesThatItOverlapsItself) {
  forRandomViews([](RandomView &sample) {
    std::set distinct(sample.positions.begin(), sample.positions.end());
    EXPECT_TRUE(distinct.size() == sample.positions.size() || sample.view.mayOverlapItself());
  });
}

} // namespace
} // namespace plait
