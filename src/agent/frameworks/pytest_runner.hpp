#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/case_filter.hpp"
#include "agent/framework.hpp"
#include "agent/frameworks/pytest_process.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {

// Removes each path that lies inside another one. If pytest is given both, some versions drop tests of the
// outer path.
std::vector<std::string> outermost_paths(const std::set<std::string>& paths);

// Runs pytest entries one after another in one process, for as long as that is safe. If an entry cannot be
// collected together with others, it gets a process of its own, so that it fails or passes as it would alone.
class PytestRunner final : public EntryRunner {
 public:
  explicit PytestRunner(Supervisor& supervisor) : m_supervisor(supervisor), m_process(supervisor) {}

  AttemptReport run(const TestRequest& request) override;
  std::optional<TestRequest> announced_request() const override {
    return m_process.alive() ? m_announced_request : std::nullopt;
  }
  void kill_process() override;

 private:
  // What the running process has collected for one entry.
  struct Collection {
    ChosenCases cases;
    std::vector<std::string> collected;  // every case of the requested shard and part
    std::vector<std::string> ids;        // the same, and what could not be collected
    std::string error_text;              // pytest's reports on the files that it could not collect
    bool needs_own_process = false;
  };

  // Starts a process for this entry only. Returns nothing if that succeeds.
  std::optional<PytestProcess::Ending> open_alone(const TestRequest& request, const PytestEntry& entry);
  // Tries to start a process that also collects the request's companions.
  bool open_shared(const TestRequest& request, const PytestEntry& entry);
  void add_target(const TestRequest& request, const std::string& target, std::vector<CaseReport>& uncollected,
                  Collection& collection) const;
  Collection collection_of(const TestRequest& request, const PytestEntry& entry) const;
  // Asks the controller for the next entry or part, and returns its first case. An empty result ends this
  // process, and the controller then gives the entry to a new one.
  std::string first_case_of_next_unit(const TestRequest& request);
  CaseReport run_case(const TestRequest& request, const std::string& id, const std::string& next,
                      Seconds deadline);
  void run_cases(const TestRequest& request, const PytestEntry& entry, const Collection& collection,
                 std::vector<CaseReport>& reports);
  // Ends the process, and reports the parts that the entry's cases form.
  AttemptReport list_parts(const TestRequest& request, const PytestEntry& entry,
                           const Collection& collection);

  Supervisor& m_supervisor;
  PytestProcess m_process;
  bool m_shared = false;        // the process may take further entries
  bool m_among_others = false;  // the process has also collected the files of other entries
  std::optional<TestRequest> m_announced_request;
  std::optional<Collection> m_announced;
  std::set<std::string> m_fatal_paths;  // collecting one of these has ended a shared process
};

}  // namespace proctor
