#include "server/state/pull_state.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

void fields(const auto& visit, LastPush& push) {
  visit("head", push.head);
  visit("user", push.user);
  visit("run_against", push.run_against);
  visit("commands", push.commands);
}

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, PullState& state) {
  fields(visit, state.thread);
  visit("announced_head", state.announced_head);
  visit("announced_ms", state.announced);
  visit("open", state.open);
  visit("head", state.head);
  visit("branch", state.branch);
  visit("author", state.author);
  visit("title", state.title);
  visit("merged_ms", state.merged);
  visit("checked", state.checked);
  visit("last_order_ms", state.last_command_time);
  visit("last_comment", state.last_comment);
  visit("push", state.push);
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
  author = pull.author;
  title = pull.title;
  merged = pull.merged;
}

bool PullState::has_newer_command(const CommandSeen& command) const {
  return command.comment != 0 && last_comment != 0 ? command.comment < last_comment
                                                   : command.written < last_command_time;
}

std::string digest_of(const PullRequest& pull) {
  return sha256(dump(Json::array({pull.head, pull.branch, pull.title, pull.description}))) +
         (pull.draft ? " draft" : "");
}

HeadOrder head_order(const CommandSeen& command, const PullRequest& pull, const PullState& state) {
  if (!command.head.empty() && command.head != pull.head) {
    return HeadOrder::unknown;
  }
  // A review names the commit that it is about, and its time may not be the forge's. The head that comes with
  // a comment proves nothing, because the forge reads it after it has stored the comment.
  const bool is_review = command.comment == 0;
  const bool is_announced = state.announced_head == pull.head;
  // The forge's times are in whole seconds, so two events in one second have no known order.
  const WallTime second = std::chrono::floor<std::chrono::seconds>(command.written);
  const bool was_earlier = (is_announced && state.announced < second) ||
                           (state.announced_head.empty() && pull.updated && *pull.updated < second);
  if (is_review ? !command.head.empty() : was_earlier) {
    return HeadOrder::head_first;
  }
  const bool untouched_since = pull.updated && *pull.updated <= command.written;
  const bool likely = !command.head.empty() || state.announced_head.empty() ||
                      (is_announced && state.announced <= command.written) ||
                      (untouched_since && equal_ignoring_case(command.user, pull.author));
  return likely ? HeadOrder::likely_head_first : HeadOrder::unknown;
}

std::string encode(const PullState& state) {
  return dump(to_json_value(state));
}

std::optional<PullState> decode_pull_state(std::string_view text) {
  return decode_fields<PullState>(text);
}

}  // namespace proctor
