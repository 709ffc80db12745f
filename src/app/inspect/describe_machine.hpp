#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "catalog/inventory.hpp"
#include "options/inspect_commands.hpp"

namespace proctor {

struct MachineDescription {
  struct Device {
    Gpu gpu;
    std::optional<std::string> type;  // empty if no GPU type matches the device's name
  };

  std::map<std::string, std::string> facts;
  std::vector<Device> devices;
  bool declared = false;  // by an inventory file
};

// The use case of `facts`. If `project` has no root, only the built-in GPU types are known.
UseCaseResult<MachineDescription> describe_machine(const Project& project, const FactsRequest& request,
                                                   Diagnostics& diagnostics);

}  // namespace proctor
