#include "app/machine.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "gpu/machine_facts.hpp"
#include "gpu/nvidia_smi.hpp"
#include "inputs/source_file.hpp"

namespace proctor {

Inventory load_inventory(const std::optional<std::string>& file, const GpuTypes& types, bool gpus_expected,
                         Diagnostics& diagnostics) {
  Inventory inventory;
  const auto visible = environment_value("CUDA_VISIBLE_DEVICES");
  if (file) {
    const auto source = read_source(*file, *file, diagnostics);
    inventory = source ? parse_inventory(*source, diagnostics) : Inventory{.declared = true};
  } else {
    Probe probe = probe_gpus();
    inventory.gpus = std::move(probe.gpus);
    inventory.probe_error = probe.tool_missing ? "" : probe.error;
    if (!probe.error.empty() && (gpus_expected || !probe.tool_missing)) {
      diagnostics.warning(
          {}, probe.error +
                  (inventory.gpus.empty() ? "; going on without GPUs (--inventory declares them)" : ""));
    }
  }
  if (visible) {
    const bool had_some = !inventory.gpus.empty();
    inventory.gpus = visible_gpus(inventory.gpus, *visible, diagnostics);
    if (had_some && inventory.gpus.empty()) {
      diagnostics.warning({},
                          fmt::format("CUDA_VISIBLE_DEVICES='{}' hides every GPU of this machine", *visible));
    }
  }
  for (Gpu& gpu : inventory.gpus) {
    if (const GpuType* type = types.of_device(gpu.name); type != nullptr && !gpu.capability) {
      gpu.capability = type->capability;
    }
  }
  return inventory;
}

void make_machine_stage(Catalog& catalog, const std::string& list, const std::vector<Gpu>& gpus,
                        Diagnostics& diagnostics) {
  const auto found = catalog.lists.find(list);
  if (found == catalog.lists.end()) {
    diagnostics.error(
        {}, fmt::format("--list: there is no list '{}'{}", list, suggestion(list, catalog.list_names())));
    return;
  }
  StageDefinition stage{.name = list,
                        .where = found->second.where,
                        .list = list,
                        .gpu = gpus.empty() ? k_no_gpu : k_any_gpu,
                        .gpus = static_cast<int>(gpus.size()),
                        .facts = machine_facts(gpus),
                        .silence = catalog.config.project.hang.silence,
                        .retry = catalog.config.project.retry};
  if (!gpus.empty()) {
    const GpuType* type = catalog.config.project.gpu_types.of_device(gpus.front().name);
    stage.further_scopes = {replace_all(stage.facts.at("gpu"), " ", "_")};
    if (type != nullptr) {
      stage.further_scopes.push_back(type->name);
    }
  }
  catalog.definitions = {std::move(stage)};
  catalog.stages = {{list}};
  catalog.needs = {{}};
}

}  // namespace proctor
