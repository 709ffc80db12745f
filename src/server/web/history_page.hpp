#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/watch/commit_line.hpp"
#include "server/web/branch_waivers.hpp"

namespace proctor {

// Threads may share one object.
class HistoryPage {
 public:
  WebResponse answer(const std::shared_ptr<BranchWaivers>& waivers, const PageContext& context,
                     const PageRequest& request);

 private:
  // Returns the newest commits up to the branch's tip, or else as far as the mirror has fetched the branch.
  std::shared_ptr<const CommitLine> line_of(const PageContext& context, const Repository& repository,
                                            const std::string& branch);

  std::mutex m_mutex;
  std::map<std::string, std::shared_ptr<const CommitLine>> m_lines;  // by their tips
};

// Leads to the log of a test or a case in one stage of a run. For a reused result, it leads on to the run
// that has the pass.
WebResponse log_of_test(const PageContext& context, const PageRequest& request);

}  // namespace proctor
