// Branches and loops that are decided when the program runs.
//
// Each function is called once, to trace it. It may use the arrays of the code around it and hold
// more control flow. Using one of its arrays after it has returned throws Error. Whatever it throws
// passes through and leaves the graph usable.
#pragma once

#include "frontend/array/Array.h"

#include <functional>

namespace plait::array {

using Body = std::function<Arrays(const Arrays &)>;

/// `onTrue(operands)` if the one element of `condition` is not zero, else `onFalse(operands)`. The
/// branches must return the same types. Only the one that is taken runs.
Arrays cond(Array condition, const Body &onTrue, const Body &onFalse, const Arrays &operands = {});

/// `while (test(carried)) carried = body(carried); return carried;`. There must be a carried array,
/// and `body` must keep the types.
Arrays whileLoop(const std::function<Array(const Arrays &)> &test, const Body &body,
                 const Arrays &carried);

/// What a step of `scan` returns, and what `scan` itself returns with the outputs stacked.
struct Step {
  Arrays carried;
  Arrays outputs;
};

using StepBody = std::function<Step(const Arrays &carried, const Arrays &items)>;

/// For each position along the first axis of `sequences`, from the last if `reverse`, calls `body`
/// with the carried arrays and the items there, and stacks its outputs at that position. `length`
/// is needed only if there are no sequences. There must be a carried array or a sequence.
Step scan(const StepBody &body, const Arrays &carried, const Arrays &sequences,
          const std::optional<Expr> &length = std::nullopt, bool reverse = false);

} // namespace plait::array
