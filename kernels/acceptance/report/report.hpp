// What node acceptance knows about a node. The measurements fill it in, the rules add their findings, and the
// tables and metrics are derived from it.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/stopwatch.hpp"

namespace kernels::acceptance {

// The speeds that are compared between neighbours. A pair has the last two, and a GPU has the others.
enum class Speed { HostToDevice, DeviceToHost, DeviceCopy, GemmBf16, GemmFp8, GemmNvfp4, PeerCopy, PeerRead };

inline constexpr std::array k_gpu_speeds{Speed::HostToDevice, Speed::DeviceToHost, Speed::DeviceCopy,
                                         Speed::GemmBf16,     Speed::GemmFp8,      Speed::GemmNvfp4};
inline constexpr std::array k_pair_speeds{Speed::PeerCopy, Speed::PeerRead};

struct SpeedNames {
  const char* description;
  const char* heading;
  const char* metric;
  const char* unit;
};

SpeedNames names_of(Speed speed);

using Speeds = std::map<Speed, double>;

struct Nvlinks {
  int up = 0;
  int to_switches = 0;  // of those that are up
};

struct Gpu {
  std::string model;
  int architecture = 0;
  std::string bus_id{};
  std::optional<Nvlinks> nvlinks{};  // unknown without NVML
  // Whether the host copies ran on the processors, and so used the memory, nearest to this GPU.
  bool used_nearest_memory = false;
  std::optional<double> memory_share{};
  std::optional<bool> converts_e2m1{};
  Speeds speeds{};
};

bool is_mig_instance(const Gpu& gpu);

// One direction between two GPUs. The data flows from `from` to `to`.
struct Pair {
  int from = 0;
  int to = 0;
  bool peer_access = false;           // each GPU can address the other's memory
  int direct_nvlinks = 0;             // links that are up and join the two without a switch
  std::optional<bool> uses_nvlink{};  // the driver's own answer
  std::string pcie_route{};           // as in `nvidia-smi topo -m`, such as PIX; empty if unknown
  Speeds speeds{};
};

struct AllReduceTimes {
  std::size_t bytes;
  Seconds fp32;
  Seconds bf16;
};

enum class Severity {
  Fault,     // the node did something wrong
  Untested,  // a check that applies to the node could not run
  Note,
};

struct Finding {
  Severity severity;
  std::vector<int> gpus;  // none for the whole node, one GPU, or the two ends of a pair
  std::string text;
};

using Findings = std::vector<Finding>;
// What one check found wrong. The caller knows which GPUs it concerns.
using Faults = std::vector<std::string>;

struct Versions {
  std::string driver;
  std::string cuda;
  std::string nccl;
  std::string cublaslt;
};

struct Report {
  std::string host;
  bool emulated = false;
  Versions versions;
  std::vector<Gpu> gpus;
  std::vector<Pair> pairs;
  std::vector<AllReduceTimes> all_reduce;  // in ascending order of size
  Findings findings;

  void add(const Findings& more) { findings.insert(findings.end(), more.begin(), more.end()); }
};

// The lowest value of each speed, among all GPUs and pairs.
Speeds lowest_speeds(const Report& report);

// Both are in GB/s, and are defined as in nccl-tests.
double algorithm_bandwidth(std::size_t bytes, Seconds time);
double bus_bandwidth(std::size_t bytes, Seconds time, std::size_t ranks);

std::string gpu_name(int gpu);
// Names the node, a GPU or a pair, given as in a finding.
std::string subject_name(const std::vector<int>& gpus);
std::string fixed(double value, int decimals);
std::string size_text(std::size_t bytes);

}  // namespace kernels::acceptance
