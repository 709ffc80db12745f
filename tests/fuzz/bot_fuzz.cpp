// Comments and their commands, deliveries, the operator's file, and the Markdown that quotes them.
// Links: server

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "forge/comment_text.hpp"
#include "forge/forges.hpp"
#include "forge/rest_forge.hpp"
#include "fuzz/harness.hpp"
#include "report/markdown_text.hpp"
#include "server/commands/bot_command.hpp"
#include "server/commands/pull_checks.hpp"
#include "server/queue/run_comment.hpp"
#include "server/state/inbox_event.hpp"

namespace proctor::fuzz {
namespace {

// True if a command after the text is found and none inside it. The text has then closed all that it opened.
bool stays_text(const std::string& markdown) {
  return command_lines(markdown + "\n\n/bot help") == std::vector<std::string>{"/bot help"};
}

void check_comment(std::string_view comment) {
  auto commands = command_lines(comment);
  commands.resize(std::min<size_t>(commands.size(), 5));
  for (const std::string& line : commands) {
    PROPERTY(lower(line).starts_with("/bot") && !contains(line, "\n") && printable(line) == line);
    Diagnostics mistakes;
    const auto command = parse_bot_command(line, mistakes);
    PROPERTY(command.has_value() != mistakes.has_errors());
    PROPERTY(stays_text(describe_diagnostics(mistakes)));
    if (command && (command->verb == Verb::skip || command->verb == Verb::why)) {
      PROPERTY(command->text && !trim(*command->text).empty());
    }
    if (command && command->commit) {
      PROPERTY(command->commit->size() >= 7 &&
               command->commit->find_first_not_of("0123456789abcdef") == std::string::npos);
    }
  }
  std::string quoted;
  const std::string clean = printable(comment);
  for (const std::string_view line : lines(clean)) {
    quoted += "> " + std::string(line) + "\n";
  }
  PROPERTY(command_lines(quoted).empty());
}

void check_quoting(std::string_view text) {
  PROPERTY(stays_text(code_block(text, 300)) && stays_text(log_block(text, 300)));
  PROPERTY(stays_text("- " + inline_code(text) + " " + prose_or_code(text)));
  const std::string description = status_description(text);
  PROPERTY(description.size() <= 140 && printable_line(description) == description);
}

std::vector<ForgeEvent> events_of_every_forge(std::string_view kind, std::string_view body) {
  const std::atomic<bool> abandon = true;
  const std::map<std::string, std::string> headers{{"x-github-event", std::string(kind)}};
  std::vector<ForgeEvent> all;
  for (const std::string& name : forge_names()) {
    const auto forge = make_forge({find_forge_type(name)}, {"", system_clock(), abandon});
    const auto events = forge->parse_delivery({headers, body}).value_or(std::vector<ForgeEvent>{});
    all.insert(all.end(), events.begin(), events.end());
  }
  return all;
}

void check_delivery(std::string_view kind, std::string_view body) {
  for (const ForgeEvent& event : events_of_every_forge(kind, body)) {
    const auto stored = decode_forge_event(encode(event));
    PROPERTY(stored && encode(*stored) == encode(event) && identity_of(*stored) == identity_of(event));
    const auto* push = std::get_if<BranchPushed>(&event);
    PROPERTY(push != nullptr ? is_commit_id(push->commit) : thread_of(event).pull > 0);
  }
  if (const auto pull = parse_pull(body)) {
    PROPERTY(!pull->open || is_commit_id(pull->head));
    PROPERTY(stays_text(checks_comment(check_pull({.sections = {"Description"}}, *pull), true)));
  }
}

void check_server_file(std::string_view bytes) {
  Diagnostics diagnostics;
  // Files with a pattern are left out. The standard library compiles it, and a few bytes can keep it busy for
  // minutes.
  if (const auto source = contains(bytes, "pattern") ? std::nullopt : as_source(bytes)) {
    const ServerConfig config = parse_server_config(*source, "/", diagnostics);
    check_places(diagnostics, *source);
    PROPERTY(diagnostics.has_errors() || (config.state.starts_with('/') && !config.repositories.empty()));
  }
}

void check_bot(std::string_view bytes) {
  const auto [first, second] = sections<2>(bytes);
  if (first == "server") {
    check_server_file(second);
  } else if (!second.empty()) {
    check_delivery(first, second);
  } else {
    check_comment(first);
    check_quoting(first);
  }
}

const Target k_bot("bot", check_bot);

}  // namespace
}  // namespace proctor::fuzz
