#include "server/checkout/added_waivers.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "app/waive_file.hpp"
#include "base/wildcard.hpp"
#include "evidence/stage_inputs.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/selection.hpp"
#include "waivers/diff.hpp"

namespace proctor {
namespace {

// Returns the definitions that would make a test run or use a GPU, themselves or through what they need.
std::set<size_t> costly_definitions(const Catalog& catalog) {
  std::set<size_t> costly;
  for (bool has_grown = true; has_grown;) {
    const size_t known = costly.size();
    for (size_t i = 0; i < catalog.definitions.size(); ++i) {
      const StageDefinition& stage = catalog.definitions[i];
      if (!stage.is_step() || stage.gpus > 0 || stage.takes_all_gpus() ||
          std::ranges::any_of(catalog.needs[i], [&](size_t need) {
            return costly.contains(catalog.stages[need].definition);
          })) {
        costly.insert(i);
      }
    }
    has_grown = costly.size() > known;
  }
  return costly;
}

// Returns the patterns of the stages that the project's rules ask for when only this file changes.
std::vector<std::string> stages_asked_for(const ChangeRules& rules, const std::string& file) {
  const auto applies = [&](const auto& rule) { return any_wildcard_matches(rule.paths, file); };
  std::vector<std::string> patterns;
  if (const auto only = std::ranges::find_if(rules.only, applies); only != rules.only.end()) {
    patterns = only->keep.value_or(std::vector<std::string>{});
  }
  for (const ChangeRules::Add& rule : rules.add) {
    if (applies(rule)) {
      patterns.insert(patterns.end(), rule.stages.begin(), rule.stages.end());
    }
  }
  return patterns;
}

// Every file is an input of a step by default, so only a step's own `only` says that it reads this one.
bool reads_waive_file(const Catalog& catalog, const StageDefinition& stage) {
  const std::string file = waive_file_name(catalog.config);
  return !stage.inputs.only.empty() && InputSelector(catalog, stage).includes(file) &&
         std::ranges::any_of(stage.inputs.only, [&](const std::string& pattern) {
           return input_pattern_matches(pattern, file);
         });
}

bool is_relied_on(const Catalog& catalog, const EffectChange& change, const Occurrence& occurrence,
                  const CtestTies& ties) {
  const EntryMatch& match = occurrence.match;
  const auto judges_entry = [&](const Floor& floor) { return wildcard_match(floor.test, match.entry); };
  return change.after == Marker::skip &&
         ((!match.whole() && std::ranges::any_of(catalog.config.project.floors, judges_entry)) ||
          (selects_from_suite(occurrence.placement->runner->kind) &&
           ties.is_within(CtestTies::Reach::providers, change.test)));
}

}  // namespace

bool only_adds_waivers(const Waivers& before, const Catalog& after) {
  const TestIndex index(after);
  const WaiverDiff diff = diff_waivers(index, before, after.waivers);
  // A new waiver takes the place of a line without a marker.
  const auto is_addition = [](const LineChange& change) {
    return change.after != nullptr && change.after->marker &&
           (change.before == nullptr || !change.before->marker);
  };
  return !diff.lines.empty() && std::ranges::all_of(diff.lines, is_addition) &&
         std::ranges::all_of(diff.effects, [](const EffectChange& change) {
           return change.after == Marker::skip || (change.after && !change.before);
         });
}

std::set<std::string> stages_relying_on_waived(const Waivers& before, const Catalog& after,
                                               const CtestTies& ties) {
  const TestIndex index(after);
  const WaiverDiff diff = diff_waivers(index, before, after.waivers);
  std::set<std::string> names;
  for (const EffectChange& change : diff.effects) {
    for (const Occurrence& occurrence : change.occurrences) {
      if (is_relied_on(after, change, occurrence, ties)) {
        names.insert(after.definition_of(after.stages[occurrence.placement->stage]).name);
      }
    }
  }
  return names;
}

void select_only_checks(Catalog& catalog, const std::string& waive_file,
                        const std::set<std::string>& relying) {
  std::set<size_t> left_out = costly_definitions(catalog);
  for (const std::vector<size_t>& needs : catalog.needs) {
    for (const size_t need : needs) {
      const size_t needed = catalog.stages[need].definition;
      if (const auto& outputs = catalog.definitions[needed].outputs; !outputs || !outputs->empty()) {
        left_out.insert(needed);
      }
    }
  }
  const auto asked_for = stages_asked_for(catalog.config.policy.changes, waive_file);
  for (const Stage& stage : catalog.stages) {
    const StageDefinition& definition = catalog.definition_of(stage);
    if (relying.contains(definition.name) || matches_stage(catalog, stage, asked_for) ||
        reads_waive_file(catalog, definition)) {
      left_out.erase(stage.definition);
    }
  }
  // Only the first rule that matches applies, so the project's own rules must leave these stages out too.
  auto& rules = catalog.config.policy.changes.only;
  rules.push_back({.paths = {waive_file}, .where = {"it only adds waivers"}});
  for (ChangeRules::Only& rule : rules) {
    for (const size_t definition : left_out) {
      rule.drop.push_back(catalog.definitions[definition].name);
    }
  }
}

}  // namespace proctor
