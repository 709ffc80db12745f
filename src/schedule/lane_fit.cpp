#include "schedule/lane_fit.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "plan/hardware.hpp"

namespace proctor {
namespace {

Devices devices_where(const Host& host, const auto& holds) {
  Devices devices;
  for (size_t i = 0; i < host.gpus.size(); ++i) {
    devices[i] = holds(host.gpus[i]);
  }
  return devices;
}

Devices allowed_by(const Restriction& restriction, const Host& host) {
  const auto excluded = restriction.excluded.find(host.id);
  return devices_where(host,
                       [&](const Gpu& gpu) {
                         return restriction.host.value_or(host.id) == host.id &&
                                (!restriction.model || gpu.name == *restriction.model);
                       }) &
         ~(excluded == restriction.excluded.end() ? Devices() : excluded->second);
}

size_t width_on(const Host& host, const Requirement& requirement, size_t of_stage_type) {
  const StageDefinition& stage = *requirement.stage;
  // A launcher cannot be told which GPUs to use, so a multi-node test takes all of the host's.
  if (stage.nodes > 1 || (stage.takes_all_gpus() && !requirement.demand.gpus)) {
    return of_stage_type;
  }
  const auto wanted = static_cast<size_t>(requirement.demand.gpus.value_or(stage.gpus));
  if (requirement.pool && !host.pool) {
    return std::min(wanted, static_cast<size_t>(stage.gpus));
  }
  return host.pool || stage.takes_all_gpus() ? std::min(wanted, of_stage_type) : wanted;
}

}  // namespace

bool checks_whole_node(const StageDefinition& stage) {
  return stage.takes_all_gpus() || !stage.phase;
}

std::optional<Fit> fit_on(const KnownHost& known, const Requirement& requirement) {
  const Host& host = known.host;
  if (host.pool != requirement.pool && !(requirement.pool && host.helps.contains(*requirement.pool))) {
    return std::nullopt;
  }
  const Devices of_stage_type =
      devices_where(host, [&](const Gpu& gpu) { return host.pool || suits(gpu, *requirement.stage); });
  Fit fit{of_stage_type, width_on(host, requirement, of_stage_type.count())};
  // A pool cannot choose the GPUs that it gets, so there a test is waived when it is placed.
  if (!requirement.pool && !requirement.test->device_waivers.empty()) {
    fit.suitable &=
        devices_where(host, [&](const Gpu& gpu) { return !is_skip(requirement.test->waiver_on(gpu)); });
  }
  if (const auto& needed = requirement.demand.memory_mib) {
    const Devices large = fit.suitable & devices_where(host, [&](const Gpu& gpu) {
                            return gpu.memory_mib.value_or(*needed) >= *needed;
                          });
    fit.suitable = large.any() ? large : fit.suitable;
  }
  fit.suitable &= ~known.retired & allowed_by(requirement.restriction, host);
  // A stage that checks the whole machine proves nothing once a GPU is missing.
  if (checks_whole_node(*requirement.stage) && known.retired.any()) {
    fit.suitable.reset();
  }
  return fit;
}

HostCapacity capacity_of(const KnownHost& known, const std::vector<Requirement>& requirements,
                         const std::vector<size_t>& lanes) {
  const Host& host = known.host;
  HostCapacity capacity{host.id, host.gpus.size(), host.slots, host.cpu_slots};
  for (const size_t lane : lanes) {
    if (const auto fit = fit_on(known, requirements[lane])) {
      capacity.fits.emplace(lane, *fit);
    }
  }
  for (const Gpu& gpu : host.gpus) {
    capacity.shareable_mib.push_back(shareable_mib(gpu.memory_mib.value_or(0)));
  }
  return capacity;
}

std::vector<Host> expected_hosts(const std::vector<Requirement>& requirements) {
  std::vector<Host> hosts;
  std::set<PoolId> pools;
  for (const Requirement& requirement : requirements) {
    const StageDefinition& stage = *requirement.stage;
    if (!requirement.pool || requirement.demand == GpuDemand{} || stage.gpus == 0 || stage.nodes > 1 ||
        !pools.insert(*requirement.pool).second) {
      continue;
    }
    const auto memory = memory_of_type(stage.gpu);
    const Gpu gpu{.name = stage.gpu, .memory_mib = memory ? std::optional(memory->least_mib) : std::nullopt};
    hosts.push_back({.gpus = std::vector(std::min(static_cast<size_t>(stage.gpus), k_max_gpus), gpu),
                     .slots = std::numeric_limits<size_t>::max(),
                     .pool = requirement.pool});
  }
  return hosts;
}

}  // namespace proctor
