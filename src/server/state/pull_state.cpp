#include "server/state/pull_state.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, PullState& state) {
  fields(visit, state.thread);
  visit("announced_head", state.announced_head);
  visit("announced_ms", state.announced);
  visit("open", state.open);
  visit("head", state.head);
  visit("branch", state.branch);
  visit("checked", state.checked);
  visit("last_order_ms", state.last_command_time);
  visit("last_comment", state.last_comment);
}

void PullState::announce(const std::string& commit, WallTime since) {
  if (!commit.empty() && commit != announced_head && since >= announced) {
    announced_head = commit;
    announced = since;
  }
}

void PullState::update_from(const PullRequest& pull) {
  open = pull.open;
  head = pull.head;
  branch = pull.branch;
}

bool PullState::has_newer_command(const CommandSeen& command) const {
  return command.comment != 0 && last_comment != 0 ? command.comment < last_comment
                                                   : command.written < last_command_time;
}

std::string digest_of(const PullRequest& pull) {
  return sha256(dump(Json::array({pull.head, pull.branch, pull.title, pull.description})));
}

bool was_head_at_comment(const CommandSeen& command, const PullRequest& pull, const PullState& state) {
  if (!command.head.empty()) {
    return command.head == pull.head;
  }
  if (state.announced_head == pull.head && state.announced <= command.written) {
    return true;
  }
  // The forge's times are in whole seconds, so a push may have come just after the comment.
  const bool untouched_since = pull.updated && *pull.updated <= command.written;
  if (!state.announced_head.empty()) {
    return untouched_since && equal_ignoring_case(command.user, pull.author);
  }
  // Anyone who can push to the repository's own branches may also start a run.
  return untouched_since || !pull.from_fork;
}

std::string encode(const PullState& state) {
  return dump(to_json_value(state));
}

std::optional<PullState> decode_pull_state(std::string_view text) {
  return decode_fields<PullState>(text);
}

}  // namespace proctor
