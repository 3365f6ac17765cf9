#pragma once

#include "ir/Program.h"
#include "support/Target.h"

namespace plait {

inline constexpr size_t kDigestLength = 32;

/// Hexadecimal digits that stand for the text.
std::string digestOf(std::string_view text);

/// A digest of all that decides the code that `compile` returns, which replaceable weights do
/// not. There is none if this binary has no build
/// id to tell it from other versions of the compiler.
std::optional<std::string> cacheKey(const Program &program, const Target &target);

} // namespace plait
