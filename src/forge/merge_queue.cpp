#include "forge/merge_queue.hpp"

#include "base/text.hpp"

namespace proctor {

// Only the name of the queue's branch tells the pull request: gh-readonly-queue/main/pr-12-COMMIT.
std::optional<MergeGroupChanged> read_merge_group(const Payload& json, const std::string& repository) {
  constexpr std::string_view k_heads = "refs/heads/";
  const std::string action = text_at(json, "/action");
  const std::string commit = text_at(json, "/merge_group/head_sha");
  const std::string ref = text_at(json, "/merge_group/head_ref");
  const std::string target = text_at(json, "/merge_group/base_ref");
  if ((action != "checks_requested" && action != "destroyed") || !is_commit_id(commit) ||
      !ref.starts_with(k_heads) || !target.starts_with(k_heads)) {
    return std::nullopt;
  }
  const auto name = split(split(ref, '/').back(), '-');
  return MergeGroupChanged{.thread = {repository},
                           .destroyed = action == "destroyed",
                           .commit = commit,
                           .ref = ref,
                           .parent = text_at(json, "/merge_group/base_sha"),
                           .branch = target.substr(k_heads.size()),
                           .pull = name.size() > 1 && name[0] == "pr" ? pull_number(name[1]) : 0,
                           .user = text_at(json, "/sender/login")};
}

std::optional<MergeGroupChanged> read_queue_ref(const Payload& json, const std::string& repository) {
  const std::string prefix = "refs/" + std::string(k_queue_refs);
  const std::string ref = text_at(json, "/ref");
  const std::string commit = text_at(json, "/object/sha");
  const size_t last_slash = ref.rfind('/');
  if (!ref.starts_with(prefix) || last_slash <= prefix.size() || !is_commit_id(commit)) {
    return std::nullopt;
  }
  const auto name = split(std::string_view(ref).substr(last_slash + 1), '-');
  if (name.size() != 3 || name[0] != "pr" || pull_number(name[1]) == 0 || !is_commit_id(name[2])) {
    return std::nullopt;
  }
  return MergeGroupChanged{.thread = {repository},
                           .commit = commit,
                           .ref = ref,
                           .parent = std::string(name[2]),
                           .branch = ref.substr(prefix.size(), last_slash - prefix.size()),
                           .pull = pull_number(name[1]),
                           .user = "the merge queue",
                           .listed = true};
}

}  // namespace proctor
