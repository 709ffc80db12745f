#pragma once

// How well a run has used its GPUs, and which `resources` rules would save the most.

#include <optional>
#include <string>
#include <vector>

#include "record/record.hpp"
#include "report/timeline.hpp"

namespace proctor {

struct PeakMemory {
  TestRef test;
  long long mib = 0;  // on one GPU
  std::string name;   // of the entry, or of one part of it
};

struct SuggestedRule {
  std::string test;
  int gpus = 1;
  std::optional<int> memory_gib;
  Seconds saves{};                  // GPU time in a run like this one
  std::vector<std::string> stages;  // in which the test was measured, without shard numbers
};

struct GpuUsage {
  Seconds held{};                    // GPU time that the run had
  Seconds busy{};                    // the part of it in which a GPU had a test
  std::vector<PeakMemory> peaks;     // the largest first
  std::vector<SuggestedRule> rules;  // the best first

  double utilisation() const { return busy / held; }
};

// Returns nothing if no test had a GPU.
std::optional<GpuUsage> gpu_usage(const RunRecord& run);
std::optional<GpuUsage> gpu_usage(const RunRecord& run, const Timeline& timeline);

// The most memory that any attempt of the test was seen to use on one GPU.
std::optional<long long> peak_memory_mib(const TestRecord& test);

// False for a run so short that its figures would say nothing.
bool is_worth_showing(const GpuUsage& usage);
// Such as "GPUs 83% busy: 5m 00s of GPU time in tests, 1m 00s idle".
std::string describe_utilisation(const GpuUsage& usage);
// Such as "512 MiB" or "12.5 GiB".
std::string format_memory(long long mib);
// A sentence that introduces `rules_yaml`.
std::string describe_saving(const GpuUsage& usage);
// The suggested rules, as they would stand in proctor.yml.
std::string rules_yaml(const GpuUsage& usage);

}  // namespace proctor
