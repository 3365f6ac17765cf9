// Integer expressions in canonical form. They are the sizes in tensor types, and the indices that
// fusion and code generation push through reshapes, slices and windows.
//
// An expression is a polynomial over atoms: symbols, floordiv, min and max. There is no atom for a
// remainder, since `mod(x, d)` is `x - d*floordiv(x, d)`. That is what makes reshapes free. Take a
// flat index `i` into a [.., 12, 64] tensor apart and put it together again:
//
//   64*floordiv(i, 64) + mod(i, 64)  =  64*floordiv(i, 64) + i - 64*floordiv(i, 64)  =  i
//
// Equal forms are equal numbers. Unequal forms may still be equal numbers, so `!=` proves nothing.
#pragma once

#include <compare>
#include <cstdint>
#include <fmt/format.h>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace plait {

struct Atom;
using AtomRef = std::shared_ptr<const Atom>;

/// A nonzero coefficient times one or more atoms, which are sorted.
struct Term {
  int64_t coefficient;
  std::vector<AtomRef> factors;
};

/// Immutable and cheap to copy. Arithmetic throws Error if a coefficient overflows.
class Expr {
public:
  /// No size symbol is larger than this.
  static constexpr int64_t kLargestSize = int64_t{1} << 40;

  Expr(int64_t value = 0) : offset(value) {}
  explicit Expr(AtomRef atom);
  Expr(std::vector<Term> terms, int64_t constant);

  /// A size that is fixed for one run of a program. It may be zero.
  static Expr symbol(std::string name);
  /// A variable that takes the values from 0 to `extent - 1`.
  static Expr variable(std::string name, Expr extent);

  std::span<const Term> terms() const { return sum ? std::span(*sum) : std::span<const Term>(); }
  int64_t constantTerm() const { return offset; }
  std::optional<int64_t> constant() const { return sum ? std::nullopt : std::optional(offset); }
  /// The atom that this expression is, if it is nothing more.
  const Atom *asAtom() const;

  /// Calls `visit` on every atom, operands first. It does not enter the extents of variables.
  void forEachAtom(const std::function<void(const AtomRef &)> &visit) const;
  bool dependsOn(const Expr &symbolOrVariable) const;

  /// Replaces each symbol or variable for which `replacement` has a value, and simplifies.
  Expr substitute(const std::function<std::optional<Expr>(const Atom &)> &replacement) const;
  Expr substitute(const Expr &symbolOrVariable, const Expr &value) const;

  /// If this is `stride*variable + rest`, where neither part depends on `variable`: the stride.
  std::optional<Expr> strideOf(const Expr &variable) const;

  /// A typical value, for cost models: every size symbol counts as a moderate size.
  int64_t estimate() const;

  /// As in IR text: `2*seq + 1`.
  std::string str() const;
  size_t hash() const;

  /// An arbitrary but repeatable order of forms. To compare numbers, use `provablyAtMost`.
  static std::strong_ordering compare(const Expr &a, const Expr &b);
  friend bool operator==(const Expr &a, const Expr &b) { return compare(a, b) == 0; }

private:
  std::shared_ptr<const std::vector<Term>> sum; // Sorted; null for a constant.
  int64_t offset = 0;
};

struct Atom {
  enum class Kind : uint8_t { Symbol, Variable, FloorDiv, Min, Max };
  Kind kind;
  std::string name; ///< Of a symbol or variable.
  Expr lhs, rhs;    ///< The operands. A variable has its extent in `lhs`.

  bool isLeaf() const { return kind == Kind::Symbol || kind == Kind::Variable; }
};

Expr operator+(const Expr &a, const Expr &b);
Expr operator-(const Expr &a, const Expr &b);
Expr operator-(const Expr &a);
Expr operator*(const Expr &a, const Expr &b);

/// Division that rounds down. The divisor must not be negative, and dividing by zero gives an
/// unspecified number: only empty tensors do it.
Expr floorDiv(const Expr &a, const Expr &divisor);
Expr ceilDiv(const Expr &a, const Expr &divisor);
Expr mod(const Expr &a, const Expr &divisor);
Expr roundUp(const Expr &a, const Expr &multiple);
Expr min(const Expr &a, const Expr &b);
Expr max(const Expr &a, const Expr &b);

/// Whether `a <= b` for all values of the symbols and variables. False means "not proved".
bool provablyAtMost(const Expr &a, const Expr &b);
inline bool provablyLess(const Expr &a, const Expr &b) { return provablyAtMost(a + 1, b); }
inline bool provablyUnequal(const Expr &a, const Expr &b) {
  return provablyLess(a, b) || provablyLess(b, a);
}

/// Orders the keys of a map.
struct ExprLess {
  bool operator()(const Expr &a, const Expr &b) const { return Expr::compare(a, b) < 0; }
};

/// The sizes of a tensor's axes.
using Shape = std::vector<Expr>;
/// A position in a tensor: one coordinate for each axis.
using Index = std::vector<Expr>;

// NOLINTBEGIN(readability-identifier-naming): LLVM looks for this name.
inline size_t hash_value(const Expr &expr) { return expr.hash(); }
size_t hash_value(const Shape &shape);
// NOLINTEND(readability-identifier-naming)

Expr product(std::span<const Expr> sizes);
/// The row-major position of `index` in `shape`, and its inverse.
Expr linearize(std::span<const Expr> index, std::span<const Expr> shape);
Index delinearize(const Expr &position, std::span<const Expr> shape);

} // namespace plait

/// With `format_as`, or as a formatter of strings, fmt would quote each size in a shape.
template <> struct fmt::formatter<plait::Expr> {
  static constexpr auto parse(format_parse_context &context) { return context.begin(); }
  static auto format(const plait::Expr &expr, format_context &context) {
    return fmt::format_to(context.out(), "{}", expr.str());
  }
};
