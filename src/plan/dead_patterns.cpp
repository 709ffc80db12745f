#include "plan/dead_patterns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/device_scopes.hpp"
#include "plan/hardware_names.hpp"
#include "plan/selection_flags.hpp"

namespace proctor {
namespace {

std::vector<std::string> all_stage_names(const Catalog& catalog) {
  std::vector<std::string> names;
  for (const Stage& stage : catalog.stages) {
    if (stage.shard == 0 && catalog.definition_of(stage).shards) {
      names.push_back(catalog.definition_of(stage).name);
    }
    names.push_back(stage.name);
  }
  return names;
}

std::vector<std::string> all_test_ids(const Catalog& catalog) {
  std::vector<std::string> ids;
  for (const auto& [name, list] : catalog.lists) {
    for (const Block& block : list.blocks) {
      std::ranges::transform(block.entries, std::back_inserter(ids), &Entry::id);
    }
  }
  for (const StageDefinition& stage : catalog.definitions) {
    if (stage.is_step()) {
      ids.push_back(quote_words(stage.step));
    }
  }
  return ids;
}

// Returns every name that a floor's `gpu` can be compared with when a test ends.
std::vector<std::string> all_gpu_names(const Catalog& catalog) {
  auto names = catalog.config.project.gpu_types.names();
  for (const std::string& type : catalog.config.project.gpu_types.names()) {
    if (const auto capability = catalog.config.project.gpu_types.named(type)->capability) {
      names.push_back(architecture_scope(capability->sm()));
    }
  }
  names.emplace_back(k_no_gpu);
  for (const StageDefinition& stage : catalog.definitions) {
    if (std::ranges::find(names, stage.gpu) == names.end()) {
      names.push_back(stage.gpu);
    }
  }
  return names;
}

bool matches_some_name(const std::string& pattern, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) { return wildcard_match(pattern, name); });
}

}  // namespace

void check_floor_patterns(const Catalog& catalog, Diagnostics& diagnostics) {
  if (catalog.config.project.floors.empty()) {
    return;
  }
  const auto ids = all_test_ids(catalog);
  const auto gpus = all_gpu_names(catalog);
  for (const Floor& floor : catalog.config.project.floors) {
    if (!matches_some_name(floor.test, ids)) {
      diagnostics.error(
          floor.where,
          fmt::format("this floor never applies, because no entry or step matches '{}'; correct "
                      "the pattern, or remove the floor{}",
                      floor.test, did_you_mean(nearest_names(replace_all(floor.test, "*", ""), ids))));
    }
    if (!names_hardware(floor.gpu, gpus)) {
      diagnostics.error(
          floor.where,
          fmt::format("this floor never applies, because no GPU type matches '{}'; correct the "
                      "pattern, or add the type to gpu_types{}",
                      floor.gpu, did_you_mean(nearest_names(replace_all(floor.gpu, "*", ""), gpus))));
    }
  }
}

void check_change_patterns(const Catalog& catalog, Diagnostics& diagnostics) {
  const auto check = [&](const std::vector<std::string>& patterns, const Location& where) {
    for (const std::string& pattern : patterns) {
      if (!matches_some_stage(catalog, pattern)) {
        diagnostics.error(where, explain_dead_stage_pattern(catalog, pattern));
      }
    }
  };
  for (const ChangeRules::Add& rule : catalog.config.policy.changes.add) {
    check(rule.stages, rule.where);
  }
  for (const ChangeRules::Only& rule : catalog.config.policy.changes.only) {
    if (rule.keep) {
      check(*rule.keep, rule.where);
    }
    check(rule.drop, rule.where);
  }
}

bool matches_some_stage(const Catalog& catalog, const std::string& pattern) {
  return std::ranges::any_of(catalog.stages, [&](const Stage& stage) {
    return wildcard_match(pattern, stage.name) || wildcard_match(pattern, catalog.definition_of(stage).name);
  });
}

std::string explain_dead_stage_pattern(const Catalog& catalog, const std::string& pattern) {
  return fmt::format("no stage matches '{}' in this change rule; correct the pattern, or remove it{}",
                     pattern, stage_hint(catalog, pattern));
}

std::string stage_hint(const Catalog& catalog, const std::string& pattern) {
  const auto names = all_stage_names(catalog);
  const std::string widened = widened_pattern(pattern);
  if (matches_some_name(widened, names)) {
    return did_you_mean({widened});
  }
  auto nearest = nearest_names(replace_all(pattern, "*", ""), names);
  if (nearest.empty()) {
    std::ranges::copy_if(names, std::back_inserter(nearest), [&](const std::string& name) {
      return nearest.size() < 3 && wildcard_match(widened, name, Case::ignored);
    });
  }
  return nearest.empty() ? "; 'proctor stages' lists them" : did_you_mean(nearest);
}

}  // namespace proctor
