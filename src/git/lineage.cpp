#include "git/lineage.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

constexpr Seconds k_lineage_timeout{30};
constexpr const char* k_newest_commits = "--max-count=2000";

std::optional<std::vector<std::string>> git_lines(const std::string& root, std::vector<std::string> words) {
  const auto output = run_git({std::move(words), root}, k_lineage_timeout);
  if (!output) {
    return std::nullopt;
  }
  const auto all = lines(*output);
  return std::vector<std::string>(all.begin(), all.end());
}

// Returns the full name, such as "refs/heads/main".
std::optional<std::string> default_branch(const std::string& root) {
  constexpr std::array k_candidates{"refs/remotes/origin/HEAD",   "refs/remotes/origin/main",
                                    "refs/remotes/origin/master", "refs/heads/main",
                                    "refs/heads/master",          "refs/heads/trunk"};
  std::vector<std::string> words{"for-each-ref", "--format=%(refname) %(symref)"};
  words.insert(words.end(), k_candidates.begin(), k_candidates.end());
  const auto refs = git_lines(root, words).value_or(std::vector<std::string>{});
  for (const std::string_view candidate : k_candidates) {
    for (const std::string& ref : refs) {
      if (const auto names = split(ref, ' '); names.size() == 2 && names[0] == candidate) {
        return std::string(names[1].empty() ? names[0] : names[1]);
      }
    }
  }
  return std::nullopt;
}

std::string short_name(const std::string& ref) {
  for (const std::string_view prefix : {"refs/heads/", "refs/remotes/"}) {
    if (ref.starts_with(prefix)) {
      return ref.substr(prefix.size());
    }
  }
  return ref;
}

}  // namespace

std::string current_branch(const std::string& root) {
  const auto ref = git_lines(root, {"symbolic-ref", "--quiet", "HEAD"});
  return ref && !ref->empty() ? short_name(ref->front()) : "";
}

TargetBranch find_target_branch(const std::string& root, const std::optional<std::string>& base) {
  const auto ref = base ? base : default_branch(root);
  const auto all =
      ref ? git_lines(root, {"rev-list", k_newest_commits, "--end-of-options", *ref, "--"}) : std::nullopt;
  const auto ahead = all && !all->empty()
                         ? git_lines(root, {"rev-list", k_newest_commits, all->front(), "^HEAD", "--"})
                         : std::nullopt;
  if (!ahead) {
    return {};
  }
  const std::unordered_set<std::string> lacking(ahead->begin(), ahead->end());
  TargetBranch target{.name = short_name(*ref), .fork_age = all->size()};
  for (size_t age = 0; age < all->size(); ++age) {
    const bool in_change = !lacking.contains((*all)[age]);
    target.commits[(*all)[age]] = {age, in_change};
    target.fork_age = in_change ? std::min(target.fork_age, age) : target.fork_age;
  }
  return target;
}

}  // namespace proctor
