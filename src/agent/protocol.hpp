#pragma once

// The messages between the controller and an agent. They travel over a socket, or through the journal files
// of a cluster job. `k_journal_version` names their format in those files.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "agent/case_filter.hpp"
#include "catalog/config.hpp"
#include "gpu/sample.hpp"
#include "process/process.hpp"
#include "record/attempt_report.hpp"
#include "record/events.hpp"

namespace proctor {

inline constexpr int k_journal_version = 3;

// A cluster job runs tests side by side, and has one agent for each slot. Every message to or from an agent
// says which slot it is about. The agents themselves ignore that.
using SlotNumber = size_t;

// Identifies an attempt within its run. Attempt 0 is a preflight, the command that checks a cluster job's
// nodes before its first test.
struct AttemptId {
  TestRef test;
  int number = 0;
  size_t part = 0;

  bool operator==(const AttemptId&) const = default;
};

// The processes of a multi-node test. Without a launcher, the agent starts one process, and that process
// starts the others.
struct Ranks {
  int count = 1;
  std::string folder;                 // a folder that every node can see
  std::vector<std::string> launcher;  // its last word is the path of proctor on the nodes
  std::string rendezvous_folder;      // the same as `folder`, unless a sandbox hides that
  bool leader = false;                // true if rank 0 alone gives the result
};

// What one process of a multi-node test is to the others.
enum class RankRole {
  none,      // the test has no ranks
  peer,      // every rank gives a result
  leader,    // it gives the result
  follower,  // it serves the leader, and only has to exit with 0
};

struct GrantedGpu {
  std::string uuid;                   // empty when nvidia-smi cannot be asked about it
  std::optional<long long> idle_mib;  // the memory that was in use before the test
  std::string lock;                   // the path of its lock file, if it has one
};

// All that an agent needs for one attempt.
struct TestRequest {
  static constexpr const char* k_name = "job";

  AttemptId attempt_id;
  std::string kind = RunnerKind{}.name;  // names the framework
  std::string id;                        // the entry
  Command command;                       // the runner's words, folder and environment
  Seconds timeout{};
  HangPolicy hang;
  std::string log;
  std::string exchange;  // a folder for files that the test's process opens; by default beside the log
  bool echo = false;     // if true, the output is also sent to the controller
  bool wrapped = false;  // true if the test's processes may not see this machine's temporary folder
  Ranks ranks;
  RankRole role = RankRole::none;

  std::string run;  // the same in all requests of a run, and in no other run's
  // All processes of the run that start in the same folder share this one, for what they must add up.
  std::string session_folder;
  std::vector<std::string> runner_variables;  // those of `command.env` that may hold placeholders
  std::vector<std::string> arguments;         // what followed `--` on Proctor's command line
  // If true, no test runs. The framework judges what the run's processes have left in `session_folder`.
  bool closing = false;
  // The entry that the controller will announce next unless the run stops, if all of its cases are to run.
  std::string follower;

  std::vector<GrantedGpu> gpus;
  Seconds gpu_release{};               // how long to wait afterwards for the GPUs to become free
  std::vector<std::string> tolerated;  // patterns of processes that may share a GPU
  bool shares_gpu = false;             // other tests of the run may be on its GPU
  bool verify_gpus = false;            // their health is checked even after a pass

  // Patterns of further variables whose values are masked. The values themselves never travel in a request.
  std::vector<std::string> secret_names;

  // The entries that may follow in the same process. Only a worker's first request lists them.
  std::vector<std::string> companions;
  // For those of the entry and its companions whose line has a TIMEOUT.
  std::map<std::string, Seconds> listed_timeouts;
  CaseFilter filter;
  CaseSelection cases;
  // If the whole entry is requested and has several parts, the agent lists them instead of running them.
  Split split = Split::none;
  CaseShard shard;
  GpuDemand demand;  // what the worker has of its stage's GPUs
  // Set if the entry's cases may need other than that. The agent then lists them instead of running them. The
  // last rule has no condition, and each demand is as it counts in the stage.
  std::vector<ResourceRule> resources;
  // The comment on the entry's line. Only the framework can tell whether it was meant as part of a name.
  std::string comment;
  ObservedCheckout observed;
  SlotNumber slot = 0;

