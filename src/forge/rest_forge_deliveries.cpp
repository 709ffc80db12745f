// The part of RestForge that turns a webhook's delivery into events.

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "forge/merge_queue.hpp"
#include "forge/rest_forge.hpp"

namespace proctor {
namespace {

std::optional<PullChanged> read_pull_change(const Payload& json, const std::string& repository,
                                            WallTime now) {
  const std::string action = text_at(json, "/action");
  const bool is_push = action == "opened" || action.starts_with("synchronize");
  const PullRequest pull = read_pull(part_at(json, "/pull_request"));
  const int number = std::max(pull.number, pull_number(text_at(json, "/number")));
  if (number == 0 || !(is_push || action == "reopened" || action == "closed" || action == "edited" ||
                       action == "ready_for_review")) {
    return std::nullopt;
  }
  return PullChanged{{repository, number},
                     pull.head,
                     pull.updated.value_or(now),
                     is_push ? text_at(json, "/sender/login") : ""};
}

// A deletion is a push of a commit that is all zeros. Gitea tells of it in the event `delete` too.
std::optional<BranchPushed> read_push(const Payload& json, const std::string& kind,
                                      const std::string& repository) {
  constexpr std::string_view k_prefix = "refs/heads/";
  const std::string ref = text_at(json, "/ref");
  const std::string commit = text_at(json, "/after");
  const bool is_branch = kind == "push" ? ref.starts_with(k_prefix) && is_commit_id(commit)
                                        : kind == "delete" && text_at(json, "/ref_type") == "branch";
  if (!is_branch) {
    return std::nullopt;
  }
  const std::string branch = ref.substr(ref.starts_with(k_prefix) ? k_prefix.size() : 0);
  const BranchPushed push{{repository},
                          branch,
                          commit.find_first_not_of('0') == std::string::npos ? "" : commit,
                          text_at(json, "/sender/login"),
                          branch == text_at(json, "/repository/default_branch")};
  return push.is_default && push.is_deletion() ? std::nullopt : std::optional(push);
}

}  // namespace

Result<std::vector<ForgeEvent>> RestForge::parse_delivery(const ForgeDelivery& delivery) const {
  const Payload json = parse_payload(delivery.body);
  if (!json.is_object()) {
    return fail(ErrorKind::invalid_input,
                "the body is not a JSON object; set the webhook's content type to application/json");
  }
  const std::string repository = m_pins.resolve(read_identity(part_at(json, "/repository")));
  const std::string kind = event_name(delivery);
  const WallTime now = m_clock.wall_time();
  const std::string action = text_at(json, "/action");
  std::vector<ForgeEvent> events;
  if (kind == "issue_comment" && action == "created") {
    ForgeComment comment = read_comment(part_at(json, "/comment"), now);
    const bool on_pull =
        part_at(json, "/issue/pull_request").is_object() || part_at(json, "/is_pull") == true;
    comment.pull = on_pull && comment.id > 0 ? pull_number(text_at(json, "/issue/number")) : 0;
    comment.edited = false;
    events = commands_in(repository, comment, text_at(json, "/pull_request/head/sha"));
  } else if (const auto review = read_review(delivery, json, now)) {
    const std::string reviewed = text_at(json, "/review/commit_id");
    // Gitea may name no reviewed commit. The delivery's head is no substitute, since it may be a later one.
    events = commands_in(repository, *review, reviewed.empty() ? text_at(json, "/commit_id") : reviewed);
  } else if (const auto change =
                 kind == "pull_request" ? read_pull_change(json, repository, now) : std::nullopt) {
    events.emplace_back(*change);
  } else if (const auto group = kind == "merge_group" ? read_merge_group(json, repository) : std::nullopt) {
    events.emplace_back(*group);
  } else if (const auto push = read_push(json, kind, repository)) {
    events.emplace_back(*push);
  }
  return events;
}

}  // namespace proctor
