#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"

namespace proctor {

ExitCode help_command(const HelpArguments& arguments, const ProgramSyntax& syntax) {
  const std::string name = join(arguments.command, " ");
  std::vector<std::string> known;
  std::ranges::transform(syntax.commands, std::back_inserter(known), &CommandSyntax::name);
  const auto is_meant = [&](const std::string& command) { return (command + " ").starts_with(name + " "); };
  if (!name.empty() && std::ranges::none_of(known, is_meant)) {
    return report_usage_error(fmt::format("unknown command '{}'{}", name, suggestion(name, known)));
  }
  std::vector<std::string> words;
  if (!name.empty()) {
    std::ranges::transform(split(name, ' '), std::back_inserter(words),
                           [](auto word) { return std::string(word); });
  }
  words.emplace_back("--help");
  Diagnostics ignored;
  print_data(parse_command(syntax.program, syntax.commands, syntax.version, words, ignored).text);
  return ExitCode::ok;
}

}  // namespace proctor
