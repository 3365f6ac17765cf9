// How a command declares its options. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include "support/Error.h"

#include <filesystem>
#include <fmt/ranges.h>
#include <functional>
#include <map>
#include <ranges>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace plait {

/// The command line is wrong, whatever the files that it names hold. The exit status is 2.
struct UsageError : Error {
  using Error::Error;
};

/// What a parser throws if an option's text does not have the option's form.
struct Malformed : std::exception {};

/// The text before and after the `width` characters at `position`, which a search found.
std::pair<std::string, std::string> splitAt(const std::string &text, size_t position,
                                            size_t width = 1);

/// The options of one command. A `name` is such as `--input` or `-i,--input`, and a `form` shows
/// the value, such as `FILE`. Variables must outlive the parsing.
class Options {
public:
  using Text = const std::string &;
  using Accept = std::function<void(Text)>;

  explicit Options(CLI::App &app) : app(&app) {}

  /// The same options. What is declared through the result goes under this heading of the help.
  Options group(Text heading) const;

  void positional(Text name, Text help, std::filesystem::path &path) const;
  void flag(Text name, Text help, bool &isGiven) const;
  void path(Text name, Text form, Text help, std::filesystem::path &path) const;
  void value(Text name, Text form, Text help, const Accept &accept) const;
  /// An option that may be given many times. A `delimiter` also separates values.
  void repeated(Text name, Text form, Text help, const Accept &accept, char delimiter = 0) const;

  /// An int or a double from `low` to `high`.
  template <typename Number>
  void number(Text name, Text form, Text help, auto &variable, Number low, Number high) const {
    checkedNumber<Number>(name, form, help, [&variable](Number x) { variable = x; }, low, high);
  }

  template <typename Value>
  void choice(Text name, Text help, auto &variable,
              const std::map<std::string, Value> &choices) const {
    std::string form = fmt::to_string(fmt::join(std::views::keys(choices), "|"));
    value(name, form, help, [=, &variable](Text text) {
      if (!choices.contains(text))
        throw UsageError("{}: '{}' is not one of {}", name, text, form);
      variable = choices.at(text);
    });
  }

  /// Any number of `KEY=VALUE`.
  template <typename Value>
  void assignments(Text name, Text form, Text help, std::map<std::string, Value> &values,
                   Value (*parse)(Text)) const {
    repeated(name, form, help, [=, &values](Text text) {
      auto [key, value] = splitAt(text, text.rfind('='));
      if (!values.emplace(key, parse(value)).second)
        throw UsageError("{}: '{}' is given twice", name, key);
    });
  }

  /// Between options that have been declared.
  void needs(Text name, Text other) const;
  void excludes(Text name, Text other) const;

  /// After parsing: the name of an option of this group that was given, or an empty string.
  std::string anyGiven() const;

private:
  template <typename Number>
  void checkedNumber(Text name, Text form, Text help, const std::function<void(Number)> &accept,
                     Number low, Number high) const;

  CLI::App *app;
  std::string heading = "OPTIONS";
};

/// A command line that has commands.
class Parser {
public:
  Parser(const std::string &name, const std::string &help);
  ~Parser();

  /// Each line of `examples` begins with a line break.
  Options addCommand(const std::string &name, const std::string &help, const std::string &examples);

  /// The name of the command, or an empty string if it has printed help. Throws UsageError.
  std::string parse(int argc, const char *const *argv);

private:
  std::unique_ptr<CLI::App> app;
};

} // namespace plait
