#include "bot/head_pin.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {

std::string to_string(const KnownHead& head) {
  return fmt::format("{} {}", head.commit, head.since.time_since_epoch().count());
}

std::optional<KnownHead> parse_known_head(std::string_view text) {
  const auto parts = split(text, ' ');
  const auto since = parts.size() == 2 ? parse_integer(parts[1]) : std::nullopt;
  return since ? std::optional(KnownHead{std::string(parts[0]), WallTime(std::chrono::milliseconds(*since))})
               : std::nullopt;
}

bool was_head_at_comment(const CommandSeen& command, const PullRequest& pull,
                         const std::optional<KnownHead>& known) {
  if (!command.head.empty()) {
    return command.head == pull.head;
  }
  if (known && known->commit == pull.head && known->since <= command.written) {
    return true;
  }
  // These times are in whole seconds, and so leave room for a push just after the comment.
  const bool untouched_since = pull.updated && *pull.updated <= command.written;
  if (known) {
    return untouched_since && equal_ignoring_case(command.user, pull.author);
  }
  // Whoever can push to the repository's own branches can also start a run.
  return untouched_since || !pull.from_fork;
}

}  // namespace proctor
