#include "tools/cli/Options.h"

#include <CLI/CLI.hpp>
#include <charconv>

namespace plait {
namespace {

Options::Accept reportingMalformed(const std::string &name, const std::string &form,
                                   const Options::Accept &accept) {
  return [=](const std::string &text) {
    try {
      accept(text);
    } catch (const Malformed &) {
      throw UsageError("{}: '{}' is not {}", name, text, form);
    }
  };
}

} // namespace

std::pair<std::string, std::string> splitAt(const std::string &text, size_t position,
                                            size_t width) {
  if (position == std::string::npos)
    throw Malformed();
  return {text.substr(0, position), text.substr(position + width)};
}

Options Options::group(Text heading) const {
  Options grouped = *this;
  grouped.heading = heading;
  return grouped;
}

void Options::positional(Text name, Text help, std::filesystem::path &path) const {
  app->add_option(name, path, help)->required()->option_text(" ");
}

void Options::flag(Text name, Text help, bool &isGiven) const {
  app->add_flag(name, isGiven, help)->option_text(" ")->group(heading);
}

void Options::path(Text name, Text form, Text help, std::filesystem::path &path) const {
  value(name, form, help, [&path](Text text) { path = text; });
}

void Options::value(Text name, Text form, Text help, const Accept &accept) const {
  app->add_option_function<std::string>(name, reportingMalformed(name, form, accept), help)
      ->option_text(form)
      ->group(heading);
}

void Options::repeated(Text name, Text form, Text help, const Accept &accept,
                       char delimiter) const {
  auto acceptAll = [each = reportingMalformed(name, form, accept)](
                       const std::vector<std::string> &all) { std::ranges::for_each(all, each); };
  app->add_option_function<std::vector<std::string>>(name, acceptAll, help)
      ->option_text(form)
      ->allow_extra_args(false)
      ->delimiter(delimiter)
      ->group(heading);
}

template <typename Number>
void Options::checkedNumber(Text name, Text form, Text help,
                            const std::function<void(Number)> &accept, Number low,
                            Number high) const {
  value(name, form, help, [=](Text text) {
    Number number = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || *end != 0 || !(number >= low && number <= high))
      throw UsageError("{}: '{}' is not a number from {} to {}", name, text, low, high);
    accept(number);
  });
}

template void Options::checkedNumber(Text, Text, Text, const std::function<void(int)> &, int,
                                     int) const;
template void Options::checkedNumber(Text, Text, Text, const std::function<void(double)> &, double,
                                     double) const;

void Options::needs(Text name, Text other) const { app->get_option(name)->needs(other); }

void Options::excludes(Text name, Text other) const { app->get_option(name)->excludes(other); }

std::string Options::anyGiven() const {
  for (const CLI::Option *option : app->parse_order())
    if (option->get_group() == heading)
      return option->get_name();
  return "";
}

Parser::Parser(const std::string &name, const std::string &help)
    : app(std::make_unique<CLI::App>(help, name)) {
  app->get_formatter()->enable_footer_formatting(false);
  app->get_formatter()->column_width(38);
  app->require_subcommand(0, 1);
  app->footer("Examples:");
}

Parser::~Parser() = default;

Options Parser::addCommand(const std::string &name, const std::string &help,
                           const std::string &examples) {
  app->footer(app->get_footer() + examples);
  return Options(*app->add_subcommand(name, help)->footer("Examples:" + examples));
}

std::string Parser::parse(int argc, const char *const *argv) {
  try {
    app->parse(argc, argv);
  } catch (const CLI::Success &help) {
    app->exit(help);
    return "";
  } catch (const CLI::ParseError &error) {
    std::string message = error.what(), prefix = app->get_name() + ": "; // CLI11 adds it to some.
    throw UsageError("{}", message.substr(message.starts_with(prefix) ? prefix.size() : 0));
  }
  if (app->get_subcommands().empty())
    throw UsageError(
        "a command is required: {}",
        fmt::join(app->get_subcommands({}) | std::views::transform(&CLI::App::get_name), ", "));
  return app->get_subcommands().front()->get_name();
}

} // namespace plait
