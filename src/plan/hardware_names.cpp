#include "plan/hardware_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {
namespace {

bool takes_any_model(const StageDefinition& stage) {
  return stage.gpu == k_any_gpu || stage.takes_all_gpus();
}

// Also reads nvcc's spellings, such as sm_90a.
std::optional<int> typed_architecture(const std::string& typed) {
  std::string packed = replace_all(lower(typed), "_", "");
  if (packed.ends_with('a') || packed.ends_with('f')) {
    packed.pop_back();
  }
  return scope_sm(packed);
}

std::optional<int> stage_architecture(const StageDefinition& stage) {
  return stage.gpu_type && stage.gpu_type->capability ? std::optional(stage.gpu_type->capability->sm())
                                                      : std::nullopt;
}

std::vector<std::string> stage_gpu_types(const Catalog& catalog) {
  std::set<std::string> types;
  for (const StageDefinition& stage : catalog.definitions) {
    types.insert(stage.gpu);
  }
  return {types.begin(), types.end()};
}

// Returns the GPU types that match, or else the stages that do.
std::vector<std::string> scopes_spelled(const Catalog& catalog, const std::string& typed) {
  const auto matches = [&](const std::string& name) { return wildcard_match(typed, name, Case::ignored); };
  std::set<std::string> types;
  std::vector<std::string> stages;
  for (const Stage& stage : catalog.stages) {
    const StageDefinition& definition = catalog.definition_of(stage);
    if (!takes_any_model(definition) && matches(definition.gpu)) {
      types.insert(definition.gpu);
    } else if (matches(leading_gpu_type(stage.name))) {
      types.insert(leading_gpu_type(stage.name));
    } else if (matches(stage.name) || matches(definition.name)) {
      stages.push_back(stage.name);
    }
  }
  return types.empty() ? stages : std::vector(types.begin(), types.end());
}

}  // namespace

std::vector<std::string> hardware_names(const StageDefinition& stage, const GpuTypes& types,
                                        const Gpu* device) {
  std::vector<std::string> names{stage.gpu};
  if (stage.gpu_type) {
    names.push_back(stage.gpu_type->name);
  }
  if (device != nullptr) {
    const GpuType* model = types.of_device(device->name);
    names.push_back(model != nullptr ? model->name : device->name);
  }
  if (const auto sm = device != nullptr && device->sm() ? device->sm() : stage_architecture(stage)) {
    names.push_back(architecture_scope(*sm));
  }
  return names;
}

bool names_hardware(const std::string& pattern, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return wildcard_match(pattern, name, Case::ignored) &&
           (!scope_sm(name) || lower(pattern).starts_with(k_architecture_prefix));
  });
}

bool has_gpu_type(const StageDefinition& stage, const std::string& typed) {
  const auto sm = typed_architecture(typed);
  return wildcard_match(typed, stage.gpu, Case::ignored) || (sm && sm == stage_architecture(stage));
}

std::vector<std::string> spellings_of_model(const Catalog& catalog, const std::string& typed) {
  const GpuType* model = catalog.config.project.gpu_types.resolve(typed);
  std::set<std::string> spellings;
  for (const StageDefinition& stage : catalog.definitions) {
    if (model != nullptr && stage.gpu_type && stage.gpu_type->name == model->name) {
      spellings.insert(stage.gpu);
    }
  }
  return {spellings.begin(), spellings.end()};
}

std::string gpu_type_hint(const Catalog& catalog, const std::string& typed) {
  if (const auto same = spellings_of_model(catalog, typed); !same.empty()) {
    return did_you_mean(same);
  }
  const auto known = stage_gpu_types(catalog);
  const bool is_other_hardware =
      catalog.config.project.gpu_types.resolve(typed) != nullptr || typed_architecture(typed);
  constexpr size_t k_most_listed = 24;
  return is_other_hardware ? "; the stages have " + join_some(known, k_most_listed)
                           : suggestion(typed, known);
}

Result<NamedHardware> resolve_hardware(const Catalog& catalog, const std::string& typed) {
  const bool any_model = std::ranges::any_of(catalog.definitions, takes_any_model);
  NamedHardware named{scopes_spelled(catalog, typed), spellings_of_model(catalog, typed)};
  if (const auto sm = typed_architecture(typed); sm && named.scopes.empty()) {
    const auto has_it = [&](const StageDefinition& stage) { return stage_architecture(stage) == sm; };
    if (any_model || std::ranges::any_of(catalog.definitions, has_it)) {
      return NamedHardware{{architecture_scope(*sm)}};
    }
  }
  // A stage's name holds its model, but means only that stage.
  if (contains(typed, "-") && (!named.scopes.empty() || !contains(typed, " "))) {
    named.same_model.clear();
  } else if (named.scopes.empty()) {
    named.scopes = named.same_model;
    const GpuType* model = catalog.config.project.gpu_types.resolve(typed);
    if (any_model && model != nullptr && std::ranges::count(named.scopes, model->name) == 0) {
      named.scopes.push_back(model->name);
    }
  }
  if (named.scopes.empty()) {
    std::vector<std::string> stages;
    std::ranges::transform(catalog.stages, std::back_inserter(stages), &Stage::name);
    const std::string near_stage = contains(typed, "-") ? did_you_mean(nearest_names(typed, stages)) : "";
    return fail(ErrorKind::invalid_input,
                fmt::format("no stage has the name, GPU type or architecture '{}'{}", typed,
                            near_stage.empty() ? gpu_type_hint(catalog, typed) : near_stage));
  }
  std::erase_if(named.same_model,
                [&](const std::string& spelling) { return std::ranges::count(named.scopes, spelling) > 0; });
  return named;
}

}  // namespace proctor
