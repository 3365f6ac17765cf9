#pragma once

#include "ir/Expr.h"

namespace plait::importer {

/// Replaces symbols with others of their group, wherever `requirements`, which are each at least
/// zero, include an equation that holds if two are equal, or relate two alike to a third. The
/// latter finds the caches of a decoder, of which each must only fit one mask.
std::vector<Shape> mergeRelatedSymbols(std::vector<Shape> groups, std::vector<Expr> requirements);

} // namespace plait::importer