  std::string exchange_folder() const {
    return exchange.empty() ? log.substr(0, log.rfind('/')) + "/.exchange" : exchange;
  }
};

// Answers WantsNext. Without a test, the worker ends.
struct NextTest {
  static constexpr const char* k_name = "next";
  std::optional<TestRequest> test;
  SlotNumber slot = 0;
};

struct CancelTest {
  static constexpr const char* k_name = "cancel";
  SlotNumber slot = 0;
};

// The first request to a cluster job. It describes the job to a controller that resumes the run.
struct JobSpec {
  static constexpr const char* k_name = "plan";
  int version = k_journal_version;
  size_t stage = 0;
  int nodes = 1;
  Seconds limit{};
  bool limit_can_grow = true;
  // True if tests are started through the batch system's own launcher, such as srun. They then depend on its
  // controller, and get its signals.
  bool uses_launcher = false;
};

// Tells a cluster job to exit.
struct EndJob {
  static constexpr const char* k_name = "leave";
};

using AgentRequest = std::variant<TestRequest, NextTest, CancelTest, JobSpec, EndJob>;

struct TestDone {
  static constexpr const char* k_name = "done";
  AttemptId attempt_id;
  AttemptReport report;
  bool worker_ended = true;  // if false, the agent goes on to the announced test
  bool gpus_free = true;     // if false, the attempt's memory may still be in use
  // True if the attempt failed only in cases that the request expects to fail.
  bool failed_as_expected = false;
  SlotNumber slot = 0;
  // If its GPUs had faults when the attempt ended, a failure says nothing about the test.
  std::vector<GpuFault> gpu_faults;
};

struct TestOutput {
  static constexpr const char* k_name = "output";
  std::string text;
  SlotNumber slot = 0;
};

// The attempt is about to end, and its process could run a further entry.
struct WantsNext {
  static constexpr const char* k_name = "wants_next";
  // If the attempt has listed parts, they come here already, so that the next unit can be one of them.
  std::vector<std::vector<std::string>> parts;
  std::vector<GpuDemand> demands;  // as in AttemptReport
  SlotNumber slot = 0;
};

// A rank tells the agent that launched it how long it may still take, if a test has a limit of its own.
struct TimeLeft {
  static constexpr const char* k_name = "time_left";
  Seconds left{};
};

// One of the GPUs that a cluster job has on its first node. Without nvidia-smi, only the token is known.
struct JobGpu {
  std::string token;  // how the job's CUDA_VISIBLE_DEVICES names it
  std::string uuid;
  std::optional<long long> memory_mib;
};

// The first line of a cluster job's journal, and of a rank's report file.
struct HostReady {
  static constexpr const char* k_name = "ready";
  int version = 1;  // the journal's format; version 1 did not write this key
  std::string node;
  // These two are set only if the job was asked for its type of GPU.
  std::string gpu;
  std::optional<int> sm;
  std::vector<JobGpu> gpus;
  std::string gpu_fault;  // why one of the GPUs cannot be used
};

// The last line of a cluster job's journal.
struct JobEnded {
  static constexpr const char* k_name = "left";
};

using AgentReply = std::variant<TestDone, TestOutput, WantsNext, TimeLeft, HostReady, JobEnded>;

// Returns nothing for a message that is about a whole job.
template <typename... Kinds>
std::optional<SlotNumber> slot_of(const std::variant<Kinds...>& message) {
  return std::visit(
      [](const auto& kind) -> std::optional<SlotNumber> {
        if constexpr (requires { kind.slot; }) {
          return kind.slot;
        }
        return std::nullopt;
      },
      message);
}

// Calls `change` for every text in the report, with the key under which the text is sent.
void change_report_texts(AttemptReport& report,
                         const std::function<void(std::string_view key, std::string& text)>& change);

std::string encode(const AgentRequest& request);
std::string encode(const AgentReply& reply);
std::optional<AgentRequest> decode_request(std::string_view text);
std::optional<AgentReply> decode_reply(std::string_view text);

}  // namespace proctor
