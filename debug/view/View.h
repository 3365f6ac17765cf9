// A page that shows how a program was compiled. It needs no network and no other file.
//
//   Viewer viewer;
//   Executable executable = compile(program, target, {.observers = {viewer.observer()}});
//   std::ofstream("report.html") << viewer.page("My model", describeProgram(executable));
#pragma once

#include "api/RunPasses.h"
#include "debug/explain/Description.h"

namespace plait {

class Viewer {
public:
  Viewer();

  /// Watches one compilation.
  Observer observer() const;

  std::string page(std::string_view title, const Description &description) const;

private:
  struct Log;
  std::shared_ptr<Log> log;
};

} // namespace plait
