#include "ir/reference/Elements.h"

#include "llvm/ADT/APFloat.h"

#include <cassert>
#include <cmath>
#include <cstring>
#include <limits>

namespace plait::reference {
namespace {

using llvm::APFloat;

template <const llvm::fltSemantics &(*Semantics)()> class Half {
public:
  Half() = default;

  explicit Half(double number) {
    APFloat value(number);
    bool isInexact = false;
    value.convert(Semantics(), APFloat::rmNearestTiesToEven, &isInexact);
    bits = value.bitcastToAPInt().getZExtValue();
  }

  explicit Half(Integer number) {
    APFloat value(Semantics());
    uint64_t words[] = {static_cast<uint64_t>(number), static_cast<uint64_t>(number >> 64)};
    value.convertFromAPInt(llvm::APInt(128, words), true, APFloat::rmNearestTiesToEven);
    bits = value.bitcastToAPInt().getZExtValue();
  }

  operator double() const {
    static const std::vector<double> kNumbers = [] {
      std::vector<double> numbers(1 << 16);
      for (size_t pattern = 0; pattern < numbers.size(); ++pattern)
        numbers[pattern] = APFloat(Semantics(), llvm::APInt(16, pattern)).convertToDouble();
      return numbers;
    }();
    return kNumbers[bits];
  }

private:
  uint16_t bits = 0;
};

/// Calls `action` with a value of the C++ type that is stored as `dtype` is.
template <typename Action> void withStoredType(DType dtype, Action action) {
  switch (dtype) { // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  case DType::Bool:
    return action(bool{});
  case DType::I8:
    return action(int8_t{});
  case DType::I16:
    return action(int16_t{});
  case DType::I32:
    return action(int32_t{});
  case DType::I64:
    return action(int64_t{});
  case DType::U8:
    return action(uint8_t{});
  case DType::U16:
    return action(uint16_t{});
  case DType::U32:
    return action(uint32_t{});
  case DType::U64:
    return action(uint64_t{});
  case DType::F16:
    return action(Half<APFloat::IEEEhalf>{});
  case DType::BF16:
    return action(Half<APFloat::BFloat>{});
  case DType::F32:
    return action(float{});
  case DType::F64:
    return action(double{});
  } // NOLINTEND(bugprone-branch-clone)
}

template <typename Stored, typename Number> Stored convert(Number number) {
  if constexpr (std::is_same_v<Number, double> && std::is_integral_v<Stored> &&
                !std::is_same_v<Stored, bool>) {
    using Limits = std::numeric_limits<Stored>;
    if (std::isnan(number))
      return 0;
    if (number <= static_cast<double>(Limits::min()))
      return Limits::min();
    if (number >= static_cast<double>(Limits::max()))
      return Limits::max();
  }
  return static_cast<Stored>(number);
}

} // namespace

template <typename Number> std::vector<Number> read(const Tensor &tensor) {
  std::vector<Number> numbers(tensor.count());
  const std::byte *data = tensor.bytes().data();
  withStoredType(tensor.dtype(), [&](auto element) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&element, data + i * sizeof element, sizeof element);
      numbers[i] = static_cast<Number>(element);
    }
  });
  return numbers;
}

template <typename Number>
Tensor write(DType dtype, std::vector<int64_t> sizes, const std::vector<Number> &numbers) {
  Tensor tensor(dtype, std::move(sizes));
  assert(std::ssize(numbers) == tensor.count());
  withStoredType(dtype, [&]<typename Stored>(Stored) {
    std::ranges::transform(numbers, tensor.as<Stored>().begin(), convert<Stored, Number>);
  });
  return tensor;
}

template std::vector<double> read(const Tensor &);
template std::vector<Integer> read(const Tensor &);
template Tensor write(DType, std::vector<int64_t>, const std::vector<double> &);
template Tensor write(DType, std::vector<int64_t>, const std::vector<Integer> &);

} // namespace plait::reference
