// Takes the place of libnvidia-ml in the emulated build. It answers from the model of the node.
#include <algorithm>
#include <cstdio>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "acceptance/cuda/nvml_api.hpp"
#include "emulation/node.hpp"

namespace kernels::nvml {

struct OpaqueDevice {};

namespace {

using emulation::node;

// As on a PCIe card without a bridge, a GPU has this many links even if none is up.
constexpr unsigned k_links = 18;
constexpr int k_switch = -1;

std::array<OpaqueDevice, emulation::k_most_devices> handles;

int index_of(Device device) {
  return static_cast<int>(device - handles.data());
}

// The far end of each link that is up.
std::vector<int> far_ends(Device device) {
  const int gpu = index_of(device);
  std::vector<int> ends(node().gpus[gpu].switch_links, k_switch);
  for (int peer = 0; peer < std::ssize(node().gpus); ++peer) {
    ends.insert(ends.end(), node().links[gpu][peer].direct_nvlinks, peer);
  }
  return ends;
}

Status succeed() {
  return k_success;
}

Status get_driver_version(char* text, unsigned size) {
  std::snprintf(text, size, "emulated");
  return k_success;
}

Status get_count(unsigned* count) {
  *count = node().gpus.size() + node().hidden_gpus + node().lost_gpus;
  return k_success;
}

Status get_handle_by_index(unsigned index, Device* device) {
  *device = &handles.at(index);
  return index < node().gpus.size() + node().hidden_gpus ? k_success : k_gpu_is_lost;
}

Status get_handle_by_bus_id(const char* bus_id, Device* device) {
  for (int gpu = 0; gpu < std::ssize(node().gpus); ++gpu) {
    if (emulation::bus_id_of(gpu) == bus_id) {
      *device = &handles.at(gpu);
      return k_success;
    }
  }
  return k_not_found;
}

Status get_link_state(Device device, unsigned link, int* state) {
  *state = link < far_ends(device).size() && !node().gpus[index_of(device)].links_sleep ? 1 : k_link_down;
  return link < k_links ? k_success : k_invalid_argument;
}

// The call succeeds even if a field does not. Only GPUs whose links sleep have the field here.
Status get_field_values(Device device, int count, FieldValue* values) {
  constexpr unsigned k_link_asleep = 2;
  for (FieldValue& value : std::span(values, count)) {
    const bool known = value.field == k_link_state_field && node().gpus[index_of(device)].links_sleep;
    value.status = known ? k_success : k_not_supported;
    value.value = !known || value.scope < far_ends(device).size() ? k_link_asleep : k_link_down;
  }
  return k_success;
}

Status get_remote_type(Device device, unsigned link, int* type) {
  const std::vector<int> ends = far_ends(device);
  if (link >= ends.size()) {
    return k_not_supported;
  }
  *type = ends[link] == k_switch ? k_remote_switch : k_remote_gpu;
  return k_success;
}

Status get_remote_pci_info(Device device, unsigned link, PciInfo* info) {
  const std::vector<int> ends = far_ends(device);
  if (link >= ends.size() || ends[link] == k_switch) {
    return k_not_supported;
  }
  *info = {};
  info->bus = ends[link] << 4 | 0xA;
  return k_success;
}

Status get_p2p_status(Device from, Device to, int capability, int* status) {
  constexpr int k_p2p_not_supported = 5;
  *status = node().nvlinks(index_of(from), index_of(to)) > 0 ? k_p2p_ok : k_p2p_not_supported;
  return capability == k_p2p_over_nvlink && from != to ? k_success : k_invalid_argument;
}

// Each socket has four GPUs behind its PCIe switches.
Status get_common_ancestor(Device from, Device to, int* level) {
  *level = index_of(from) / 4 == index_of(to) / 4 ? 20 : 50;
  return k_success;
}

Status set_cpu_affinity(Device /*device*/) {
  return k_success;
}

template <class Function>
void* address(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

void* find_function(const char* name) {
  static const std::map<std::string, void*> functions{
      {"nvmlInit_v2", address(succeed)},
      {"nvmlSystemGetDriverVersion", address(get_driver_version)},
      {"nvmlDeviceGetCount_v2", address(get_count)},
      {"nvmlDeviceGetHandleByIndex_v2", address(get_handle_by_index)},
      {"nvmlDeviceGetHandleByPciBusId_v2", address(get_handle_by_bus_id)},
      {"nvmlDeviceGetNvLinkState", address(get_link_state)},
      {"nvmlDeviceGetFieldValues", address(get_field_values)},
      {"nvmlDeviceGetNvLinkRemoteDeviceType", address(get_remote_type)},
      {"nvmlDeviceGetNvLinkRemotePciInfo_v2", address(get_remote_pci_info)},
      {"nvmlDeviceGetP2PStatus", address(get_p2p_status)},
      {"nvmlDeviceGetTopologyCommonAncestor", address(get_common_ancestor)},
      {"nvmlDeviceSetCpuAffinity", address(set_cpu_affinity)},
  };
  // A process initialises NVML once, and may test several nodes.
  return node().nvml_answers || std::string(name) == "nvmlInit_v2" ? functions.at(name) : nullptr;
}

}  // namespace kernels::nvml
