#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace proctor {

// A regular expression in CMake's dialect. `^` and `$` match only at the ends of the whole text, `.` matches
// a newline too, a backslash makes the next character ordinary, and there are no `{n}` or named classes.
class CmakeRegex {
 public:
  // Returns nothing for an expression that CMake refuses.
  static std::optional<CmakeRegex> compile(std::string_view expression);

  // True if the expression matches anywhere in the text. The text ends at its first null byte.
  bool found_in(const std::string& text) const;

 private:
  struct Compiled;

  explicit CmakeRegex(std::shared_ptr<const Compiled> compiled) : m_compiled(std::move(compiled)) {}

  std::shared_ptr<const Compiled> m_compiled;
};

}  // namespace proctor
