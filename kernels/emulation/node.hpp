// The GPUs and links of the emulated node, with their modelled speeds and the faults that a test has planted.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace kernels::emulation {

inline constexpr int k_most_devices = 16;

struct GpuModel {
  std::string name = "emulated, not a GPU";
  std::optional<int> architecture{};  // otherwise that of the platform
  int switch_links = 0;               // NVLinks to an NVSwitch that are up
  bool links_sleep = false;           // they are up, but only NVML's field says so
  bool opens = true;
  // Other processes hold all but this much of its memory, and a larger allocation fails.
  std::optional<std::size_t> free_bytes{};

  double speed = 1;            // of its kernels, relative to a healthy GPU
  double host_link_speed = 1;  // likewise
  // In every allocation that is long enough, the lowest bit of the byte at this offset is stuck at one.
  std::optional<std::size_t> stuck_byte{};
  // The number, from 1, of the asynchronous copy and of the matrix product whose result has one bit flipped.
  int corrupt_copy = 0;
  int corrupt_product = 0;
};

// One direction between two GPUs.
struct LinkModel {
  bool peer_access = false;
  int direct_nvlinks = 0;

  double speed = 1;
  bool breaks_kernels = false;  // a kernel that reads over the link ends with an error
};

struct NodeModel {
  std::vector<GpuModel> gpus;
  std::vector<std::vector<LinkModel>> links;  // indexed by source, then by target
  bool nvml_answers = true;
  bool cublaslt_has_nvfp4 = true;
  bool fabric_is_ready = true;
  int hidden_gpus = 0;  // which NVML reaches, and CUDA does not count
  int lost_gpus = 0;    // which NVML only counts

  int nvlinks(int from, int to) const;
};

// Every pair has peer access: through an NVSwitch, or over PCIe.
NodeModel nvswitch_node(int gpus);
NodeModel pcie_node(int gpus);
// The default. It has two groups of four GPUs, with direct NVLinks in each group and no peer access between
// them.
NodeModel two_group_node();

const NodeModel& node();

// Replaces the node until the end of the scope. No GPU may be in use at either end of it.
class ScopedNode {
 public:
  explicit ScopedNode(NodeModel model);
  ~ScopedNode();
  ScopedNode(const ScopedNode&) = delete;
  ScopedNode& operator=(const ScopedNode&) = delete;
};

int architecture_of(int device);
std::string bus_id_of(int device);

// The modelled speeds, in bytes per second. They are round numbers that describe no real GPU.
double memory_rate(int device);
double host_link_rate(int device);
double link_rate(int from, int to, bool has_peer_access);

}  // namespace kernels::emulation
