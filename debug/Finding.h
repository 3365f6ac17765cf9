#pragma once

#include <cstdint>
#include <string>

namespace plait {

/// What is wrong with a program or with compiling it, and where.
struct Finding {
  enum class Symptom : uint8_t { None, WrongAnswer, Error, Crash, NotFinite };
  enum class Kind : uint8_t {
    Source, ///< The model, its inputs or this machine. `place` may be a node or a line.
    Pass,   ///< `place` is its label.
    Kernel, ///< `place` is the name of its code.
    Step,   ///< Another step of compiling, or the compiled program as a whole.
  };

  Symptom symptom = Symptom::None;
  Kind kind = Kind::Source;
  std::string place = {};
  /// Lines for a reader. If nothing is wrong, they say how well the outputs match.
  std::string detail = {};

  bool isFault() const { return symptom != Symptom::None; }
};

} // namespace plait
