#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/time.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

struct LoggedCommit {
  std::string id;
  std::string author;
  WallTime time;  // when it was committed
  std::string subject;
};

// Reads commits from the server's mirrors, and remembers its latest answers. It never fetches. Threads may
// share one object.
class CommitLog {
 public:
  // Returns the commit and then its first parents, at most `count` in all. It is empty if the mirror lacks
  // the commit.
  std::vector<LoggedCommit> newest(const ServerConfig& config, const Repository& repository,
                                   const std::string& commit, size_t count);

 private:
  std::mutex m_mutex;
  std::map<std::tuple<std::string, std::string, size_t>, std::vector<LoggedCommit>> m_answers;
};

}  // namespace proctor
