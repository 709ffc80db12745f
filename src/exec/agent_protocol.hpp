#pragma once

// What the controlling process and an agent say to each other.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/config.hpp"
#include "exec/process.hpp"
#include "run/attempt.hpp"

namespace proctor {

struct GrantedGpu {
  std::string uuid;  // empty when nvidia-smi cannot be asked about it
  std::optional<long long> idle_mib;
  std::string lock;
};

// All that an agent needs for one attempt.
struct TestJob {
  static constexpr const char* k_name = "job";

  RunnerKind kind = RunnerKind::command;
  std::string id;
  Command command;  // the runner's words, folder and environment
  Seconds timeout{};
  HangPolicy hang;
  std::string log;
  bool echo = false;

  std::vector<GrantedGpu> gpus;
  Seconds gpu_release{};
  std::vector<std::string> tolerated;  // patterns of processes that may share a GPU

  // For pytest.
  std::vector<std::string>
      companions;  // the entries that may follow in this process; in a worker's first job
  InnerWaivers waivers;
  std::vector<std::string> settled_cases;
};

struct NextJob {
  static constexpr const char* k_name = "next";
  std::optional<TestJob> job;
};

struct CancelJob {
  static constexpr const char* k_name = "cancel";
};

using AgentOrder = std::variant<TestJob, NextJob, CancelJob>;

struct JobDone {
  static constexpr const char* k_name = "done";
  Attempt attempt;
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

using AgentReply = std::variant<JobDone, JobOutput, JobWantsNext>;

std::string encode(const AgentOrder& order);
std::string encode(const AgentReply& reply);
std::optional<AgentOrder> decode_order(std::string_view text);
std::optional<AgentReply> decode_reply(std::string_view text);

}  // namespace proctor
