// Expressions are checked against plain arithmetic, at every point of a small domain.
#include "ir/Expr.h"

#include "tests/support/Programs.h"
#include "tests/support/RandomGraph.h"

#include <fmt/ranges.h>

namespace plait::test {
namespace {

const Expr kM = Expr::symbol("m"), kN = Expr::symbol("n");
const Expr kI = Expr::variable("i", kN), kJ = Expr::variable("j", 4);
const Expr kK = Expr::variable("k", kM *kN + 1);

using Point = std::map<std::string, int64_t>;

std::vector<Point> listPoints() {
  std::vector<Point> points;
  for (int64_t m : {0, 1, 2, 5})
    for (int64_t n : {1, 2, 3})
      for (int64_t i = 0; i < n; ++i)
        for (int64_t j = 0; j < 4; ++j)
          for (int64_t k = 0; k <= m * n; ++k)
            points.push_back({{"m", m}, {"n", n}, {"i", i}, {"j", j}, {"k", k}});
  return points;
}

const std::vector<Point> kPoints = listPoints();

int64_t divideDown(int64_t a, int64_t b) { return b == 0 ? 0 : a / b - (a % b < 0); }

/// Reads the form without simplifying anything.
int64_t valueAt(const Expr &expr, const Point &point) {
  int64_t sum = expr.constantTerm();
  for (const Term &term : expr.terms()) {
    int64_t value = term.coefficient;
    for (const AtomRef &atom : term.factors) {
      int64_t a = valueAt(atom->lhs, point), b = valueAt(atom->rhs, point);
      value *= atom->isLeaf()                       ? point.at(atom->name)
               : atom->kind == Atom::Kind::FloorDiv ? divideDown(a, b)
               : atom->kind == Atom::Kind::Min      ? std::min(a, b)
                                                    : std::max(a, b);
    }
    sum += value;
  }
  return sum;
}

/// An expression, as it was written, and its value at each point where it does not divide by zero.
struct Formula {
  Formula(const Expr &expr) : expr(expr), text(expr.str()) {
    for (const Point &point : kPoints)
      values.emplace_back(valueAt(expr, point));
  }

