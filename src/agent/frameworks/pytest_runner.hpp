#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/framework.hpp"
#include "agent/frameworks/pytest_collection.hpp"

namespace proctor {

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
  using Parts = std::vector<std::vector<std::string>>;

  // Starts a process for this entry only. Returns nothing if that succeeds.
  std::optional<PytestProcess::Ending> open_alone(const TestRequest& request, const PytestEntry& entry);
  // Tries to start a process that also collects the request's companions.
  bool open_shared(const TestRequest& request, const PytestEntry& entry);
  EntryCases cases_of(const TestRequest& request, const PytestEntry& entry) const;
  // Empty unless the request has `resources`.
  std::vector<CaseTraits> traits_of(const TestRequest& request, const EntryCases& cases) const;
  bool has_several_parts(const TestRequest& request, const EntryCases& cases) const;
  bool must_list_parts(const TestRequest& request, const EntryCases& cases) const;

  // Asks the controller for the next entry or part. If the result names no case and does not ask pytest to
  // stay, this process ends, and the controller gives the next unit to a new one. `parts` tells the
  // controller what this worker has just listed.
  PytestProcess::Successor ask_for_successor(const TestRequest& request, const Parts& parts = {},
                                             const std::vector<GpuDemand>& demands = {});

  AttemptReport run_entry(const TestRequest& request);
  AttemptReport run_collected(const TestRequest& request, const PytestEntry& entry, EntryCases cases);
  // Calls `await`, and adds to a failure what the case printed meanwhile.
  CaseReport with_output(const std::function<CaseReport()>& await);
  // `next` is the entry's following case, if it has one.
  void start_case(const TestRequest& request, const PytestEntry& entry, const std::string& id,
                  const std::string& next);
  // The first case of the request's follower, or an empty text if that cannot be known yet.
  std::string foresee_next_case(const TestRequest& request) const;
  void start_announced_case();
  // `deadline` is the entry's. It moves by the time of a case that has a limit of its own.
  CaseReport run_case(const TestRequest& request, const PytestEntry& entry, const std::string& id,
                      const std::string& next, Seconds& deadline);
  void run_cases(const TestRequest& request, const PytestEntry& entry, const EntryCases& cases,
                 std::vector<CaseReport>& reports);
  void run_on_xdist_workers(const TestRequest& request, const PytestEntry& entry,
                            const std::vector<std::string>& ids, std::vector<CaseReport>& reports);
  AttemptReport pass_over(const TestRequest& request, EntryCases cases);
  AttemptReport list_parts(const TestRequest& request, const PytestEntry& entry, const EntryCases& cases);
  AttemptReport close_session(const TestRequest& request, const PytestEntry& entry);

  Supervisor& m_supervisor;
  PytestProcess m_process;
  bool m_shared = false;        // the process may take further entries
  bool m_among_others = false;  // the process has also collected the files of other entries
  std::optional<TestRequest> m_announced_request;
  std::optional<EntryCases> m_announced;
  std::set<std::string> m_fatal_paths;  // collecting one of these has ended a shared process
};

}  // namespace proctor
