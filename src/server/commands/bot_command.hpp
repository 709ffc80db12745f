#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "options/run_options.hpp"
#include "server/commands/waive_command.hpp"

namespace proctor {

enum class Verb { run, retry, status, plan, why, kill, skip, reuse_pipeline, waive, unwaive, help };

struct BotCommand {
  Verb verb = Verb::help;
  RunOptions options;                 // of run, retry and plan
  std::optional<std::string> commit;  // in lower case
  std::optional<std::string> text;    // skip's comment, or why's test
  WaiveCommand waiver;                // of waive and unwaive

  bool only_reads() const { return verb == Verb::status || verb == Verb::plan || verb == Verb::why; }
  bool starts_run() const { return verb == Verb::run || verb == Verb::retry; }
};

// `line` starts with /bot. After a mistake, returns nothing and adds the mistake and its fix to
// `diagnostics`.
std::optional<BotCommand> parse_bot_command(std::string_view line, Diagnostics& diagnostics);

// Returns what a `/bot run` line asks for, or nothing if the line is not such a command.
std::optional<RunOptions> parse_run_request(const std::string& line);

// Returns a text that is equal for two commands that ask for the same run, however they are spelled.
std::string run_signature(const RunOptions& options);

// Returns the help in Markdown. It is made from the definitions of the options.
std::string bot_help();

}  // namespace proctor
