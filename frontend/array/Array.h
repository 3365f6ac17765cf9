// A traced array, and the graph that records what is done to it. Ops.h has the operations.
#pragma once

#include "ir/Expr.h"
#include "support/Error.h"
#include "support/Tensor.h"

#include <variant>

namespace plait {
struct Program;
} // namespace plait

namespace plait::array {

class Graph;

using Ints = std::vector<int64_t>;

/// An immutable value of a graph. It is cheap to copy, and valid until the graph is finished.
class Array {
public:
  Graph &graph() const { return *owner; }
  DType dtype() const;
  const Shape &shape() const;
  int64_t rank() const { return static_cast<int64_t>(shape().size()); }
  const Expr &size(int64_t axis) const;
  Expr count() const { return product(shape()); }

private:
  friend class Graph;
  Array(Graph &owner, void *value) : owner(&owner), value(value) {}

  Graph *owner;
  void *value; // An mlir::Value.
};

using Arrays = std::vector<Array>;

/// Prints the type, such as `f32[batch, 3]`.
std::string format_as(const Array &x); // NOLINT(readability-identifier-naming)

/// Counts a negative axis from the end. Throws Error if there is no such axis.
int64_t normalizeAxis(int64_t axis, int64_t rank);
/// The same for several axes, which must be distinct.
Ints normalizeAxes(Ints axes, int64_t rank);
/// The axes from `first` up to but not including `end`.
Ints axisRange(int64_t first, int64_t end);

enum class Comparison : uint8_t { Eq, Ne, Lt, Le };
enum class Reduction : uint8_t { Add, Mul, Min, Max, Replace };

/// An attribute of a primitive, as ir/Ops.td declares it.
struct Attribute {
  std::string_view name;
  std::variant<bool, int64_t, double, Expr, Shape, Ints, DType, Comparison, Reduction> value;
};

/// The elements of an array were asked for while tracing, but they depend on an input.
class DependsOnInput : public Error {
public:
  explicit DependsOnInput(const std::string &input)
      : Error("a value that is needed at compile time depends on the input '{}'", input),
        input(input) {}

  std::string input;
};

/// Builds a Program. Whatever does not type-check throws Error and leaves the graph usable.
class Graph {
public:
  Graph();
  ~Graph();
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;

  /// Each size is a constant or a symbol.
  Array input(const std::string &name, DType dtype, Shape shape);
  /// Shares the elements of a large tensor. `name` only suggests the key of its parameter.
  Array constant(const Tensor &tensor, const std::string &name = "constant");

  /// Names the source of the ops that follow, for messages and dumps.
  void setLocation(const std::string &name);

  /// Appends the primitive `plait.<op>`, which broadcasts and converts nothing.
  Array emit(std::string_view op, const Arrays &operands,
             std::initializer_list<Attribute> attributes = {});
  Arrays emitMany(std::string_view op, const Arrays &operands,
                  std::initializer_list<Attribute> attributes);

  /// Refuses inputs unless `condition` >= 0. If it never is, throws Error at once.
  void require(const Expr &condition, const std::string &message);

  /// The elements of a small integer or bool array, if they have followed from sizes and literals.
  std::optional<std::vector<Expr>> knownElements(Array x);
  /// The same, but computes what it must. Throws DependsOnInput or Error if it cannot.
  std::vector<Expr> elements(Array x);
  /// Computes an array that depends on no input and no symbolic size. Throws as `elements` does.
  Tensor evaluate(Array x);

  /// Lets callers pass the same memory for `input` and for output number `output`, which must have
  /// its type, so that state is updated in place.
  void tie(Array input, size_t output);

  /// Drops what the outputs do not need and hands the program over, which ends the graph's use.
  Program finish(const std::vector<std::pair<std::string, Array>> &outputs);

  /// For the files that are built on MLIR. GraphState.h defines it.
  struct State;
  State &internals() const { return *state; }

private:
  std::unique_ptr<State> state;
};

} // namespace plait::array
