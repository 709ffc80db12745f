// The part of NVML's binary interface that the suite uses. NVML comes with the driver, and a toolkit need not
// have its header, so the functions are looked up at run time.
#pragma once

#include <array>

namespace kernels::nvml {

using Device = struct OpaqueDevice*;
using Status = int;

inline constexpr Status k_success = 0;
inline constexpr Status k_invalid_argument = 2;
inline constexpr Status k_not_supported = 3;
inline constexpr Status k_no_permission = 4;
inline constexpr Status k_not_found = 6;
inline constexpr Status k_gpu_is_lost = 15;

inline constexpr unsigned k_max_links = 36;
inline constexpr int k_link_down = 0;
inline constexpr unsigned k_link_state_field = 165;
inline constexpr int k_remote_gpu = 0;
inline constexpr int k_remote_switch = 2;
inline constexpr int k_p2p_over_nvlink = 2;
inline constexpr int k_p2p_ok = 0;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

struct FieldValue {
  unsigned field;
  unsigned scope;  // for a link's field, the link
  long long timestamp;
  long long latency;
  int type;
  Status status;
  unsigned value;  // the start of a union of eight bytes
  unsigned rest_of_value;
};

// Returns the address of NVML's function `name`, or null if the library or the function is missing.
void* find_function(const char* name);

}  // namespace kernels::nvml