  Expr expr;
  std::string text;
  std::vector<std::optional<int64_t>> values;
};

struct Operator {
  const char *name;
  Expr (*symbolic)(const Expr &, const Expr &);
  int64_t (*plain)(int64_t, int64_t);
  bool divides = false;
};

constexpr Operator kOperators[] = {
    {"add", plait::operator+, [](int64_t a, int64_t b) { return a + b; }},
    {"add", plait::operator+, [](int64_t a, int64_t b) { return a + b; }},
    {"sub", plait::operator-, [](int64_t a, int64_t b) { return a - b; }},
    {"mul", plait::operator*, [](int64_t a, int64_t b) { return a * b; }},
    {"min", min, [](int64_t a, int64_t b) { return std::min(a, b); }},
    {"max", max, [](int64_t a, int64_t b) { return std::max(a, b); }},
    {"floordiv", floorDiv, divideDown, true},
    {"ceildiv", ceilDiv, [](int64_t a, int64_t b) { return -divideDown(-a, b); }, true},
    {"mod", mod, [](int64_t a, int64_t b) { return a - b * divideDown(a, b); }, true},
};

Formula randomFormula(Random &random, int64_t depth) {
  if (depth == 0 || random.oneIn(6))
    return random.pick<Expr>({kM, kN, kI, kJ, kK, kI * 4 + kJ, kJ * kN + kI, kM * kN + kI,
                              random.between(-3, 8), random.between(-3, 8)});
  Operator op = random.pick(kOperators);
  Formula a = randomFormula(random, depth - 1);
  Formula b = op.divides
                  ? random.pick<Expr>({2, 3, 4, 8, 12, kN, kM, kN * 2, kN * 4, kM * kN, kM + 1,
                                       kM + kN, kN - 1 + kM, ceilDiv(kN, 2), min(kM, 2)})
                  : randomFormula(random, depth - 1);
  a.expr = op.symbolic(a.expr, b.expr);
  a.text = fmt::format("{}({}, {})", op.name, a.text, b.text);
  for (auto [x, y] : llvm::zip(a.values, b.values))
    x = x && y && !(op.divides && y == 0) ? std::optional(op.plain(*x, *y)) : std::nullopt;
  return a;
}

TEST(Expr, SimplifyingKeepsTheValue) {
  for (uint64_t seed : seeds(600)) {
    Random random(seed);
    Formula formula = randomFormula(random, 3);
    for (auto [point, value] : llvm::zip(kPoints, formula.values))
      ASSERT_TRUE(!value || value == valueAt(formula.expr, point))
          << fmt::format("{} is not {} at {}", formula.text, formula.expr, point);
  }
}

TEST(Expr, SubstitutingKeepsTheValue) {
  for (uint64_t seed : seeds(600)) {
    Random random(seed);
    Formula formula = randomFormula(random, 3);
    int64_t at = random.between(0, std::ssize(kPoints) - 1);
    Expr partly = formula.expr.substitute(kJ, kPoints[at].at("j"));
    ASSERT_TRUE(!formula.values[at] || formula.values[at] == evaluate(partly, kPoints[at]))
        << fmt::format("{} at {}", formula.text, kPoints[at]);
  }
}

TEST(Expr, NoBoundIsProvedThatSomePointBreaks) {
  for (uint64_t seed : seeds(600)) {
    Random random(seed);
    Formula a = randomFormula(random, 3), b = randomFormula(random, 2);
    std::optional<int64_t> excess;
    for (auto [x, y] : llvm::zip(a.values, b.values))
      if (x && y)
        excess = std::max(excess, std::optional(*x - *y));
    ASSERT_FALSE(excess && provablyAtMost(a.expr, b.expr + *excess - 1))
        << fmt::format("{} exceeds {} by {}", a.text, b.text, *excess);
  }
}

TEST(Expr, TheBoundsOfIndicesAreProved) {
  EXPECT_TRUE(provablyLess(kI * 4 + kJ, kN * 4));
  EXPECT_TRUE(provablyLess(kJ * kN + kI, kN * 4));
  EXPECT_TRUE(provablyLess(mod(kK, 8), 8));
  EXPECT_TRUE(provablyAtMost(kN, roundUp(kN, 16)));
  EXPECT_TRUE(provablyAtMost(min(kM, kN), max(kM, 3)));
}

TEST(Expr, AVariableIsBelowItsExtentHoweverInvolvedThatIs) {
  Expr extent = max(kM + kN - 2, 0) * max(kN - 1, 0) * 2 + ceilDiv(kM, 2) * ceilDiv(kN, 2);
  EXPECT_TRUE(provablyLess(Expr::variable("row", extent), extent));
}

Shape randomShape(Random &random) {
  Shape shape(random.between(1, 4));
  std::ranges::generate(shape, [&] { return random.pick<Expr>({1, 2, 12, 64, kM, kN, kN * 2}); });
  return shape;
}

TEST(Expr, LinearizeUndoesDelinearize) {
  for (uint64_t seed : seeds(300)) {
    Random random(seed);
    Shape shape = randomShape(random);
    Expr position = product(shape) == 1 ? 0 : Expr::variable("p", product(shape));
    ASSERT_EQ(linearize(delinearize(position, shape), shape).str(), position.str());
  }
}

TEST(Expr, DelinearizeUndoesLinearize) {
  for (uint64_t seed : seeds(300)) {
    Random random(seed);
    Shape shape = randomShape(random);
    Index index;
    for (const Expr &size : shape)
      index.push_back(size == 1 ? 0 : Expr::variable(fmt::format("x{}", index.size()), size));
    ASSERT_EQ(fmt::to_string(delinearize(linearize(index, shape), shape)), fmt::to_string(index))
        << fmt::to_string(shape);
  }
}

TEST(Expr, AProofThatOverflowsJustFails) {
  EXPECT_FALSE(provablyAtMost(floorDiv(kM, INT64_MAX / 2) * kN, kN * kN * 8 - 1));
}

TEST(Expr, OverflowIsAnError) {
  EXPECT_EQ(errorOf([] { kN * INT64_MAX * 2; }), "a size does not fit in 64 bits");
}

} // namespace
} // namespace plait::test
