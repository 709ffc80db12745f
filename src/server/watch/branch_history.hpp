#pragma once

#include <string>

#include "base/result.hpp"
#include "server/state/server_config.hpp"
#include "server/watch/commit_line.hpp"

namespace proctor {

// What the watch needs to know about commits that have been fetched.
class BranchHistory {
 public:
  virtual ~BranchHistory() = default;

  // Returns the newest commits that lead to `tip`.
  virtual Result<CommitLine> line(const Repository& repository, const std::string& tip) = 0;
  // These two return an empty text if git fails.
  virtual std::string subject(const Repository& repository, const std::string& commit) = 0;
  virtual std::string fork_point(const Repository& repository, const std::string& one,
                                 const std::string& other) = 0;
};

// Answers from the server's mirrors.
class GitBranchHistory final : public BranchHistory {
 public:
  // Git is killed once `abort_fd` is readable.
  GitBranchHistory(const ServerConfig& config, int abort_fd) : m_config(config), m_abort_fd(abort_fd) {}

  Result<CommitLine> line(const Repository& repository, const std::string& tip) override;
  std::string subject(const Repository& repository, const std::string& commit) override;
  std::string fork_point(const Repository& repository, const std::string& one,
                         const std::string& other) override;

 private:
  const ServerConfig& m_config;
  int m_abort_fd;
};

}  // namespace proctor
