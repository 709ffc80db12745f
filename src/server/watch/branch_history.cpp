#include "server/watch/branch_history.hpp"

#include <vector>

#include "base/text.hpp"
#include "server/checkout/mirror.hpp"

namespace proctor {

Result<CommitLine> GitBranchHistory::line(const Repository& repository, const std::string& tip) {
  return Mirror(m_config, repository, "", m_abort_fd)
      .top()
      .git({"rev-list", "--first-parent", "--reverse", "--max-count=20000", tip, "--"})
      .map([](const std::string& output) {
        const auto ids = lines(output);
        return CommitLine(std::vector<std::string>(ids.begin(), ids.end()));
      });
}

std::string GitBranchHistory::subject(const Repository& repository, const std::string& commit) {
  const auto output =
      Mirror(m_config, repository, "", m_abort_fd).top().git({"log", "-1", "--format=%s", commit, "--"});
  return output ? std::string(trim(*output)) : "";
}

std::string GitBranchHistory::fork_point(const Repository& repository, const std::string& one,
                                         const std::string& other) {
  return Mirror(m_config, repository, "", m_abort_fd).fork_point(one, other);
}

}  // namespace proctor
