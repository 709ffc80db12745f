#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "record/events.hpp"

namespace proctor {

// The number of tests with each outcome, from the least severe to the most.
using Tally = std::map<Outcome, size_t, BySeverity>;

struct TestRecord {
  std::string id;
  bool finished = false;
  TestResult result;  // not_run until it has finished
  std::vector<Attempt> attempts;
  std::vector<AttemptStarted> running;
  std::vector<std::vector<std::string>> parts;      // the cases of each part, if the entry was split
  std::shared_ptr<const FailureAnalysis> analysis;  // of a failure, once the run has come to its end

  Seconds duration() const;
  // Part 0 is the whole entry.
  std::vector<Attempt> attempts_at(size_t part) const;
  // The attempt that a report should show: the last that failed, else the last.
  const Attempt* representative_attempt() const;
  // Over all attempts, each case once.
  std::vector<CaseResult> cases(bool repeated) const;
};

struct StageRecord {
  StageHeader header;
  bool finished = false;
  Verdict verdict = Verdict::not_run;
  std::string reason;
  bool lacks_hardware = false;
  std::vector<TestRecord> tests;

  Tally tally() const;
};

// A run as far as its events have come.
struct RunRecord {
  RunHeader header;
  std::vector<StageRecord> stages;
  std::vector<std::string> notices;
  std::string target;  // the branch that the analysis compared with
  std::vector<ErrorGroup> error_groups;
  RunFinished end{.verdict = Verdict::running};

  // False, changing nothing, for an event that names no test or stage of this run.
  bool apply(const Event& event);

  const TestRecord& test(TestRef ref) const { return stages[ref.stage].tests[ref.test]; }
  bool full() const { return header.partial_flags.empty(); }
  // Whether its results speak for its commit.
  bool is_clean() const { return !header.commit.empty() && !header.dirty && !end.sources_changed; }
  // The device that the test really had, where that is known; else its stage's type.
  std::string gpu_of(const StageRecord& stage, const TestRecord& test) const;
  Tally tally() const;
};

// Receives each event, together with the record that already includes it.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_event(const Event& event, const RunRecord& record) = 0;
  // In place of the events that a resumed run has behind it.
  virtual void on_resume(const RunRecord& /*record*/) {}
  // Several times a second while the run goes on.
  virtual void on_tick(const RunRecord& /*record*/) {}
};

}  // namespace proctor
