// The operations on expressions that need to know ranges: proofs, division, min and max.
#include "ir/Expr.h"

#include "support/Error.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace plait {
namespace {

using Kind = Atom::Kind;

Expr makeAtom(Kind kind, const Expr &lhs, const Expr &rhs) {
  return Expr(std::make_shared<const Atom>(Atom{kind, "", lhs, rhs}));
}

Expr toExpr(const Term &term) { return {{term}, 0}; }

/// `term` without its factor number `skipped`.
Expr cofactor(Term term, size_t skipped) {
  term.factors.erase(term.factors.begin() + static_cast<ptrdiff_t>(skipped));
  return toExpr(term);
}

/// Constant bounds. A long double holds every int64_t exactly, and its products do not overflow.
struct Interval {
  long double low, high;
};

Interval operator*(Interval a, Interval b) {
  auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Interval intervalOf(const Expr &expr);

Interval intervalOf(const Atom &atom) {
  Interval a = intervalOf(atom.lhs), b = intervalOf(atom.rhs);
  switch (atom.kind) {
  case Kind::Symbol:
    return {0, Expr::kLargestSize};
  case Kind::Variable:
    return {0, std::max(a.high - 1, 0.0L)};
  case Kind::FloorDiv:
    b = {std::max(b.low, 1.0L), std::max(b.high, 1.0L)};
    return {std::floor(std::min(a.low / b.low, a.low / b.high)),
            std::floor(std::max(a.high / b.low, a.high / b.high))};
  case Kind::Min:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case Kind::Max:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  __builtin_unreachable();
}

Interval intervalOf(const Expr &expr) {
  auto exactly = [](long double value) { return Interval{value, value}; };
  Interval sum = exactly(expr.constantTerm());
  for (const Term &term : expr.terms()) {
    Interval value = exactly(term.coefficient);
    for (const AtomRef &atom : term.factors)
      value = value * intervalOf(*atom);
    sum = {sum.low + value.low, sum.high + value.high};
  }
  return sum;
}

std::optional<Term> divideExactly(Term term, const Term &divisor) {
  if (term.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const AtomRef &atom : divisor.factors) {
    auto match = std::ranges::find(term.factors, Expr(atom), [](auto &x) { return Expr(x); });
    if (match == term.factors.end())
      return std::nullopt;
    term.factors.erase(match);
  }
  return term;
}

/// The quotient of those terms of `a` that are multiples of `divisor`.
Expr wholeQuotient(const Expr &a, const Term &divisor) {
  std::vector<Term> terms;
  for (const Term &term : a.terms())
    if (auto quotient = divideExactly(term, divisor))
      terms.push_back(std::move(*quotient));
  int64_t constant = 0;
  if (divisor.factors.empty())
    constant =
        a.constantTerm() / divisor.coefficient - (a.constantTerm() % divisor.coefficient < 0);
  return {std::move(terms), constant};
}

/// `floorDiv` for use within a proof, where starting further proofs would take exponential time.
Expr plainFloorDiv(const Expr &a, int64_t divisor) {
  Expr quotient = wholeQuotient(a, {divisor, {}}), rest = a - quotient * divisor;
  return rest.constant() ? quotient : quotient + makeAtom(Kind::FloorDiv, rest, divisor);
}

/// An expression as `rest + weight*atom`, where the weight has one sign.
struct Occurrence {
  AtomRef atom;
  Expr weight, rest;
  bool falls; ///< Whether the expression falls as the atom grows.
};

/// Whether `test` holds for an occurrence of an atom that `matters` accepts.
template <typename Matters, typename Test>
bool anyOccurrence(const Expr &expr, Matters matters, Test test) {
  for (const Term &term : expr.terms())
    for (size_t i = 0; i < term.factors.size(); ++i) {
      if (!matters(term.factors[i]->kind))
        continue;
      Expr weight = cofactor(term, i);
      Interval sign = intervalOf(weight);
      if ((sign.low >= 0 || sign.high <= 0) &&
          test(Occurrence{term.factors[i], weight, expr - toExpr(term), sign.low < 0}))
        return true;
    }
  return false;
}

bool isNonNegative(const Expr &expr, int &budget);

/// Tries the proof with a bound in place of one atom, which can only lower the sum.
bool isNonNegativeAtBound(const Occurrence &at, int &budget) {
  const Atom &atom = *at.atom;
  auto holdsAt = [&](const Expr &bound) {
    return isNonNegative(at.rest + at.weight * bound, budget);
  };
  if (atom.kind == Kind::Variable)
    return at.falls && holdsAt(atom.lhs - 1);
  if (atom.kind != Kind::FloorDiv)
    return at.falls == (atom.kind == Kind::Min) ? holdsAt(atom.lhs) || holdsAt(atom.rhs)
                                                : holdsAt(atom.lhs) && holdsAt(atom.rhs);
  // a - d + 1 <= d*floordiv(a, d) <= a
  if (auto divisor = atom.rhs.constant()) {
    Expr scaled = at.falls ? atom.lhs : atom.lhs - *divisor + 1;
    return isNonNegative(at.rest * *divisor + at.weight * scaled + *divisor - 1, budget);
  }
  if (!at.falls || !at.weight.constant())
    return false;
  Expr most = plainFloorDiv(at.rest, -at.weight.constantTerm());
  return isNonNegative((most + 1) * atom.rhs - atom.lhs - 1, budget);
}

/// Proves `expr >= 0` by bounding one atom at a time. `budget` limits the steps of the search.
bool isNonNegative(const Expr &expr, int &budget) {
  Interval range = intervalOf(expr);
  if (range.low >= 0 || range.high < 0 || --budget < 0)
    return range.low >= 0;

  // Bounding a variable that occurs once loses nothing, and its extent often cancels other atoms.
  std::optional<Occurrence> lone;
  auto isLone = [&](const Occurrence &at) {
    if (at.falls && !at.rest.dependsOn(Expr(at.atom)))
      lone = at;
    return lone.has_value();
  };
  if (anyOccurrence(expr, [](Kind kind) { return kind == Kind::Variable; }, isLone))
    return isNonNegativeAtBound(*lone, budget);
  return anyOccurrence(
      expr, [&](Kind kind) { return kind != Kind::Symbol && budget >= 0; },
      [&](const Occurrence &at) { return isNonNegativeAtBound(at, budget); });
}

bool isRemainder(const Expr &value, const Expr &divisor) {
  return provablyAtMost(0, value) && provablyLess(value, divisor);
}

/// The greatest common divisor of two terms.
Term commonPart(const Term &a, Term b) {
  Term common{std::gcd(a.coefficient, b.coefficient), {}};
  for (const AtomRef &atom : a.factors) {
    auto match = std::ranges::find(b.factors, Expr(atom), [](auto &x) { return Expr(x); });
    if (match != b.factors.end()) {
      common.factors.push_back(atom);
      b.factors.erase(match);
    }
  }
  return common;
}

/// Divides by a single term, when no term of `a` is a multiple of it.
Expr divideRest(const Expr &a, const Term &divisor) {
  Expr whole = toExpr(divisor);
  if (isRemainder(a, whole))
    return 0;
  for (const Term &term : a.terms()) {
    // (g*q + r) / (g*d) = q / d, where 0 <= r < g.
    Term common = commonPart(divisor, term);
    if (Expr g = toExpr(common); g != 1) {
      Expr quotient = wholeQuotient(a, common);
      if (isRemainder(a - quotient * g, g))
        return floorDiv(quotient, wholeQuotient(whole, common));
    }
  }
  // (x / c + r) / d = (x + c*r) / (c*d)
  for (const Term &term : a.terms()) {
    Expr part = toExpr(term);
    if (const Atom *inner = part.asAtom(); inner && inner->kind == Kind::FloorDiv)
      return floorDiv(inner->lhs + inner->rhs * (a - part), inner->rhs * whole);
  }
  return makeAtom(Kind::FloorDiv, a, whole);
}

Expr extremum(Kind kind, const Expr &a, const Expr &b) {
  bool isMin = kind == Kind::Min;
  if (provablyAtMost(a, b))
    return isMin ? a : b;
  if (provablyAtMost(b, a))
    return isMin ? b : a;
  return Expr::compare(a, b) < 0 ? makeAtom(kind, a, b) : makeAtom(kind, b, a);
}

} // namespace

bool provablyAtMost(const Expr &a, const Expr &b) {
  // Intervals come first: they cannot overflow, and models use INT64_MAX for "to the end".
  Interval x = intervalOf(a), y = intervalOf(b);
  if (x.high <= y.low || x.low > y.high)
    return x.high <= y.low;
  int budget = 32;
  try {
    return isNonNegative(b - a, budget);
  } catch (const Error &) {
    return false; // Each step past a division scales the coefficients, until they overflow.
  }
}

Expr floorDiv(const Expr &a, const Expr &divisor) {
  if (divisor == 1 || a == 0)
    return a;
  if (divisor == 0)
    return 0;
  Term leading = divisor.constant() ? Term{divisor.constantTerm(), {}} : divisor.terms().front();
  if (toExpr(leading) == divisor) {
    Expr quotient = wholeQuotient(a, leading);
    Expr rest = a - quotient * divisor;
    return rest == 0 ? quotient : quotient + divideRest(rest, leading);
  }
  // Long division by a sum, which is of use only if it ends in a true remainder.
  Expr quotient = 0, rest = a;
  for (int step = 0; step < 4; ++step) {
    if (rest == 0 || isRemainder(rest, divisor))
      return quotient;
    quotient = quotient + wholeQuotient(rest, leading);
    rest = a - quotient * divisor;
  }
  return makeAtom(Kind::FloorDiv, a, divisor);
}

Expr ceilDiv(const Expr &a, const Expr &divisor) { return floorDiv(a + divisor - 1, divisor); }
Expr mod(const Expr &a, const Expr &divisor) { return a - divisor * floorDiv(a, divisor); }
Expr roundUp(const Expr &a, const Expr &multiple) { return ceilDiv(a, multiple) * multiple; }
Expr min(const Expr &a, const Expr &b) { return extremum(Kind::Min, a, b); }
Expr max(const Expr &a, const Expr &b) { return extremum(Kind::Max, a, b); }

} // namespace plait
