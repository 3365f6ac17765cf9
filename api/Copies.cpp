#include "api/Copies.h"

#include "runtime/ExecutableFile.h"

#include <sstream>

namespace plait {

Program copyProgram(const Program &program) {
  Program copy = Program::parse(program.str(/*withLocations=*/true), "the program");
  copy.parameters = program.parameters;
  copy.sources = program.sources;
  return copy;
}

std::string serializeExecutable(const Executable &executable) {
  std::ostringstream out;
  out.exceptions(std::ios::badbit); // Else it would hide that memory ran out.
  writeExecutable(executable, out);
  return out.str();
}

} // namespace plait
