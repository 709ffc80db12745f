#pragma once

// The events of a run. The store and every report are derived from these alone.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "record/attempt.hpp"
#include "record/job.hpp"
#include "record/labels.hpp"
#include "record/part_rule.hpp"

namespace proctor {

// What reports may know about the executor of a run.
struct ExecutorInfo {
  std::string name = "local";          // as --executor takes it
  std::string title = "this machine";  // as messages call it
  bool remote = false;                 // tests run on other machines, and wait in a queue for them
};

// What the server checked out for a run. It differs from the run's commit if that was merged into a target.
struct TestedContent {
  std::string base;  // the target's commit; empty if nothing was merged
  std::string tree;
};

struct RunHeader {
  RunId id = 0;
  std::string token;  // unique across stores
  std::string project;
  std::string commit;  // empty outside git
  std::optional<TestedContent> tested;
  bool dirty = false;
  std::string series;  // the branch or pull request, or the commit if there is neither
  // On the server, the branch that was pushed to, or that the change is for. Otherwise it is empty.
  std::string branch;
  std::string root;   // the project's folder
  std::string store;  // the store's folder
  WallTime started;
  std::vector<std::string> partial_flags;  // empty for a full run
  std::vector<std::string> repeat_flags;   // flags that a command must copy to repeat a test
  int repeat = 0;                          // 0 without --repeat
  bool gpus_declared = false;
  std::vector<std::string> gpus;  // the devices' names
  std::vector<int> gpu_indices;
  std::string probe_error;
  std::vector<std::string> not_here;  // the stages that --here left out

  ExecutorInfo executor;
  JobInfo job;

  // The remaining members are what is needed to resume the run.
  std::string resume_folder;  // where the executor keeps its state; unused unless it is remote
  std::string sources;        // a digest of the tracked files
  std::optional<std::string> base;
  bool fail_fast = true;
  bool reuse = false;
  std::optional<RunId> reuse_from;
  bool high_priority = false;
};

struct StageHeader {
  std::string name;
  std::string group;  // the name without its shard number; empty for a list that is run without a stage
  std::string gpu;
  int gpus = 0;
  int nodes = 1;
  bool step = false;
  bool disabled = false;
  // Whether the run's verdict depends on this stage. False for a disabled stage that nobody asked for.
  bool gates = true;
  bool only_needed = false;
  std::vector<std::string> tests;
  std::map<std::string, int> repeats;  // of the tests that are repeated even without --repeat
};

struct RunStarted {
  static constexpr const char* k_name = "run.started";
  RunHeader run;
  std::vector<StageHeader> stages;
};

struct AttemptStarted {
  static constexpr const char* k_name = "attempt.started";
  TestRef test;
  int number = 0;
  Seconds started{};
  std::string log;
  std::vector<int> gpus;
  size_t part = 0;
  // These three are as in Attempt.
  int gpu_count = 0;
  std::optional<long long> memory_mib;
  bool shareable = false;
  bool is_cross_check = false;  // it will be set aside, however it ends
  std::string place;            // as in Attempt
};

// A worker has listed an entry's cases instead of running them. From now on the entry runs in these parts,
// and the attempt with this number has ended without a result.
struct CasesFound {
  static constexpr const char* k_name = "cases.found";
  TestRef test;
  int number = 0;
  std::vector<std::vector<std::string>> parts;
  PartRules rules;
};

// Emitted only with --detailed-log. The store leaves it out, because the log holds the same text.
struct OutputSeen {
  static constexpr const char* k_name = "output";
  TestRef test;
  std::string text;
};

struct AttemptFinished {
  static constexpr const char* k_name = "attempt.finished";
  TestRef test;
  Attempt attempt;
};

struct TestResult {
  Outcome outcome = Outcome::not_run;
  std::string reason;
  std::optional<AppliedWaiver> waiver;
  std::optional<RunId> reused_from;
  std::string fingerprint;
  bool refused = false;  // the test has no result because the executor could not give it GPUs or a host
  std::string doubt;     // why a test that ran has no fingerprint
  // True if a run that went on as usual might not have accepted this result: its process never tore down, or
  // a flag changed how it ran. It then has no fingerprint.
  bool unconfirmed = false;
  // `fingerprint` is always about the stage's whole inputs. These are the observed fingerprints that were
  // true of the checkout as well. For a reused result, it is only that of its proof.
  std::vector<std::string> observed;
  // If an attempt failed, the further fingerprints whose earlier passes no longer count.
  std::vector<std::string> also_failed;
  // For a failure that reuse would have called a pass, the run whose observed pass it would have taken.
  std::optional<RunId> reuse_missed;
};

// Emitted exactly once for each planned test.
struct TestFinished {
  static constexpr const char* k_name = "test.finished";
  TestRef test;
  TestResult result;
};

// These finished tests lose their fingerprints, so that their results prove nothing beyond this run.
struct FingerprintsVoided {
  static constexpr const char* k_name = "fingerprints.voided";
  std::vector<TestRef> tests;
  std::string doubt;
  bool unconfirmed = false;  // as in TestResult
};

struct StageFinished {
  static constexpr const char* k_name = "stage.finished";
  size_t stage = 0;
  Verdict verdict = Verdict::not_run;
  std::string reason;
  bool lacks_hardware = false;
};

struct RetiredGpu {
  int index = 0;  // as nvidia-smi counts on its machine
  std::string name;
  std::string uuid;
  std::string place;  // as in Attempt
  std::string reason;
};

struct AttemptRef {
  TestRef test;
  int number = 0;
};

// These GPUs get no further test in this run.
struct GpusRetired {
  static constexpr const char* k_name = "gpus.retired";
  std::vector<RetiredGpu> gpus;
  std::vector<AttemptRef> set_aside;  // earlier failures on them, of tests that have not finished
  std::vector<AttemptRef> counted;    // the cross-checks that take the place of such failures
};

struct Notice {
  static constexpr const char* k_name = "notice";
  std::string text;
};

// Emitted just before the run ends, if any failure has been given a label. The store adds another after the
// end, if a result that arrives later changes the labels.
struct FailuresAnalysed {
  static constexpr const char* k_name = "failures.analysed";
  std::string target;  // the branch that the failures were compared with; empty if there is none
  std::vector<FailureAnalysis> failures;
  std::vector<ErrorGroup> groups;  // the largest first
};

struct RunFinished {
  static constexpr const char* k_name = "run.finished";
  Verdict verdict = Verdict::incomplete;
  Seconds duration{};
  std::string reason;
  // True if source files changed during the run. It then says nothing about its commit.
  bool sources_changed = false;
  // True if the run's controller died, and a later process wrote this event.
  bool abandoned = false;
};

using Event =
    std::variant<RunStarted, AttemptStarted, CasesFound, OutputSeen, AttemptFinished, TestFinished,
                 FingerprintsVoided, StageFinished, GpusRetired, Notice, FailuresAnalysed, RunFinished>;

// Returns one line of JSON.
std::string encode(const Event& event);
// Returns nothing if the text is damaged, or if the event is of an unknown kind.
std::optional<Event> decode_event(std::string_view text);
// True if the text is a well-formed event of a kind that this version does not know.
bool is_event_of_unknown_kind(std::string_view text);

}  // namespace proctor
