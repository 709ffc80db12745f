#pragma once

// Commands and their options as data, so that the command line and a bot can share one definition, and
// only one file compiles the parser.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/result.hpp"

namespace proctor {

struct Option {
  std::string names;  // "-j,--jobs"; without dashes, a positional argument
  std::string value;  // its name in the help; empty for a switch, in brackets when it may be left out
  std::string help;
  std::function<Result<>(const std::string&)> take;
};

Option switch_option(std::string names, std::string help, bool& target);
Option text_option(std::string names, std::string value, std::string help,
                   std::optional<std::string>& target);
// May be given several times.
Option list_option(std::string names, std::string value, std::string help, std::vector<std::string>& target);
Option count_option(std::string names, std::string help, int most, std::optional<int>& target);

struct CommandSyntax {
  std::string name;  // "durations update" for a command in a group
  std::string summary;
  std::vector<Option> options;
  std::string group_summary;  // for the first command of a group that has several
};

// The whole command line, from which the manual page and the shells' completions are made.
struct ProgramSyntax {
  CommandSyntax program;  // with the options that every command takes
  std::vector<CommandSyntax> commands;
  std::string version;
};

struct ParsedCommand {
  std::optional<size_t> command;  // none after a mistake, or when `text` is the whole answer
  std::string text;               // the help or the version
};

// `program` holds the options that every command takes.
ParsedCommand parse_command(const CommandSyntax& program, const std::vector<CommandSyntax>& commands,
                            const std::string& version, std::vector<std::string> arguments,
                            Diagnostics& diagnostics);

}  // namespace proctor
