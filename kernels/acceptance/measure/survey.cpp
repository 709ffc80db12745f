#include "acceptance/measure/survey.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "acceptance/cuda/nvml_api.hpp"
#include "acceptance/cuda/transfers.hpp"
#include "runtime/device.hpp"

namespace kernels::acceptance {
namespace {

// The arguments must have exactly the types of the function's parameters.
template <class... Arguments>
nvml::Status call(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<nvml::Status (*)(Arguments...)>(nvml::find_function(name));
  return function != nullptr ? function(arguments...) : nvml::k_not_found;
}

template <class... Arguments>
bool succeeds(const char* name, Arguments... arguments) {
  return call(name, arguments...) == nvml::k_success;
}

// NVML stays initialised until the process ends, as it does under NCCL.
bool has_nvml() {
  static const bool initialised = succeeds("nvmlInit_v2");
  return initialised;
}

// NVML numbers the GPUs differently from CUDA, so they are matched by address.
nvml::Device handle_of(const std::string& bus_id) {
  nvml::Device device = nullptr;
  return has_nvml() && succeeds("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device) ? device
                                                                                             : nullptr;
}

std::string driver_version() {
  std::array<char, 80> text{};
  return has_nvml() && succeeds("nvmlSystemGetDriverVersion", text.data(), static_cast<unsigned>(text.size()))
             ? text.data()
             : "unknown";
}

struct Wiring {
  Nvlinks links;
  std::vector<std::string> far_ends;  // the address of a GPU, for each link to one
};

// NVML answers with an error for a link that the GPU does not have. From Hopper on, NCCL reads the state from
// a field. That field also tells a link that sleeps to save power from one that is down.
bool is_link_up(nvml::Device device, unsigned link) {
  nvml::FieldValue answer{};
  answer.field = nvml::k_link_state_field;
  answer.scope = link;
  if (succeeds("nvmlDeviceGetFieldValues", device, 1, &answer) && answer.status == nvml::k_success &&
      answer.value != nvml::k_link_down) {
    return true;
  }
  int state = nvml::k_link_down;
  return succeeds("nvmlDeviceGetNvLinkState", device, link, &state) && state != nvml::k_link_down;
}

Wiring read_wiring(nvml::Device device) {
  Wiring wiring;
  for (unsigned link = 0; link < nvml::k_max_links; ++link) {
    if (!is_link_up(device, link)) {
      continue;
    }
    ++wiring.links.up;
    int remote = nvml::k_remote_gpu;
    nvml::PciInfo far_end{};
    if (succeeds("nvmlDeviceGetNvLinkRemoteDeviceType", device, link, &remote) &&
        remote == nvml::k_remote_switch) {
      ++wiring.links.to_switches;
    } else if (succeeds("nvmlDeviceGetNvLinkRemotePciInfo_v2", device, link, &far_end)) {
      std::array<char, 32> text{};
      std::snprintf(text.data(), text.size(), "%04X:%02X:%02X.0", far_end.domain, far_end.bus,
                    far_end.device);
      wiring.far_ends.emplace_back(text.data());
    }
  }
  return wiring;
}

std::optional<bool> uses_nvlink(nvml::Device from, nvml::Device to) {
  int status = 0;
  if (!succeeds("nvmlDeviceGetP2PStatus", from, to, nvml::k_p2p_over_nvlink, &status)) {
    return std::nullopt;
  }
  return status == nvml::k_p2p_ok;
}

std::string pcie_route(nvml::Device from, nvml::Device to) {
  // NVML's levels are 0, 10, ... 50.
  constexpr std::array k_routes{"PIX", "PIX", "PXB", "PHB", "NODE", "SYS"};
  int level = 0;
  const bool known = succeeds("nvmlDeviceGetTopologyCommonAncestor", from, to, &level);
  return known && level >= 0 && level / 10 < std::ssize(k_routes) ? k_routes[level / 10] : "";
}

}  // namespace

Report survey_node(int devices) {
  Report report;
  report.emulated = is_emulated();
  report.versions.driver = driver_version();
  for (int from = 0; from < devices; ++from) {
    const DeviceScope scope(from);
    const DeviceInfo info = describe_current_device();
    report.gpus.push_back({info.name, info.architecture, pci_bus_id(from)});
    for (int to = 0; to < devices; ++to) {
      if (to != from) {
        report.pairs.push_back({from, to, supports_peer_access(from, to)});
      }
    }
  }
  survey_links(report);
  return report;
}

void survey_links(Report& report) {
  std::vector<nvml::Device> handles;
  std::vector<Wiring> wirings;
  for (Gpu& gpu : report.gpus) {
    const nvml::Device handle = handles.emplace_back(handle_of(gpu.bus_id));
    wirings.push_back(handle != nullptr ? read_wiring(handle) : Wiring{});
    gpu.nvlinks = handle != nullptr ? std::optional(wirings.back().links) : std::nullopt;
  }
  for (Pair& pair : report.pairs) {
    if (handles[pair.from] != nullptr && handles[pair.to] != nullptr) {
      const std::vector<std::string>& far_ends = wirings[pair.from].far_ends;
      pair.direct_nvlinks =
          static_cast<int>(std::count(far_ends.begin(), far_ends.end(), report.gpus[pair.to].bus_id));
      pair.uses_nvlink = uses_nvlink(handles[pair.from], handles[pair.to]);
      pair.pcie_route = pcie_route(handles[pair.from], handles[pair.to]);
    }
  }
}

Findings find_missing_gpus(int devices) {
  unsigned count = 0;
  if (!has_nvml() || !succeeds("nvmlDeviceGetCount_v2", &count)) {
    return {};
  }
  Findings findings;
  int reachable = 0;
  for (unsigned index = 0; index < count; ++index) {
    nvml::Device device = nullptr;
    const nvml::Status status = call("nvmlDeviceGetHandleByIndex_v2", index, &device);
    if (status == nvml::k_success) {
      ++reachable;
    } else if (status != nvml::k_no_permission) {
      const std::string cause = status == nvml::k_gpu_is_lost ? "it has fallen off the bus"
                                                              : "NVML's error is " + std::to_string(status);
      findings.push_back({Severity::Fault,
                          {},
                          "the driver cannot reach the GPU that nvidia-smi numbers " + std::to_string(index) +
                              ": " + cause});
    }
  }
  if (static_cast<int>(count) > devices) {
    const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
    const bool is_intended = reachable <= devices || (chosen != nullptr && *chosen != '\0');
    findings.push_back({is_intended ? Severity::Note : Severity::Untested,
                        {},
                        "only " + std::to_string(devices) + " of the node's " + std::to_string(count) +
                            " GPUs are visible to CUDA, and the others were not tested"});
  }
  return findings;
}

Findings find_mig_instances(const Report& report) {
  Findings findings;
  for (int gpu = 0; gpu < std::ssize(report.gpus); ++gpu) {
    if (is_mig_instance(report.gpus[gpu])) {
      findings.push_back({Severity::Untested,
                          {gpu},
                          "it is a MIG instance, so the rest of its GPU and its links were not checked; "
                          "turn MIG off to accept the node"});
    }
  }
  return findings;
}

bool bind_thread_near(const std::string& bus_id) {
  const nvml::Device device = handle_of(bus_id);
  return device != nullptr && succeeds("nvmlDeviceSetCpuAffinity", device);
}

}  // namespace kernels::acceptance
