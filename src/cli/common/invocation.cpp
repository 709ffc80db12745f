#include "cli/common/invocation.hpp"

#include "base/shell_words.hpp"

namespace proctor {

std::vector<std::string> Invocation::words() const {
  return directory ? std::vector<std::string>{program, "-C", *directory} : std::vector{program};
}

std::string Invocation::shell_command(const std::vector<std::string>& arguments) const {
  return shown_command(words()) + " " + shown_command(arguments);
}

}  // namespace proctor
