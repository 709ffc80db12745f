#pragma once

// What a page of many runs needs to know about one, so that it need not replay the run's events.

#include <optional>
#include <string>
#include <vector>

#include "record/record.hpp"

namespace proctor {

struct DigestedFailure {
  TestRef ref;
  std::string test;
  std::string stage;  // with its shard number
  std::string error;
};

// All the shards of one stage.
struct StageDigest {
  std::string name;
  std::string gpu;
  bool gates = true;
  // It is `failed` as soon as a test has failed. Otherwise it is `running` until all shards have finished.
  Verdict verdict = Verdict::running;
  size_t tests = 0;
  size_t finished = 0;
  size_t running = 0;
  size_t flaky = 0;
  size_t failed = 0;
  std::vector<DigestedFailure> failures;  // only the first few
};

struct RunningTest {
  std::string test;
  std::string stage;
  std::string place;
  std::vector<int> gpus;  // on this machine, as nvidia-smi counts
  int gpu_count = 0;
  WallTime started;
};

struct DigestedGpu {
  int index = 0;
  std::string name;
  std::string uuid;
  std::string place;
  std::string reason;
};

struct RunDigest {
  std::vector<StageDigest> stages;
  std::vector<RunningTest> running;  // a very wide run has more than are listed
  std::vector<DigestedGpu> retired_gpus;
  std::string probe_error;  // as in RunHeader

  // True if a test has failed that the run's verdict depends on.
  bool has_failure() const;
};

RunDigest digest_run(const RunRecord& record);

std::string encode(const RunDigest& digest);
std::optional<RunDigest> decode_run_digest(std::string_view text);

}  // namespace proctor
