#pragma once

// Commands and their options are described as data. The command line and the server share these
// descriptions, and only one file has to compile the parser library.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/result.hpp"

namespace proctor {

struct Option {
  // For example "-j,--jobs". A name without dashes is a positional argument.
  std::string names;
  // What the help calls the value. It is empty for a switch, and in brackets if the value is optional.
  std::string value;
  std::string help;
  // Checks and stores one value. The parser puts the option's name in front of an error's message.
  std::function<Result<>(const std::string&)> take;
};

// Each of these options stores its value in `target`, which must outlive it.
Option switch_option(std::string names, std::string help, bool& target);
Option text_option(std::string names, std::string value, std::string help,
                   std::optional<std::string>& target);
// The user may give this option several times.
Option list_option(std::string names, std::string value, std::string help, std::vector<std::string>& target);
Option count_option(std::string names, std::string help, int most, std::optional<int>& target);

struct CommandSyntax {
  std::string name;  // "durations update" for a command in a group
  std::string summary;
  std::vector<Option> options;
  // If a group has several commands, the first one carries the summary of the group.
  std::string group_summary;
  // If set, this takes each word that follows `--`.
  std::optional<Option> trailing;
};

// Describes every command. The manual page and the shells' completions are made from it.
struct ProgramSyntax {
  CommandSyntax program;  // with the options that every command takes
  std::vector<CommandSyntax> commands;
  std::string version;
};

struct ParsedCommand {
  // The index of the chosen command. It is empty after an error, and if the user asked for `text`.
  std::optional<size_t> command;
  std::string text;  // the help or the version
};

// `program` holds the options that every command takes.
ParsedCommand parse_command(const CommandSyntax& program, const std::vector<CommandSyntax>& commands,
                            const std::string& version, std::vector<std::string> arguments,
                            Diagnostics& diagnostics);

}  // namespace proctor
