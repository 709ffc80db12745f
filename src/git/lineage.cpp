#include "git/lineage.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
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

using Parents = std::unordered_map<std::string, std::vector<std::string>>;

// Each line has a commit and then its parents.
Parents parents_in(const std::vector<std::string>& listed) {
  Parents parents;
  for (const std::string& line : listed) {
    const auto ids = split(line, ' ');
    parents[std::string(ids.front())] = {ids.begin() + 1, ids.end()};
  }
  return parents;
}

// Git lists commits by their dates, which anyone can set, and its --topo-order reads the whole history. Here
// a commit comes after all its children, and what a merge brings in comes directly after the merge.
TargetBranch order_commits(const std::string& tip, const Parents& parents,
                           std::unordered_set<std::string> lacking) {
  std::unordered_map<std::string, size_t> children_left;
  for (const auto& [commit, own] : parents) {
    std::ranges::for_each(own, [&](const std::string& parent) { ++children_left[parent]; });
  }
  TargetBranch target{.fork_age = parents.size()};
  std::string before_fork;
  for (std::vector<std::string> ready{tip}; !ready.empty();) {
    const std::string commit = std::move(ready.back());
    ready.pop_back();
    const TargetBranch::Commit place{target.commits.size(), !lacking.contains(commit)};
    target.commits[commit] = place;
    const std::vector<std::string>& own = parents.at(commit);
    if (commit == before_fork) {
      target.merged = place.age - target.fork_age - 1;
    } else if (place.in_change && place.age < target.fork_age) {
      target.fork_age = place.age;
      before_fork = own.size() > 1 ? own.front() : "";
    }
    for (const std::string& parent : own) {
      // Wrong dates can make git stop before it has seen that HEAD contains a commit.
      if (place.in_change) {
        lacking.erase(parent);
      }
      if (--children_left[parent] == 0 && parents.contains(parent)) {
        ready.push_back(parent);
      }
    }
  }
  return target;
}

}  // namespace

std::string current_branch(const std::string& root) {
  const auto ref = git_lines(root, {"symbolic-ref", "--quiet", "HEAD"});
  return ref && !ref->empty() ? short_name(ref->front()) : "";
}

TargetBranch find_target_branch(const std::string& root, const std::optional<std::string>& base) {
  const auto ref = base ? base : default_branch(root);
  const auto listed =
      ref ? git_lines(root, {"rev-list", "--parents", k_newest_commits, "--end-of-options", *ref, "--"})
          : std::nullopt;
  if (!listed || listed->empty()) {
    return {};
  }
  const std::string tip = listed->front().substr(0, listed->front().find(' '));
  const auto ahead = git_lines(root, {"rev-list", k_newest_commits, tip, "^HEAD", "--"});
  if (!ahead) {
    return {};
  }
  TargetBranch target = order_commits(tip, parents_in(*listed), {ahead->begin(), ahead->end()});
  target.name = short_name(*ref);
  return target;
}

}  // namespace proctor
