// Reconciles symbolic sizes. What cannot be proved becomes a check of the inputs at run time.
#pragma once

#include "frontend/array/Array.h"

namespace plait::array {

/// The number of atoms in `size`.
int64_t complexityOf(const Expr &size);

/// Throws Error, with advice, unless `size` is a number.
int64_t fixedSize(const Expr &size);

/// The one element of an integer array, as a size. Unless it follows from other sizes, it is a new
/// symbol that gets its value during the run, which fails if that is negative. Nothing fuses across
/// that point. A symbol that a branch or loop has made cannot appear in that body's results.
Expr sizeFrom(Array count);

void requireAtMost(Graph &graph, const Expr &a, const Expr &b);
void requireEqual(Graph &graph, const Expr &a, const Expr &b, const std::string &message);

/// Requires two sizes to be equal, and returns the one that is simpler.
Expr unify(Graph &graph, const Expr &a, const Expr &b);

/// A simpler form that `size` has whenever no symbol is 0, such as 1 for min(n, 1). If there is
/// one, it is required to hold.
Expr simplifyForNonEmpty(Graph &graph, const Expr &size);

/// Counts a negative index from the end of an axis.
Expr wrapIndex(const Expr &index, const Expr &size);

/// A symbolic size is not taken to be 1: it is required to equal the size that it meets.
Shape broadcastShapes(Graph &graph, const Shape &a, const Shape &b);

/// False if `shape` provably does not broadcast to `target`.
bool broadcastsTo(const Shape &shape, const Shape &target);

/// `x` under a shape that is required to equal its own.
Array withShape(Array x, const Shape &shape);
Array withSize(Array x, int64_t axis, const Expr &size);

} // namespace plait::array
