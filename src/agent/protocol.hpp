#pragma once

// What the controlling process and an agent say to each other: over a socket, or in a cluster job through
// files, whose format `k_journal_version` names.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/config.hpp"
#include "process/process.hpp"
#include "record/attempt_report.hpp"
#include "record/events.hpp"

namespace proctor {

inline constexpr int k_journal_version = 2;

// Which attempt a job is. Attempt 0 is a preflight.
struct AttemptId {
  TestRef test;
  int number = 0;
  size_t part = 0;

  bool operator==(const AttemptId&) const = default;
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
struct TestRequest {
  static constexpr const char* k_name = "job";

  AttemptId attempt_id;
  std::string kind = "command";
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
  CaseWaivers waivers;
  CaseSelection cases;

  std::string exchange_folder() const {
    return exchange.empty() ? log.substr(0, log.rfind('/')) + "/.exchange" : exchange;
  }
};

struct NextTest {
  static constexpr const char* k_name = "next";
  std::optional<TestRequest> test;
};

struct CancelTest {
  static constexpr const char* k_name = "cancel";
};

// The first order of a cluster job, for a controller that resumes.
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

struct EndJob {
  static constexpr const char* k_name = "leave";
};

using AgentRequest = std::variant<TestRequest, NextTest, CancelTest, JobSpec, EndJob>;

struct TestDone {
  static constexpr const char* k_name = "done";
  AttemptId attempt_id;
  AttemptReport report;
  bool worker_ended = true;
  bool gpus_free = true;
};

struct TestOutput {
  static constexpr const char* k_name = "output";
  std::string text;
};

struct WantsNext {
  static constexpr const char* k_name = "wants_next";
};

// The first and last lines of a cluster job's journal.
struct HostReady {
  static constexpr const char* k_name = "ready";
  int version = 1;  // of the journal format that the job writes; version 1 did not say
  std::string node;
  std::string gpu;  // with `sm`, only where the stage leaves the type open
  std::optional<int> sm;
};

struct JobEnded {
  static constexpr const char* k_name = "left";
};

using AgentReply = std::variant<TestDone, TestOutput, WantsNext, HostReady, JobEnded>;

std::string encode(const AgentRequest& order);
std::string encode(const AgentReply& reply);
std::optional<AgentRequest> decode_request(std::string_view text);
std::optional<AgentReply> decode_reply(std::string_view text);

}  // namespace proctor
