#pragma once

#include <optional>
#include <span>
#include <string>

#include "evidence/gate/test_evidence.hpp"
#include "evidence/reuse.hpp"
#include "forge/events.hpp"
#include "options/run_options.hpp"
#include "record/events.hpp"

namespace proctor {

// The commit that is tested, and the branch against which it is tested.
struct Revision {
  std::string commit;
  std::string branch;  // the target branch, or the branch that was pushed to
  std::string target;  // the target branch's commit; empty for a run after a push
  std::string merge;   // `commit` merged into `target`; empty if the commit is tested alone
  std::string tree;    // of what is tested; empty in a run that an older version stored
  WallTime merged;     // when `target` was the branch's tip

  // Returns the commit that is checked out.
  const std::string& tested() const { return merge.empty() ? commit : merge; }
  // Returns the target branch's name in a checkout.
  std::string base() const { return "origin/" + branch; }
};

// Returns a text such as "merged into main at 1a2b3c4d", or an empty one if nothing was merged.
std::string describe_base(const Revision& revision);

// The pull requests that GitHub's merge queue is about to merge, in one commit.
struct MergeGroup {
  int pull = 0;           // the last of them; 0 if it is not known
  bool is_first = false;  // true if no group is ahead, so that it holds only this pull request
};

// Tests that have failed in a pull request without being required, and are now run on its base.
struct Baseline {
  int pull = 0;
  std::string head;
  std::vector<TestKey> tests;
};

// One step of the search for the commit that broke a test on a branch.
struct ProbeRequest {
  std::string breakage;
  TestKey key;
  ErrorFingerprint error;
  std::string failed_commit;
  RunId failed_run = 0;
};

// A run that one of the repository's schedules has started.
struct ScheduledRun {
  std::string name;
  bool verifies_waivers = false;
};

enum class RunState { waiting, running, ended };
// `pause` is used when the server stops. The run continues under a new id once the server is back.
enum class StopKind { cancel, supersede, pause };

std::span<const std::string_view> names_of(RunState state);
std::span<const std::string_view> names_of(StopKind kind);

// A run, from its command to its verdict. Once it has begun, the repository's store holds its results under
// the same id.
struct BotRun {
  RunId id = 0;
  Thread thread;
  Revision revision;
  std::optional<MergeGroup> group;    // then `thread.pull` is 0, as it is after a push
  std::optional<Baseline> baseline;   // likewise; such a run sets no status
  std::optional<ProbeRequest> probe;  // likewise, and it sets no status either
  std::optional<ScheduledRun> schedule;
  std::string own_context;  // if set, the run sets only the status of this name
  std::string user;
  std::string command;  // as typed; only for display
  // What the command asks for. It is empty for a run that ended before requests were stored, and for one
  // whose command could not be migrated. Such a run is never started.
  std::optional<RunOptions> request;
  std::string comment_key;
  bool full = false;
  bool retry = false;  // it runs only what has not passed
  // True if it does not say what the gate requires of its head. Its failures count all the same.
  bool bystander = false;
  bool needs_commit = false;  // the commands on its pull request must name the head
  bool high_priority = false;
  bool approved = false;  // someone on the skip list started it, although it lacks a required stage
  std::optional<RunId> reuse_from;
  std::optional<RunId> outputs_from;  // as in RunForecast
  std::string plan;                   // in Markdown; cleared when the run ends
  WallTime requested;

  RunState state = RunState::waiting;
  std::optional<Seconds> estimate;  // how long its tests will take
  int place = 0;                    // in the queue, as its comment shows it while it waits
  int slot = 0;                     // no two running runs share one
  bool begun = false;
  int crashes = 0;
  std::optional<RunId> continues;  // the interrupted run that this one continues
  Seconds gpu_time{};              // used by the interrupted runs of the same command
  std::optional<StopKind> stop;
  std::string stop_reason;

  Verdict verdict = Verdict::running;
  std::string summary;
  bool validated = false;  // the run passed, and the evidence then gave success
  std::optional<WallTime> started;
  std::optional<WallTime> ended;
  std::optional<WallTime> keep_until;  // with --debug, when its workspace may be removed

  bool is_post_merge() const { return thread.pull == 0 && !group && !baseline && !schedule && !probe; }
  bool is_cancelled_or_superseded() const { return stop && stop != StopKind::pause; }
};

std::string owner_of_pull(int pull);
// A pull request reuses its own passes and those of its target branch. A branch reuses no pull request's. A
// merge group reuses those of its last pull request, whose observations cannot vouch for the others' changes.
ReuseScope reuse_scope(const BotRun& run);

// The stored form of a run leaves out `request`, which never changes and is encoded separately.
std::string encode(const BotRun& run);
std::optional<BotRun> decode_bot_run(std::string_view text);

std::string encode_run_request(const std::optional<RunOptions>& request);
std::optional<RunOptions> decode_run_request(std::string_view text);

}  // namespace proctor
