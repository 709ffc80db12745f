#include "server/state/inbox_event.hpp"

#include "base/json.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, CommandSeen& command) {
  fields(visit, command.thread);
  visit("id", command.id);
  visit("user", command.user);
  visit("line", command.line);
  visit("written_ms", command.written);
  visit("head", command.head);
  visit("too_many", command.too_many);
  visit("edited", command.edited);
  visit("comment", command.comment);
  visit("automatic", command.automatic);
}

void fields(const auto& visit, PullChanged& change) {
  fields(visit, change.thread);
  visit("head", change.head);
  visit("updated_ms", change.updated);
  visit("pusher", change.pusher);
}

void fields(const auto& visit, BranchPushed& push) {
  fields(visit, push.thread);
  visit("branch", push.branch);
  visit("commit", push.commit);
  visit("user", push.user);
  visit("is_default", push.is_default);
}

void fields(const auto& visit, MergeGroupChanged& group) {
  fields(visit, group.thread);
  visit("destroyed", group.destroyed);
  visit("commit", group.commit);
  visit("ref", group.ref);
  visit("parent", group.parent);
  visit("branch", group.branch);
  visit("last_pull", group.pull);
  visit("user", group.user);
  visit("listed", group.listed);
}

std::string encode(const ForgeEvent& event) {
  return encode_variant(event);
}

std::optional<ForgeEvent> decode_forge_event(std::string_view text) {
  return decode_variant<ForgeEvent>(text);
}

}  // namespace proctor
