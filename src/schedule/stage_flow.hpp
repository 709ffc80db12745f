#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "evidence/evidence.hpp"
#include "record/ledger.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// Holds each stage back until the stages that it needs have passed. Finishes the tests that need no attempt
// (waived, reused, or without hardware), and gives a stage its verdict when its last test has finished.
class StageFlow {
 public:
  StageFlow(const Plan& plan, const Executor& executor, Evidence& evidence, Ledger& ledger);

  // The tests that have become free to start since the last call.
  std::vector<TestRef> advance();
  void finish_test(TestRef test, TestResult result);
  // Releases nothing more. Stages that were still held back are closed by the next `advance`.
  void stop(const std::string& reason, bool interrupted);

  bool done() const { return m_open_stages == 0; }
  const std::optional<std::string>& stop_reason() const { return m_stop_reason; }
  bool interrupted() const { return m_interrupted; }
  std::optional<size_t> first_failed_stage() const { return m_first_failed; }
  size_t open_tests(size_t stage) const { return m_stages[stage].open_tests; }
  bool is_needed(size_t stage) const { return !m_stages[stage].dependents.empty(); }

 private:
  struct State {
    size_t open_tests = 0;
    size_t open_needs = 0;
    std::vector<size_t> dependents;
    std::string obstacle;  // why it cannot run
    bool lacks_hardware = false;
    bool blocked = false;  // a stage that it needs, directly or not, did not pass
    bool released = false;
  };

  void release(size_t stage, std::vector<TestRef>& startable);
  bool is_prepared(size_t stage);
  void finish_stage(size_t stage);

  const Plan& m_plan;
  Evidence& m_evidence;
  Ledger& m_ledger;
  std::vector<State> m_stages;
  std::deque<size_t> m_due;
  size_t m_open_stages;
  std::optional<std::string> m_stop_reason;
  bool m_interrupted = false;
  std::optional<size_t> m_first_failed;
};

}  // namespace proctor
