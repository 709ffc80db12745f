#pragma once

// What the controlling process and an agent say to each other: over a socket, or in a cluster job through
// files, whose format `k_journal_version` names.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/config.hpp"
#include "process/process.hpp"
#include "record/events.hpp"

namespace proctor {

inline constexpr int k_journal_version = 1;

// Which attempt a job is. Attempt 0 is a preflight.
struct Ticket {
  TestRef test;
  int attempt = 0;

  bool operator==(const Ticket&) const = default;
};

// The processes of a multi-node test. Without a launcher there is one, which starts the others itself.
struct Ranks {
  int count = 1;
  std::string folder;                 // that every node sees
  std::vector<std::string> launcher;  // ends with proctor, as the nodes see it
  std::string meeting;                // the folder of the rendezvous file: `folder`, unless a jail hides that
};

struct GrantedGpu {
  std::string uuid;  // empty when nvidia-smi cannot be asked about it
  std::optional<long long> idle_mib;
  std::string lock;
};

// All that an agent needs for one attempt.
struct TestJob {
  static constexpr const char* k_name = "job";

  Ticket ticket;
  RunnerKind kind = RunnerKind::command;
  std::string id;
  Command command;  // the runner's words, folder and environment
  Seconds timeout{};
  HangPolicy hang;
  std::string log;
  std::string exchange;  // a folder for files that the test's process opens; by default beside the log
  bool echo = false;
  bool wrapped = false;  // a wrapper may not pass descriptors on
  Ranks ranks;

  std::vector<GrantedGpu> gpus;
  Seconds gpu_release{};
  std::vector<std::string> tolerated;  // patterns of processes that may share a GPU

  // For pytest.
  std::vector<std::string>
      companions;  // the entries that may follow in this process; in a worker's first job
  InnerWaivers waivers;
  std::vector<std::string> settled_cases;

  std::string exchange_folder() const {
    return exchange.empty() ? log.substr(0, log.rfind('/')) + "/.exchange" : exchange;
  }
};

struct NextJob {
  static constexpr const char* k_name = "next";
  std::optional<TestJob> job;
};

struct CancelJob {
  static constexpr const char* k_name = "cancel";
};

// The first order of a cluster job, for a controller that resumes.
struct JobPlan {
  static constexpr const char* k_name = "plan";
  int version = k_journal_version;
  size_t stage = 0;
  int nodes = 1;
  Seconds limit{};
  bool limit_can_grow = true;
  bool uses_srun = false;  // so its tests depend on Slurm's controller, and get its signals
};

struct LeaveJob {
  static constexpr const char* k_name = "leave";
};

using AgentOrder = std::variant<TestJob, NextJob, CancelJob, JobPlan, LeaveJob>;

struct JobDone {
  static constexpr const char* k_name = "done";
  Ticket ticket;
  Attempt attempt;
  std::string blamed_node;  // of the rank that failed first
  bool worker_ended = true;
  bool gpus_free = true;
};

struct JobOutput {
  static constexpr const char* k_name = "output";
  std::string text;
};

struct JobWantsNext {
  static constexpr const char* k_name = "wants_next";
};

// The first and last lines of a cluster job's journal.
struct JobReady {
  static constexpr const char* k_name = "ready";
  std::string node;
  std::string gpu;  // with `sm`, only where the stage leaves the type open
  std::optional<int> sm;
};

struct JobLeft {
  static constexpr const char* k_name = "left";
};

using AgentReply = std::variant<JobDone, JobOutput, JobWantsNext, JobReady, JobLeft>;

std::string encode(const AgentOrder& order);
std::string encode(const AgentReply& reply);
std::optional<AgentOrder> decode_order(std::string_view text);
std::optional<AgentReply> decode_reply(std::string_view text);

}  // namespace proctor
