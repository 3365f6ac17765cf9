#include "debug/view/Template.h"

namespace plait {

std::string_view pageTemplate() {
  static constexpr char kText[] = {
#embed "debug/view/page.html"
  };
  return {kText, sizeof(kText)};
}

} // namespace plait
