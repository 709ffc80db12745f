#include "check/entry_syntax.hpp"

#include <fmt/core.h>

#include "base/shell_syntax.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "catalog/comments.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {

Result<> check_entry_syntax(const std::string& entry, const Runner& runner) {
  const bool is_command = runner.kind.name == RunnerKind{}.name;
  if (runner.kind.has_node_ids) {
    if (const auto syntax = find_shell_syntax(with_quoted_parameters(entry))) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("no shell reads a pytest entry, so '{}' would have no effect; put it in single "
                              "quotes to pass it on, or write a step that runs sh -c {}",
                              *syntax, abridged(quote_word(quote_words(runner.command) + " " + entry), 400)));
    }
  } else if (selects_from_suite(runner.kind)) {
    return CtestEntry::parse(entry).map([](const CtestEntry&) {});
  } else if (is_command) {
    // A project without a runner for its pytest entries can still be planned.
    if (is_pytest_selection(entry) && !find_shell_syntax(with_quoted_parameters(entry))) {
      return {};
    }
    return check_needs_no_shell(entry, runner.command.empty());
  }
  return {};
}

}  // namespace proctor
