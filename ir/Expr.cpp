// The canonical form: polynomial arithmetic, comparison, substitution and printing.
#include "ir/Expr.h"

#include "support/Error.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace plait {
namespace {

int64_t checkedAdd(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a))
    throw Error("a size does not fit in 64 bits");
  return a;
}

int64_t checkedMultiply(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a))
    throw Error("a size does not fit in 64 bits");
  return a;
}

std::strong_ordering compareAtoms(const AtomRef &a, const AtomRef &b) {
  if (a == b)
    return std::strong_ordering::equal;
  if (auto order = std::tie(a->kind, a->name) <=> std::tie(b->kind, b->name); order != 0)
    return order;
  if (auto order = Expr::compare(a->lhs, b->lhs); order != 0)
    return order;
  return Expr::compare(a->rhs, b->rhs);
}

/// Higher degrees come first.
std::strong_ordering compareFactors(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return b.factors.size() <=> a.factors.size();
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(),
                                                b.factors.begin(), b.factors.end(), compareAtoms);
}

void appendScaled(std::vector<Term> &terms, const Expr &expr, int64_t scale) {
  for (const Term &term : expr.terms())
    terms.push_back({checkedMultiply(term.coefficient, scale), term.factors});
}

Expr addScaled(const Expr &a, const Expr &b, int64_t scale) {
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  appendScaled(terms, b, scale);
  return {std::move(terms), checkedAdd(a.constantTerm(), checkedMultiply(b.constantTerm(), scale))};
}

/// Quotes and escapes a name, as MLIR does, unless it is a plain identifier.
std::string printName(const std::string &name) {
  auto isPlain = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  bool isReserved = name == "floordiv" || name == "mod" || name == "min" || name == "max";
  if (!name.empty() && std::ranges::all_of(name, isPlain) && !std::isdigit(name[0]) && !isReserved)
    return name;
  std::string text;
  for (unsigned char c : name)
    text += c < ' ' || c == '"' || c == '\\' ? fmt::format("\\{:02X}", c)
                                             : std::string(1, static_cast<char>(c));
  return '"' + text + '"';
}

std::string printAtom(const Atom &atom) {
  if (atom.isLeaf())
    return printName(atom.name);
  const char *name = atom.kind == Atom::Kind::FloorDiv ? "floordiv"
                     : atom.kind == Atom::Kind::Min    ? "min"
                                                       : "max";
  return fmt::format("{}({}, {})", name, atom.lhs, atom.rhs);
}

size_t mixHash(size_t seed, size_t value) {
  return (seed ^ value) * 0x9E3779B97F4A7C15 + (seed >> 32);
}

bool isSameLeaf(const Atom &a, const Atom &b) { return a.kind == b.kind && a.name == b.name; }

} // namespace

Expr::Expr(AtomRef atom) : Expr({Term{1, {std::move(atom)}}}, 0) {}

Expr::Expr(std::vector<Term> terms, int64_t constant) : offset(constant) {
  for (Term &term : terms)
    std::ranges::sort(term.factors, [](auto &a, auto &b) { return compareAtoms(a, b) < 0; });
  std::ranges::sort(terms, [](auto &a, auto &b) { return compareFactors(a, b) < 0; });
  std::vector<Term> merged;
  for (Term &term : terms) {
    if (term.factors.empty())
      offset = checkedAdd(offset, term.coefficient);
    else if (!merged.empty() && compareFactors(merged.back(), term) == 0)
      merged.back().coefficient = checkedAdd(merged.back().coefficient, term.coefficient);
    else
      merged.push_back(std::move(term));
  }
  std::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  if (!merged.empty())
    sum = std::make_shared<const std::vector<Term>>(std::move(merged));
}

Expr Expr::symbol(std::string name) {
  return Expr(std::make_shared<const Atom>(Atom{Atom::Kind::Symbol, std::move(name), 0, 0}));
}

Expr Expr::variable(std::string name, Expr extent) {
  return Expr(std::make_shared<const Atom>(
      Atom{Atom::Kind::Variable, std::move(name), std::move(extent), 0}));
}

