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
  TestResult result;               // not_run until it has finished
  std::vector<Attempt> attempts;   // those that count
  std::vector<Attempt> set_aside;  // those that say nothing about the test
  std::vector<AttemptStarted> running;
  std::vector<std::vector<std::string>> parts;  // the cases of each part, if the entry was split
  PartRules rules;
  std::shared_ptr<const FailureAnalysis> analysis;  // set for a failure when the run ends
  // True once a closing attempt of this test has a result. Only one that did not pass is among `attempts`.
  bool closed = false;
  bool has_own_repeats = false;  // it is repeated even without --repeat

  Seconds duration() const;
  // Those that count and those that were set aside, in the order of their numbers.
  std::vector<const Attempt*> every_attempt() const;
  // Part 0 is the whole entry.
  std::vector<Attempt> attempts_at(size_t part) const;
  // The attempts as if the entry had not been split: the first attempts of all parts count as one, and so on.
  // Whatever counts passes, failures or retries must use this, because one part's pass is not the entry's.
  std::vector<Attempt> whole_attempts() const;
  // The attempt that a report should show. It is the last one that failed, or the last one if none failed.
  const Attempt* representative_attempt() const;
  // One result for each case, combined over all attempts. `repeated` is true under --repeat, and false if
  // later attempts are retries.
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

// The state of a run after the events that have been applied so far.
struct RunRecord {
  RunHeader header;
  std::vector<StageRecord> stages;
  std::vector<std::string> notices;
  std::vector<RetiredGpu> retired_gpus;
  std::string target;  // the branch that the analysis compared with
  std::vector<ErrorGroup> error_groups;
  RunFinished end{.verdict = Verdict::running};

  // If the event names a test or stage that this run lacks, this changes nothing and returns false.
  bool apply(const Event& event);

  const TestRecord& test(TestRef ref) const { return stages[ref.stage].tests[ref.test]; }
  bool full() const { return header.partial_flags.empty(); }
  // True if the test's later attempts are repeats, and false if they are retries.
  bool is_repeated(const TestRecord& test) const { return header.repeat > 0 || test.has_own_repeats; }
  // True if the sources were exactly those of the commit throughout the run.
  bool is_clean() const { return !header.commit.empty() && !header.dirty && !end.sources_changed; }
  // The name of the device that the test ran on. If that is unknown, it is the stage's GPU type.
  std::string gpu_of(const StageRecord& stage, const TestRecord& test) const;
  std::string gpu_of(const StageRecord& stage, const Attempt& attempt) const;
  Tally tally() const;
};

// An ended run whose labels have changed, because a result of its target branch arrived after it.
struct Relabelled {
  RunRecord before;
  RunRecord after;
};

// Receives each event, together with the record that already includes it.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_event(const Event& event, const RunRecord& record) = 0;
  // Called when a run is resumed. The events that `record` already includes are not sent again.
  virtual void on_resume(const RunRecord& /*record*/) {}
  // Called several times a second while the run goes on.
  virtual void on_tick(const RunRecord& /*record*/) {}
};

}  // namespace proctor
