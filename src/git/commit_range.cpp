#include "git/commit_range.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

constexpr Seconds k_history_timeout{120};

Result<std::vector<DescribedCommit>> describe_commits(const std::string& root, const std::string& revisions,
                                                      const std::string& limit) {
  const Command list{
      {"rev-list", "--first-parent", "--reverse", limit, "--format=%H%x00%P%x00%an%x00%s", revisions, "--"},
      root};
  return run_git(list, k_history_timeout).map([](const std::string& output) {
    std::vector<DescribedCommit> commits;
    for (const std::string_view line : lines(output)) {
      if (const auto parts = split(line, '\0'); parts.size() == 4) {
        commits.push_back(
            {std::string(parts[0]), std::string(parts[2]), std::string(parts[3]), contains(parts[1], " ")});
      }
    }
    return commits;
  });
}

}  // namespace

Result<std::string> resolve_commit(const std::string& root, const std::string& reference) {
  const auto id =
      run_git({{"rev-parse", "--verify", "--quiet", "--end-of-options", reference + "^{commit}"}, root},
              k_history_timeout);
  if (id && !id->starts_with('^')) {
    return std::string(trim(*id));
  }
  if (!id && !id.error().message.empty()) {
    return fail(id.error());
  }
  return fail(ErrorKind::not_found,
              fmt::format("git knows no commit '{}'{}", reference,
                          is_shallow(root) ? "; this clone is shallow, so try 'git fetch --unshallow'" : ""));
}

Result<std::vector<DescribedCommit>> first_parent_range(const std::string& root, const std::string& oldest,
                                                        const std::string& newest) {
  const auto fork = run_git({{"merge-base", oldest, newest}, root}, k_history_timeout);
  if (!fork || trim(*fork) != oldest) {
    return fail(ErrorKind::invalid_input,
                fmt::format("{:.7} is not an ancestor of {:.7}; {}", oldest, newest,
                            !fork                   ? "git finds no commit that both contain"
                            : trim(*fork) == newest ? "it is the newer of the two"
                                                    : fmt::format("they fork at {:.7}", *fork)));
  }
  auto commits = describe_commits(root, oldest + ".." + newest, "--max-count=-1");
  if (!commits) {
    return commits;
  }
  const auto start =
      describe_commits(root, commits->empty() ? oldest : commits->front().id + "^", "--max-count=1");
  if (!start) {
    return fail(ErrorKind::invalid_input,
                fmt::format("{:.7} contains none of the first parents of {:.7}", oldest, newest));
  }
  commits->insert(commits->begin(), start->begin(), start->end());
  return commits;
}

}  // namespace proctor
