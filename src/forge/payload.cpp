#include "forge/payload.hpp"

#include <nlohmann/json.hpp>

#include <climits>

#include "base/date.hpp"
#include "base/text.hpp"

namespace proctor {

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
  const std::string source = text_at(json, "/head/repo/full_name");  // empty for a deleted fork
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
          .updated = parse_timestamp(text_at(json, "/updated_at")),
          .merged = parse_timestamp(text_at(json, "/merged_at")),
          .draft = part_at(json, "/draft") == true,
          .source_branch = text_at(json, "/head/ref"),
          .url = text_at(json, "/html_url")};
}

// In a list of comments, only the address of a comment's page shows that it is on a pull request:
// .../pull/12#issuecomment-3.
ForgeComment read_comment(const Payload& json, WallTime now) {
  const std::string page = text_at(json, "/html_url");
  const auto path = split(std::string_view(page).substr(0, page.find('#')), '/');
  const bool on_pull =
      path.size() > 1 && (path[path.size() - 2] == "pull" || path[path.size() - 2] == "pulls");
  const auto written = parse_timestamp(text_at(json, "/created_at"));
  return {.id = parse_integer(text_at(json, "/id")).value_or(0),
          .pull = on_pull ? pull_number(path.back()) : 0,
          .user = text_at(json, "/user/login"),
          .body = text_at(json, "/body"),
          .written = written.value_or(now),
          .edited = parse_timestamp(text_at(json, "/updated_at")) > written};
}

Result<PullRequest> parse_pull(std::string_view body) {
  PullRequest pull = read_pull(parse_payload(body));
  if (pull.branch.empty() || (pull.open && !is_commit_id(pull.head))) {
    return fail(ErrorKind::unavailable, "the forge's answer names no head commit or no target branch");
  }
  return pull;
}

std::string json_field(std::string_view body, std::string_view pointer) {
  return text_at(parse_payload(body), pointer);
}

RepositoryIdentity read_identity(const Payload& json) {
  return {parse_integer(text_at(json, "/id")).value_or(0), text_at(json, "/full_name")};
}

}  // namespace proctor
