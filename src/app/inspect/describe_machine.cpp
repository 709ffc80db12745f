#include "app/inspect/describe_machine.hpp"

#include "app/machine.hpp"
#include "gpu/machine_facts.hpp"

namespace proctor {

UseCaseResult<MachineDescription> describe_machine(const Project& project, const FactsRequest& request,
                                                   Diagnostics& diagnostics) {
  Config config;
  if (!project.root.empty()) {
    config = load_config(project, diagnostics);
  }
  const GpuTypes& types = config.project.gpu_types;
  const Inventory inventory = load_inventory(request.inventory, types, true, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  MachineDescription machine{.facts = machine_facts(inventory.gpus), .declared = inventory.declared};
  for (const Gpu& gpu : inventory.gpus) {
    const GpuType* type = types.of_device(gpu.name);
    machine.devices.push_back({gpu, type != nullptr ? std::optional(type->name) : std::nullopt});
  }
  return machine;
}

}  // namespace proctor
