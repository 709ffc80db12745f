#include "gpu/machine_facts.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "plan/facts.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

// Returns the rest of the first line that starts with `key`, such as "ID=" or "MemTotal:".
std::string value_in(std::string_view text, std::string_view key) {
  for (const std::string_view line : lines(text)) {
    if (line.starts_with(key)) {
      return replace_all(trim(line.substr(key.size())), "\"", "");
    }
  }
  return k_no_value;
}

std::string mebibytes(std::string_view meminfo, std::string_view key) {
  const auto kibibytes = parse_integer(replace_all(value_in(meminfo, key), " kB", ""));
  return kibibytes ? std::to_string(*kibibytes / 1024) : k_no_value;
}

}  // namespace

std::map<std::string, std::string> device_facts(const Gpu& gpu) {
  std::map<std::string, std::string> facts;
  facts["gpu"] = trim(replace_all(gpu.name, "NVIDIA", ""));
  if (gpu.memory_mib) {
    facts[k_gpu_memory_fact] = std::to_string(*gpu.memory_mib);
  }
  if (gpu.capability) {
    facts.merge(capability_facts(*gpu.capability));
  }
  return facts;
}

std::map<std::string, std::string> machine_facts(const std::vector<Gpu>& gpus) {
  utsname system{};
  ::uname(&system);
  const std::string cpu = system.machine;
  const std::string release = read_file("/etc/os-release").value_or("");
  const std::string memory = read_file("/proc/meminfo").value_or("");
  const auto truth = [](bool value) { return value ? "true" : "false"; };
  std::map<std::string, std::string> facts{
      {"system_gpu_count", std::to_string(usable_together(gpus))},
      {"cpu", cpu},
      {"sysname", system.sysname},
      {"hostname", system.nodename},
      {"linux_distribution_name", value_in(release, "ID=")},
      {"linux_version", value_in(release, "VERSION_ID=")},
      {"linux_codename", value_in(release, "VERSION_CODENAME=")},
      {"host_mem_total_mib", mebibytes(memory, "MemTotal:")},
      {"host_mem_available_mib", mebibytes(memory, "MemAvailable:")},
      {"is_aarch64", truth(cpu == "aarch64")},
      {"is_linux", "true"},
      {"is_native_windows", "false"},
      {"is_power", truth(cpu.starts_with("ppc"))},
      {"is_wsl", truth(contains(lower(system.release), "microsoft"))},
      {"is_remote", "false"},
  };
  if (gpus.empty()) {
    facts["gpu"] = k_no_value;  // an absent fact would satisfy every clause about the GPU
  } else {
    facts.merge(device_facts(gpus.front()));
  }
  return facts;
}

size_t usable_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<size_t>(CPU_COUNT(&allowed));
  }
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace proctor