const Atom *Expr::asAtom() const {
  if (offset != 0 || terms().size() != 1)
    return nullptr;
  const Term &term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

void Expr::forEachAtom(const std::function<void(const AtomRef &)> &visit) const {
  for (const Term &term : terms())
    for (const AtomRef &atom : term.factors) {
      if (!atom->isLeaf()) {
        atom->lhs.forEachAtom(visit);
        atom->rhs.forEachAtom(visit);
      }
      visit(atom);
    }
}

bool Expr::dependsOn(const Expr &symbolOrVariable) const {
  const Atom *leaf = symbolOrVariable.asAtom();
  bool found = false;
  if (leaf)
    forEachAtom([&](const AtomRef &atom) { found |= isSameLeaf(*atom, *leaf); });
  return found;
}

Expr Expr::substitute(const std::function<std::optional<Expr>(const Atom &)> &replacement) const {
  auto replace = [&](const AtomRef &atom) -> Expr {
    if (atom->isLeaf())
      return replacement(*atom).value_or(Expr(atom));
    Expr lhs = atom->lhs.substitute(replacement), rhs = atom->rhs.substitute(replacement);
    if (lhs == atom->lhs && rhs == atom->rhs)
      return Expr(atom);
    if (atom->kind == Atom::Kind::FloorDiv)
      return floorDiv(lhs, rhs);
    return atom->kind == Atom::Kind::Min ? min(lhs, rhs) : max(lhs, rhs);
  };
  Expr result = offset;
  for (const Term &term : terms()) {
    Expr value = term.coefficient;
    for (const AtomRef &atom : term.factors)
      value = value * replace(atom);
    result = result + value;
  }
  return result;
}

Expr Expr::substitute(const Expr &symbolOrVariable, const Expr &value) const {
  if (!dependsOn(symbolOrVariable))
    return *this;
  const Atom &leaf = *symbolOrVariable.asAtom();
  return substitute([&](const Atom &atom) {
    return isSameLeaf(atom, leaf) ? std::optional(value) : std::nullopt;
  });
}

std::optional<Expr> Expr::strideOf(const Expr &variable) const {
  if (!dependsOn(variable))
    return 0;
  Expr rest = substitute(variable, 0);
  Expr stride = substitute(variable, 1) - rest;
  return stride * variable + rest == *this ? std::optional(stride) : std::nullopt;
}

int64_t Expr::estimate() const {
  constexpr int64_t kModerateSize = 64;
  return substitute([](const Atom &) { return Expr(kModerateSize); }).constantTerm();
}

std::string Expr::str() const {
  std::string text;
  auto append = [&](int64_t coefficient, const std::string &factors) {
    if (coefficient < 0)
      text += text.empty() ? "-" : " - ";
    else if (!text.empty())
      text += " + ";
    uint64_t magnitude = coefficient < 0 ? -static_cast<uint64_t>(coefficient) : coefficient;
    if (magnitude != 1 || factors.empty())
      text += fmt::format("{}{}", magnitude, factors.empty() ? "" : "*");
    text += factors;
  };
  for (const Term &term : terms()) {
    std::vector<std::string> factors;
    factors.reserve(term.factors.size());
    for (const AtomRef &atom : term.factors)
      factors.push_back(printAtom(*atom));
    append(term.coefficient, fmt::to_string(fmt::join(factors, "*")));
  }
  if (offset != 0 || text.empty())
    append(offset, "");
  return text;
}

size_t Expr::hash() const {
  size_t seed = offset;
  auto mix = [&](size_t value) { seed = mixHash(seed, value); };
  for (const Term &term : terms()) {
    mix(term.coefficient);
    for (const AtomRef &atom : term.factors) {
      mix(std::hash<std::string>()(atom->name));
      mix(atom->lhs.hash());
      mix(atom->rhs.hash());
    }
  }
  return seed;
}

std::strong_ordering Expr::compare(const Expr &a, const Expr &b) {
  if (a.offset != b.offset || a.sum == b.sum)
    return a.offset <=> b.offset;
  auto compareTerms = [](const Term &x, const Term &y) {
    auto order = compareFactors(x, y);
    return order != 0 ? order : x.coefficient <=> y.coefficient;
  };
  return std::lexicographical_compare_three_way(a.terms().begin(), a.terms().end(),
                                                b.terms().begin(), b.terms().end(), compareTerms);
}

Expr operator+(const Expr &a, const Expr &b) {
  return a == 0 ? b : b == 0 ? a : addScaled(a, b, 1);
}
Expr operator-(const Expr &a, const Expr &b) { return b == 0 ? a : addScaled(a, b, -1); }
Expr operator-(const Expr &a) { return Expr(0) - a; }

Expr operator*(const Expr &a, const Expr &b) {
  if (a == 1 || b == 1)
    return a == 1 ? b : a;
  std::vector<Term> terms;
  appendScaled(terms, a, b.constantTerm());
  appendScaled(terms, b, a.constantTerm());
  for (const Term &x : a.terms())
    for (const Term &y : b.terms()) {
      Term &term = terms.emplace_back(checkedMultiply(x.coefficient, y.coefficient), x.factors);
      term.factors.insert(term.factors.end(), y.factors.begin(), y.factors.end());
    }
  return {std::move(terms), checkedMultiply(a.constantTerm(), b.constantTerm())};
}

size_t hash_value(const Shape &shape) {
  size_t seed = shape.size();
  for (const Expr &size : shape)
    seed = mixHash(seed, size.hash());
  return seed;
}

Expr product(std::span<const Expr> sizes) {
  Expr result = 1;
  for (const Expr &size : sizes)
    result = result * size;
  return result;
}

Expr linearize(std::span<const Expr> index, std::span<const Expr> shape) {
  Expr position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + index[axis];
  return position;
}

Index delinearize(const Expr &position, std::span<const Expr> shape) {
  Index index(shape.size());
  // The outermost axis that is longer than 1 takes what is left.
  size_t first = std::ranges::find_if(shape, [](auto &size) { return size != 1; }) - shape.begin();
  Expr rest = position;
  for (size_t axis = shape.size(); axis-- > first;) {
    Expr outer = axis == first ? 0 : floorDiv(rest, shape[axis]);
    index[axis] = rest - outer * shape[axis];
    rest = outer;
  }
  return index;
}

} // namespace plait
