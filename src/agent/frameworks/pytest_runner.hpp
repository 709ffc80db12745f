#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/frameworks/pytest_process.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {

// Runs pytest entries, one after another in one process for as long as that is safe. An entry that has
// trouble being collected among others gets a process of its own, so that it fails or passes as it would
// alone.
class PytestRunner {
 public:
  explicit PytestRunner(Supervisor& supervisor) : m_supervisor(supervisor), m_process(supervisor) {}

  Attempt run(const TestRequest& job);
  // Whether a process waits for the job that was announced.
  bool alive() const { return m_process.alive(); }
  std::optional<TestRequest> announced_job() const { return alive() ? m_announced_job : std::nullopt; }
  void kill() { m_process.kill(); }

 private:
  // An entry's cases.
  struct Work {
    std::vector<std::string> to_run;
    std::vector<CaseResult> known;  // without running: waived, missing or not collected
    std::string trouble_text;
    bool needs_own_process = false;
    bool loaded = true;
  };

  std::optional<PytestProcess::Ending> open_alone(const TestRequest& job, const PytestEntry& entry);
  bool open_shared(const TestRequest& job, const PytestEntry& entry);
  void add_target(const TestRequest& job, const std::string& target, std::vector<std::string>& cases,
                  Work& work) const;
  Work work_of(const TestRequest& job, const PytestEntry& entry);
  std::string first_case_of_next_job();
  void run_cases(const TestRequest& job, const PytestEntry& entry, const Work& work, Attempt& attempt);

  Supervisor& m_supervisor;
  PytestProcess m_process;
  bool m_shared = false;        // the process may take further entries
  bool m_among_others = false;  // and has collected more than one entry's files
  std::optional<TestRequest> m_announced_job;
  std::optional<Work> m_announced;
  std::set<std::string> m_deadly;  // paths whose collection has ended a shared process
};

}  // namespace proctor
