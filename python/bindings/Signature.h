// What about the arguments of a call decides the program that it runs.
#pragma once

#include "python/bindings/Module.h"
#include "support/DType.h"

#include <span>
#include <vector>

namespace plait::python {

/// Which leaves become inputs of the program. Each level includes those before it, and a leaf
/// that is not traced is static: another value of it means another program.
enum class Traced : uint8_t {
  Nothing,
  Arrays,     ///< With NumPy's floating-point scalars.
  Floats,     ///< Python's too.
  Everything, ///< Integers and bools too.
};

/// How to treat the leaves of one argument.
struct Policy {
  Traced traced = Traced::Everything;
  std::vector<int> symbolicAxes; ///< Negative ones count from the end.
};

/// Whether `a` can stand for `b` in a program: one object, or numbers, strings or tuples of those
/// with the same types and bits.
bool isSameValue(nb::handle a, nb::handle b);

/// The containers, the types of the traced leaves, and the static leaves.
class Signature {
public:
  Signature();

  /// Adds an argument, and appends its traced leaves to `arrays`, each as `borrowArray` gives it.
  void add(nb::handle argument, const Policy &policy, std::vector<nb::object> &arrays,
           int depth = 0);
  void addKeyword(nb::handle name);

  size_t hash() const { return digest; }
  bool operator==(const Signature &other) const;

  const std::vector<nb::object> &heldObjects() const { return objects; }

private:
  void addArray(nb::handle array, const Policy &policy);
  void addType(DType dtype, std::span<const int64_t> sizes, const Policy &policy);
  void addWord(int64_t word);
  void addObject(nb::handle object);

  std::vector<int64_t> words;
  std::vector<nb::object> objects;
  size_t digest = 0;
};

bool isTraced(nb::handle leaf, Traced traced);

} // namespace plait::python
