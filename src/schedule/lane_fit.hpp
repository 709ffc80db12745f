#pragma once

// Works out which GPUs of a host a unit may use, and how many it takes.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/stage_tests.hpp"
#include "schedule/packer.hpp"

namespace proctor {

// Narrows where one attempt may run. The default allows every GPU.
struct Restriction {
  std::optional<HostId> host;
  std::map<HostId, Devices> excluded;
  std::optional<std::string> model;  // the name that its GPUs must have

  bool operator==(const Restriction&) const = default;
};

// What a lane's units need, in the form of one test that stands for all of them.
struct Requirement {
  const StageDefinition* stage = nullptr;
  const PlannedTest* test = nullptr;
  std::optional<PoolId> pool;
  GpuDemand demand;
  Restriction restriction;
};

// A host, with what the run has learnt about it.
struct KnownHost {
  Host host;
  Devices retired;
  std::string retirement;  // says which device was retired last, and why
  bool removed = false;
};

// A list that is run without a stage stands for the machine, as a stage with `gpu: all` does.
bool checks_whole_node(const StageDefinition& stage);

std::optional<Fit> fit_on(const KnownHost& known, const Requirement& requirement);
// There is one requirement for each lane. Only the `lanes` are considered.
HostCapacity capacity_of(const KnownHost& known, const std::vector<Requirement>& requirements,
                         const std::vector<size_t>& lanes);

// A pool gets its hosts only after the start order is fixed. This returns a host like those to come, for each
// pool in which tests take only a part of a host.
std::vector<Host> expected_hosts(const std::vector<Requirement>& requirements);

}  // namespace proctor
