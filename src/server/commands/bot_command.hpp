#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "options/run_options.hpp"

namespace proctor {

enum class Verb { run, plan, why, kill, skip, reuse_pipeline, help };

struct BotCommand {
  Verb verb = Verb::help;
  RunOptions options;                 // of run and plan
  std::optional<std::string> commit;  // in lower case
  std::optional<std::string> text;    // skip's comment, or why's test

  bool only_reads() const { return verb == Verb::plan || verb == Verb::why; }
};

// `line` starts with /bot. Nothing after a mistake, which `diagnostics` then holds with its mend.
std::optional<BotCommand> parse_bot_command(std::string_view line, Diagnostics& diagnostics);

// Equal for two commands that ask for the same run, however they are spelled.
std::string run_signature(const RunOptions& options);

// In Markdown, from the options' own definitions.
std::string bot_help();

}  // namespace proctor
