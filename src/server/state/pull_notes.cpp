#include "server/state/pull_notes.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

// These keys are in operators' stores: add to them, never rename.
void fields(const auto& visit, PullNotes& notes) {
  fields(visit, notes.thread);
  visit("announced_head", notes.announced_head);
  visit("announced_ms", notes.announced);
  visit("open", notes.open);
  visit("head", notes.head);
  visit("branch", notes.branch);
  visit("checked", notes.checked);
  visit("last_order_ms", notes.last_order);
  visit("last_comment", notes.last_comment);
}

void PullNotes::announce(const std::string& commit, WallTime since) {
  if (!commit.empty() && commit != announced_head && since >= announced) {
    announced_head = commit;
    announced = since;
  }
}

void PullNotes::look_at(const PullRequest& pull) {
  open = pull.open;
  head = pull.head;
  branch = pull.branch;
}

bool PullNotes::overtakes(const CommandSeen& command) const {
  return command.comment != 0 && last_comment != 0 ? command.comment < last_comment
                                                   : command.written < last_order;
}

std::string digest_of(const PullRequest& pull) {
  return sha256(dump(Json::array({pull.head, pull.branch, pull.title, pull.description})));
}

bool was_head_at_comment(const CommandSeen& command, const PullRequest& pull, const PullNotes& notes) {
  if (!command.head.empty()) {
    return command.head == pull.head;
  }
  if (notes.announced_head == pull.head && notes.announced <= command.written) {
    return true;
  }
  // These times are in whole seconds, and so leave room for a push just after the comment.
  const bool untouched_since = pull.updated && *pull.updated <= command.written;
  if (!notes.announced_head.empty()) {
    return untouched_since && equal_ignoring_case(command.user, pull.author);
  }
  // Whoever can push to the repository's own branches can also start a run.
  return untouched_since || !pull.from_fork;
}

std::string encode(const PullNotes& notes) {
  return dump(to_json_value(notes));
}

std::optional<PullNotes> decode_pull_notes(std::string_view text) {
  return decode_fields<PullNotes>(text);
}

}  // namespace proctor
