#include "forge/json.hpp"

#include <climits>

#include "base/date.hpp"
#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Unlike the ordered kind, it finds a key quickly among very many.
using Payload = nlohmann::json;

Payload parse_payload(std::string_view body) {
  return Payload::parse(body, nullptr, false);
}

const Payload& part_at(const Payload& json, std::string_view pointer) {
  static const Payload k_nothing;
  const Payload* part = &json;
  for (const std::string_view key : split(pointer.substr(1), '/')) {
    const auto found = part->find(std::string(key));
    if (found == part->end()) {
      return k_nothing;
    }
    part = &*found;
  }
  return *part;
}

std::string text_at(const Payload& json, std::string_view pointer) {
  const Payload& part = part_at(json, pointer);
  return part.is_string() ? part.get<std::string>() : part.is_number_integer() ? part.dump() : "";
}

int pull_number(std::string_view text) {
  const long long number = parse_integer(text).value_or(0);
  return number > 0 && number <= INT_MAX ? static_cast<int>(number) : 0;
}

PullRequest read_pull(const Payload& json) {
  const std::string source = text_at(json, "/head/repo/full_name");  // none once a fork is deleted
  return {.number = pull_number(text_at(json, "/number")),
          .open = text_at(json, "/state") == "open",
          .head = text_at(json, "/head/sha"),
          .branch = text_at(json, "/base/ref"),
          // Gitea lets anyone push a pull request straight to a ref of this kind.
          .from_fork = source.empty() || source != text_at(json, "/base/repo/full_name") ||
                       text_at(json, "/head/ref").starts_with("refs/pull/"),
          .author = text_at(json, "/user/login"),
          .title = text_at(json, "/title"),
          .description = text_at(json, "/body"),
          .updated = parse_timestamp(text_at(json, "/updated_at"))};
}

// A listed comment shows only by its page's address that it is on a pull request: .../pull/12#issuecomment-3.
ForgeComment read_comment(const Payload& json) {
  const std::string page = text_at(json, "/html_url");
  const auto path = split(std::string_view(page).substr(0, page.find('#')), '/');
  const bool on_pull =
      path.size() > 1 && (path[path.size() - 2] == "pull" || path[path.size() - 2] == "pulls");
  const auto written = parse_timestamp(text_at(json, "/created_at"));
  return {.id = parse_integer(text_at(json, "/id")).value_or(0),
          .pull = on_pull ? pull_number(path.back()) : 0,
          .user = text_at(json, "/user/login"),
          .body = text_at(json, "/body"),
          .written = written.value_or(wall_now()),
          .edited = parse_timestamp(text_at(json, "/updated_at")) > written};
}

// Gitea's has other keys than GitHub's, and neither an id nor a time.
ForgeComment read_review(const Payload& json, std::string_view body) {
  const std::string id = text_at(json, "/review/id");
  return {.pull = pull_number(text_at(json, "/pull_request/number")),
          .user = text_at(json, id.empty() ? "/sender/login" : "/review/user/login"),
          .body = text_at(json, id.empty() ? "/review/content" : "/review/body"),
          .written = parse_timestamp(text_at(json, "/review/submitted_at"))
                         .value_or(std::chrono::floor<std::chrono::seconds>(wall_now())),
          .review = id.empty() ? sha256(body) : id};
}

template <typename Item>
Result<std::vector<Item>> read_array(std::string_view body, Item (*read)(const Payload&)) {
  const Payload json = parse_payload(body);
  if (!json.is_array()) {
    return fail("the forge's answer is not a JSON list; check forge.api_url");
  }
  std::vector<Item> items;
  std::ranges::transform(json, std::back_inserter(items), read);
  return items;
}

}  // namespace

Result<std::vector<ForgeEvent>> parse_delivery(std::string_view kind, std::string_view body) {
  const Payload json = parse_payload(body);
  if (!json.is_object()) {
    return fail("the body is not a JSON object; set the webhook's content type to application/json");
  }
  const std::string repository = text_at(json, "/repository/full_name");
  const std::string action = text_at(json, "/action");
  std::vector<ForgeEvent> events;
  if (kind == "issue_comment" && action == "created") {
    ForgeComment comment = read_comment(part_at(json, "/comment"));
    const bool on_pull =
        part_at(json, "/issue/pull_request").is_object() || part_at(json, "/is_pull") == true;
    comment.pull = on_pull && comment.id > 0 ? pull_number(text_at(json, "/issue/number")) : 0;
    comment.edited = false;
    events = commands_in(repository, comment, text_at(json, "/pull_request/head/sha"));
  } else if (kind == "pull_request_review" ? action == "submitted"
                                           : kind.starts_with("pull_request_") && action == "reviewed") {
    const std::string reviewed = text_at(json, "/review/commit_id");
    events = commands_in(repository, read_review(json, body),
                         reviewed.empty() ? text_at(json, "/pull_request/head/sha") : reviewed);
  } else if (kind == "pull_request" && (action == "opened" || action == "reopened" || action == "closed" ||
                                        action == "edited" || action.starts_with("synchronize"))) {
    const PullRequest pull = read_pull(part_at(json, "/pull_request"));
    if (const int number = std::max(pull.number, pull_number(text_at(json, "/number"))); number > 0) {
      events.emplace_back(PullChanged{{repository, number}, pull.head, pull.updated.value_or(wall_now())});
    }
  } else if (kind == "push") {
    const std::string branch = text_at(json, "/repository/default_branch");
    const std::string commit = text_at(json, "/after");  // all zeros when a branch is deleted
    if (text_at(json, "/ref") == "refs/heads/" + branch && is_commit_id(commit) &&
        commit.find_first_not_of('0') != std::string::npos) {
      events.emplace_back(BranchPushed{{repository}, branch, commit, text_at(json, "/sender/login")});
    }
  }
  return events;
}

Result<PullRequest> parse_pull(std::string_view body) {
  PullRequest pull = read_pull(parse_payload(body));
  if (pull.branch.empty() || (pull.open && !is_commit_id(pull.head))) {
    return fail("the forge's answer names no head commit or no target branch");
  }
  return pull;
}

Result<std::vector<PullRequest>> parse_pulls(std::string_view body) {
  return read_array(body, read_pull);
}

Result<std::vector<ForgeComment>> parse_comments(std::string_view body) {
  return read_array(body, read_comment);
}

std::string json_field(std::string_view body, const char* pointer) {
  return text_at(parse_payload(body), pointer);
}

}  // namespace proctor
