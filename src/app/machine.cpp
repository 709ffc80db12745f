#include "app/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/health.hpp"
#include "gpu/machine_facts.hpp"
#include "gpu/nvidia_smi.hpp"
#include "inputs/source_file.hpp"
#include "plan/facts.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

std::set<std::string> device_fact_names() {
  std::set<std::string> names;
  for (const auto& [name, value] : device_facts({.capability = ComputeCapability{}, .memory_mib = 0})) {
    names.insert(name);
  }
  return names;
}

// Gives the stage the facts of this GPU. The stage gets a GPU type that has all the names of the GPU's own
// type, but that every device fits.
StageDefinition with_device_facts(StageDefinition stage, const Gpu& gpu, const GpuTypes& types) {
  std::ranges::for_each(device_fact_names(), [&](const std::string& name) { stage.facts.erase(name); });
  stage.facts.merge(device_facts(gpu));
  stage.gpu_type = GpuType{.name = stage.facts.extract("gpu").mapped(), .devices = {"*"}};
  stage.further_scopes = {replace_all(stage.gpu_type->name, " ", "_")};
  if (const GpuType* type = types.of_device(gpu.name)) {
    stage.gpu_type->names = gpu_type_names(*type);
    stage.further_scopes.push_back(type->name);
  }
  return stage;
}

std::set<std::string> unknown_machine_facts(const StageDefinition& stage, const Inventory& inventory) {
  std::set<std::string> unknown;
  const bool probe_failed = !inventory.probe_error.empty();
  const auto of_device = device_fact_names();
  for (const std::string& name : of_device) {
    if (inventory.gpus.empty() ? probe_failed : name != "gpu" && !stage.facts.contains(name)) {
      unknown.insert(name);
    }
  }
  for (const auto& [name, value] : stage.facts) {
    if (value == k_no_value && !of_device.contains(name)) {
      unknown.insert(name);
    }
  }
  return unknown;
}

// A user who hides every GPU has no use for the driver, so its failure does not count then.
Inventory probe_inventory(const std::optional<std::string>& visible, bool gpus_expected,
                          Diagnostics& diagnostics) {
  UsableGpus found = find_usable_gpus(diagnostics);
  const std::string trouble =
      found.faults + (found.faults.empty() || found.error.empty() ? "" : "; ") + found.error;
  if (!trouble.empty() && (gpus_expected || !found.tool_missing())) {
    diagnostics.warning(
        {},
        trouble + (found.sample->gpus.empty() ? "; going on without GPUs (--inventory declares them)" : ""));
  }
  const bool counts = !found.tool_missing() && visible != "" && visible != "-1";
  return {.gpus = std::move(found.gpus), .probe_error = counts ? trouble : "", .sample = found.sample};
}

// `stages` holds the machine's stage as it would be with the facts of each of its GPUs.
bool check_machine_facts(const std::vector<StageDefinition>& stages, const TestList& list,
                         const Inventory& inventory, Diagnostics& diagnostics) {
  const auto refuse = [&](const Clause& clause, std::string_view problem) {
    diagnostics.error(
        {list.where.file, clause.line},
        fmt::format("--list: this block depends on the fact '{}', which {}", clause.fact, problem));
    return false;
  };
  const Facts first = stage_facts(stages.front());
  for (const StageDefinition& stage : stages) {
    const Facts facts = stage_facts(stage);
    if (const Clause* clause = first_undecided_clause(list, facts, unknown_machine_facts(stage, inventory))) {
      const bool can_declare =
          (clause->fact == "system_gpu_count" || device_fact_names().contains(clause->fact)) &&
          std::ranges::none_of(inventory.gpus, is_mig_instance);
      return refuse(*clause, fmt::format("is not known on this machine; {}run the list through a stage that "
                                         "has the fact under 'facts'",
                                         can_declare ? "declare it with --inventory, or " : ""));
    }
    for (const Block& block : list.blocks) {
      const Clause* on_first = first_failing_clause(block, first);
      const Clause* on_this = first_failing_clause(block, facts);
      if ((on_first == nullptr) != (on_this == nullptr) && !block.entries.empty()) {
        return refuse(
            on_first != nullptr ? *on_first : *on_this,
            "differs between this machine's GPUs; choose GPUs of one kind with CUDA_VISIBLE_DEVICES");
      }
    }
  }
  return true;
}

}  // namespace

Inventory load_inventory(const std::optional<std::string>& file, const GpuTypes& types, bool gpus_expected,
                         Diagnostics& diagnostics) {
  Inventory inventory;
  const auto visible = environment_value("CUDA_VISIBLE_DEVICES");
  bool had_some = false;
  if (file) {
    const auto source = read_source(*file, *file, diagnostics);
    inventory = source ? parse_inventory(*source, diagnostics) : Inventory{.declared = true};
    had_some = !inventory.gpus.empty();
    if (visible) {
      inventory.gpus = visible_gpus(inventory.gpus, *visible, diagnostics);
    }
  } else {
    inventory = probe_inventory(visible, gpus_expected, diagnostics);
    had_some = !inventory.sample->gpus.empty();
  }
  if (visible && had_some && inventory.gpus.empty() && inventory.probe_error.empty()) {
    if (visible->starts_with("MIG-")) {
      inventory.probe_error = "the model of a MIG instance is not known on a machine with several GPU models";
      diagnostics.warning({}, inventory.probe_error);
    } else {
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

bool make_machine_stage(Catalog& catalog, const std::string& list, const Inventory& inventory,
                        Diagnostics& diagnostics) {
  const TestList& found = catalog.lists.at(list);
  const std::vector<Gpu>& gpus = inventory.gpus;
  StageDefinition stage{.name = list,
                        .where = found.where,
                        .list = list,
                        .gpu = gpus.empty() ? k_no_gpu : k_any_gpu,
                        .gpus = usable_together(gpus),
                        .facts = machine_facts(gpus),
                        .silence = catalog.config.project.hang.silence,
                        .retry = catalog.config.project.retry};
  std::vector<StageDefinition> by_device;
  std::ranges::transform(gpus, std::back_inserter(by_device), [&](const Gpu& gpu) {
    return with_device_facts(stage, gpu, catalog.config.project.gpu_types);
  });
  if (gpus.empty()) {
    // An absent fact would satisfy every clause about it.
    for (const std::string& name : device_fact_names()) {
      stage.facts[name] = k_no_value;
    }
    by_device.push_back(std::move(stage));
  }
  if (!check_machine_facts(by_device, found, inventory, diagnostics)) {
    return false;
  }
  catalog.definitions = {std::move(by_device.front())};
  catalog.stages = {{list}};
  catalog.needs = {{}};
  return true;
}

}  // namespace proctor
