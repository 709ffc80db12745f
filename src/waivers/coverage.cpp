#include "waivers/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "plan/hardware_names.hpp"

namespace proctor {

const StageDefinition& stage_of(const Catalog& catalog, const Occurrence& occurrence) {
  return catalog.definition_of(catalog.stages[occurrence.placement->stage]);
}

bool lies_in_scopes(const Catalog& catalog, const std::vector<std::string>& scopes,
                    const Occurrence& occurrence) {
  return std::ranges::any_of(
      scopes, [&](const std::string& scope) { return covers(catalog, Waiver{scope}, occurrence); });
}

std::string hardware_scope(const StageDefinition& stage, const std::string& model) {
  if (stage.gpu != k_any_gpu && !stage.takes_all_gpus()) {
    return stage.gpu;
  }
  return model.empty() ? leading_gpu_type(stage.name) : model;
}

std::optional<std::string> first_scope_within(const TestIndex& index, const std::string& test,
                                              const std::vector<std::string>& candidates,
                                              const std::function<bool(const Occurrence&)>& is_allowed) {
  for (const std::string& scope : candidates) {
    const auto covered = occurrences_of(index, Waiver{scope, test});
    if (!covered.empty() && !contains(scope, "/") && std::ranges::all_of(covered, is_allowed)) {
      return scope;
    }
  }
  return std::nullopt;
}

bool is_in_list_without_stage(const TestIndex& index, const std::string& test) {
  const auto& stages = index.catalog().definitions;
  return std::ranges::any_of(index.entry_matches(test), [&](const EntryMatch& match) {
    return std::ranges::any_of(index.listings(match.entry), [&](const Listing& listing) {
      return std::ranges::find(stages, listing.list->name, &StageDefinition::list) == stages.end();
    });
  });
}

Result<std::vector<std::string>> scopes_of_hardware(const Catalog& catalog, const std::string& typed) {
  if (printable_line(typed) != typed) {
    return fail(ErrorKind::invalid_input,
                fmt::format("no stage has the hardware '{}'", printable_line(typed)));
  }
  // A product such as H100_NVL must not be widened to its model.
  const GpuTypes& types = catalog.config.project.gpu_types;
  const auto is_spelled = [&](const StageDefinition& stage) { return equal_ignoring_case(stage.gpu, typed); };
  if (types.named(typed) == nullptr && DeviceScope::parse(typed, types) &&
      std::ranges::none_of(catalog.definitions, is_spelled) && !scope_sm(typed)) {
    return std::vector{typed};
  }
  return resolve_hardware(catalog, typed).map([&](NamedHardware named) {
    std::vector<std::string>& scopes = named.scopes;
    for (const StageDefinition& stage : catalog.definitions) {
      std::vector<std::string> shards;
      for (int shard = 0; stage.shards && shard < stage.shard_count(); ++shard) {
        shards.push_back(stage.stage_name(shard));
      }
      const auto is_named = [&](const std::string& shard) { return std::ranges::count(scopes, shard) > 0; };
      if (!shards.empty() && typed != shards.front() && std::ranges::all_of(shards, is_named)) {
        std::erase_if(scopes,
                      [&](const std::string& scope) { return std::ranges::count(shards, scope) > 0; });
        scopes.push_back(stage.name);
      }
    }
    return std::move(scopes);
  });
}

}  // namespace proctor
