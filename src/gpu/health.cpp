#include "gpu/health.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "gpu/nvidia_smi.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

std::vector<Gpu> listed_gpus(const GpuSample& sample) {
  std::vector<Gpu> gpus(sample.gpus.size());
  std::ranges::transform(sample.gpus, gpus.begin(), &GpuStatus::gpu);
  return gpus;
}

const GpuStatus* status_at(const GpuSample& sample, int index) {
  const auto found =
      std::ranges::find_if(sample.gpus, [&](const GpuStatus& status) { return status.gpu.index == index; });
  return found == sample.gpus.end() ? nullptr : &*found;
}

// nvidia-smi numbers the GPUs without gaps, even in a container that has only some of them.
std::optional<int> first_gap(const GpuSample& sample) {
  for (int index = 0; index < static_cast<int>(sample.gpus.size()); ++index) {
    if (status_at(sample, index) == nullptr) {
      return index;
    }
  }
  return std::nullopt;
}

std::string describe_loss(const GpuSample& sample) {
  if (!sample.lost.empty()) {
    return "a GPU is lost; " + sample.error;
  }
  const auto gap = first_gap(sample);
  return gap ? fmt::format("GPU {} is lost; nvidia-smi does not list it", *gap) : "";
}

// The items of CUDA_VISIBLE_DEVICES that count: it ends at an empty item or at -1.
std::vector<std::string> items_of(std::string_view visible) {
  std::vector<std::string> items;
  for (const std::string_view item : split(visible, ',')) {
    if (trim(item).empty() || trim(item) == "-1") {
      break;
    }
    items.emplace_back(trim(item));
  }
  return items;
}

// Without CUDA_DEVICE_ORDER=PCI_BUS_ID, CUDA counts from the fastest GPU.
void warn_about_order(const std::vector<Gpu>& all, const std::vector<Gpu>& visible,
                      Diagnostics& diagnostics) {
  const auto differs = [&](const Gpu& gpu) { return gpu.name != all.front().name; };
  const auto has_index = [](const Gpu& gpu) { return parse_integer(gpu.token).has_value(); };
  if (visible.size() < all.size() && std::ranges::any_of(all, differs) &&
      std::ranges::any_of(visible, has_index) && environment_value("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    diagnostics.warning(
        {}, fmt::format("CUDA_VISIBLE_DEVICES is read with nvidia-smi's numbers, so it selects {}; "
                        "set CUDA_DEVICE_ORDER=PCI_BUS_ID to make other programs agree",
                        describe(visible)));
  }
}

}  // namespace

std::vector<GpuFault> gpu_faults(const GpuSample& sample, const std::vector<std::string>& uuids) {
  std::vector<GpuFault> faults;
  for (const std::string& uuid : uuids) {
    if (uuid.empty() || !sample.has_answer()) {
      continue;
    }
    if (const GpuStatus* status = sample.find(uuid); status == nullptr) {
      faults.push_back({uuid,
                        sample.lost.empty() ? "nvidia-smi no longer lists it"
                                            : "it is lost; nvidia-smi says: " + sample.lost,
                        true});
    } else if (status->fault) {
      faults.push_back(*status->fault);
    }
  }
  return faults;
}

std::optional<int> first_offline_index(const GpuSample& sample) {
  std::optional<int> first = first_gap(sample);
  for (const GpuStatus& status : sample.gpus) {
    if (status.fault && status.fault->is_offline) {
      first = std::min(status.gpu.index, first.value_or(status.gpu.index));
    }
  }
  return first;
}

std::vector<GpuUser> untolerated_users(const GpuSample& sample, std::string_view uuid,
                                       const std::vector<std::string>& tolerated) {
  std::vector<GpuUser> users;
  std::ranges::copy_if(sample.users, std::back_inserter(users), [&](const GpuUser& user) {
    return user.uuid == uuid && !any_wildcard_matches(tolerated, user.name);
  });
  return users;
}

// Some drivers count what they reserve as used. A desktop's processes are not among the compute processes.
std::optional<long long> unlisted_memory(const GpuSample& sample, std::string_view uuid) {
  constexpr long long k_driver_mib = 1024;
  constexpr long long k_driver_percent = 2;
  constexpr long long k_display_mib = 8192;
  const GpuStatus* status = sample.find(uuid);
  if (status == nullptr || !status->used_mib) {
    return std::nullopt;
  }
  long long unlisted = *status->used_mib;
  for (const GpuUser& user : sample.users) {
    // A process whose memory is not known may explain all of it.
    unlisted -= user.uuid == uuid ? user.used_mib.value_or(*status->used_mib) : 0;
  }
  const long long total = status->gpu.memory_mib.value_or(0);
  const long long idle = std::max({k_driver_mib, total * k_driver_percent / 100,
                                   status->has_display ? std::min(k_display_mib, total / 2) : 0});
  return unlisted > idle ? std::optional(unlisted) : std::nullopt;
}

UsableGpus usable_gpus(GpuSample sample, const std::optional<std::string>& visible,
                       Diagnostics& diagnostics) {
  const std::vector<Gpu> all = listed_gpus(sample);
  UsableGpus found{.gpus = all, .error = sample.lost.empty() ? sample.error : ""};
  const std::string loss = describe_loss(sample);
  bool loss_counts = !loss.empty();
  if (visible) {
    // An item that names no listed GPU is taken to name the lost one, so the items after it still count.
    std::vector<std::string> items = items_of(*visible);
    loss_counts = loss_counts && (std::erase_if(items,
                                                [&](const std::string& item) {
                                                  Diagnostics ignored;
                                                  return visible_gpus(all, item, ignored).empty();
                                                }) > 0 ||
                                  visible->starts_with("MIG-"));
    found.gpus = visible_gpus(all, join(items, ","), diagnostics);
    warn_about_order(all, found.gpus, diagnostics);
  }
  std::vector<std::string> faults;
  if (loss_counts) {
    faults.push_back(loss);
  } else if (!loss.empty()) {
    diagnostics.warning({}, "outside CUDA_VISIBLE_DEVICES, " + loss);
  }
  // A MIG instance's id does not say which GPU it is part of, so any GPU's fault may be its own.
  const bool has_instances = std::ranges::any_of(found.gpus, is_mig_instance);
  for (const GpuStatus& status : sample.gpus) {
    const auto is_affected = [&](const Gpu& gpu) {
      return is_mig_instance(gpu) || gpu.index == status.gpu.index;
    };
    if (status.fault && (std::erase_if(found.gpus, is_affected) > 0 || has_instances)) {
      faults.push_back(fmt::format("GPU {} ({}) is not used: {}", status.gpu.index, status.gpu.name,
                                   status.fault->reason));
    }
  }
  found.faults = join(faults, "; ");
  found.sample = std::make_shared<const GpuSample>(std::move(sample));
  return found;
}

UsableGpus find_usable_gpus(Diagnostics& diagnostics) {
  return usable_gpus(sample_gpus(), environment_value("CUDA_VISIBLE_DEVICES"), diagnostics);
}

}  // namespace proctor
