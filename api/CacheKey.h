#pragma once

#include "ir/Program.h"
#include "support/Target.h"

namespace plait {

inline constexpr size_t kDigestLength = 32;

/// Hexadecimal digits that stand for the types and elements of the tensors.
std::string digestOf(std::span<const Tensor> tensors);

/// A digest of all that decides what `compile` returns. There is none if this binary has no build
/// id to tell it from other versions of the compiler.
std::optional<std::string> cacheKey(const Program &program, const Target &target);

} // namespace plait
