#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/resource_match.hpp"
#include "check/lint.hpp"

namespace proctor {
namespace {

// How far a rule gets with the entry that suits it best.
enum class RuleReach { nothing, only_if_split, shadowed, counts };

void note_reach(const std::vector<ResourceRule>& rules, const StageDefinition& stage, const std::string& id,
                const Runner& runner, std::vector<RuleReach>& reaches) {
  const bool is_split = runner.split != Split::none || selects_from_suite(runner.kind);
  bool is_decided = false;
  for (size_t i = 0; i < rules.size(); ++i) {
    const ResourceRule& rule = rules[i];
    if (may_match(rule, stage, id, runner, is_split)) {
      reaches[i] = std::max(reaches[i], is_decided ? RuleReach::shadowed : RuleReach::counts);
      is_decided =
          is_decided || (rule.marker.empty() && rule.resource_group.empty() && names_test(rule.test, id));
    } else if (runner.kind.has_node_ids && contains(rule.test, "::") &&
               may_match(rule, stage, id, runner, true)) {
      reaches[i] = std::max(reaches[i], RuleReach::only_if_split);
    }
  }
}

std::vector<RuleReach> reaches_of(const TestIndex& index) {
  const Catalog& catalog = index.catalog();
  const std::vector<ResourceRule>& rules = catalog.config.project.resources;
  std::vector<RuleReach> reaches(rules.size());
  for (const std::string& id : rules.empty() ? std::vector<std::string>{} : index.ids()) {
    for (const StagedEntry& placement : index.placements(id)) {
      note_reach(rules, catalog.definition_of(catalog.stages[placement.stage]), id, *placement.runner,
                 reaches);
    }
    // If no stage runs the entry, `run --list` still may.
    if (index.placements(id).empty() && !index.listings(id).empty()) {
      const StageDefinition own{.name = index.listings(id).front().list->name, .gpu = k_all_gpus, .gpus = 0};
      note_reach(rules, own, id, catalog.runner_for(id, own), reaches);
    }
  }
  return reaches;
}

std::string explain_no_match(const ResourceRule& rule, const TestIndex& index) {
  const auto names_a_stage = [&](const std::string& pattern) {
    return std::ranges::any_of(index.catalog().definitions, [&](const StageDefinition& stage) {
      return wildcard_match(pattern, stage.name);
    });
  };
  if (!rule.stages.empty() && rule.stages != ResourceRule{}.stages &&
      std::ranges::none_of(rule.stages, names_a_stage)) {
    return fmt::format("no stage matches '{}'; name a stage without its shard's number", rule.stages.front());
  }
  if (!rule.test.empty() &&
      std::ranges::none_of(index.ids(), [&](const std::string& id) { return names_test(rule.test, id); })) {
    return fmt::format("no entry matches '{}'; correct the pattern, or remove the rule{}", rule.test,
                       did_you_mean(nearest_names(replace_all(rule.test, "*", ""), index.ids())));
  }
  return fmt::format("it matches no {}entry of a stage that has GPUs on one node",
                     !rule.marker.empty()           ? "pytest "
                     : !rule.resource_group.empty() ? "CTest "
                                                    : "");
}

}  // namespace

Findings lint_resources(const TestIndex& index) {
  const std::vector<ResourceRule>& rules = index.catalog().config.project.resources;
  const std::vector<RuleReach> reaches = reaches_of(index);
  Findings findings;
  for (size_t i = 0; i < rules.size(); ++i) {
    const ResourceRule& rule = rules[i];
    const auto add = [&](Severity severity, const std::string& cause) {
      findings.push_back(
          {Rule::dead_pattern, severity, rule.where, "this rule never applies, because " + cause});
    };
    if (reaches[i] == RuleReach::nothing) {
      add(Severity::error, explain_no_match(rule, index));
    } else if (reaches[i] == RuleReach::only_if_split) {
      add(Severity::error,
          fmt::format("'{}' can only match cases of an entry that is not split; give its runner "
                      "'split: case', or list the cases",
                      rule.test));
    } else if (reaches[i] == RuleReach::shadowed) {
      add(Severity::warning,
          "an earlier rule counts for every test that it matches; move it up, or remove it");
    } else if (rule.demand.memory_mib && rule.demand.gpus > 1) {
      findings.push_back({Rule::dead_pattern, Severity::warning, rule.where,
                          "only tests of one GPU share it, so 'gpu_memory_gib' has no effect on a test that "
                          "gets more; remove it, or write 'gpus: 1'"});
    }
  }
  return findings;
}

Findings lint_collected_resources(const TestIndex& index, const std::vector<CaseTraits>& cases) {
  const std::vector<ResourceRule>& rules = index.catalog().config.project.resources;
  const std::vector<RuleReach> reaches = reaches_of(index);
  Findings findings;
  for (size_t i = 0; i < rules.size(); ++i) {
    ResourceRule rule = rules[i];
    if (std::ranges::any_of(index.ids(), [&](const std::string& id) { return names_test(rule.test, id); })) {
      rule.test.clear();
    }
    if (reaches[i] == RuleReach::counts && !is_unconditional(rule) &&
        std::ranges::none_of(cases, [&](const CaseTraits& one) { return matches(rule, one); })) {
      std::vector<std::string> conditions{
          rule.test.empty() ? "" : fmt::format("matches '{}'", rule.test),
          rule.marker.empty() ? "" : fmt::format("has the marker '{}'", rule.marker),
          rule.resource_group.empty() ? ""
                                      : fmt::format("asks for '{}' in RESOURCE_GROUPS", rule.resource_group)};
      std::erase(conditions, "");
      findings.push_back(
          {Rule::dead_pattern, Severity::error, rule.where,
           fmt::format("this rule never applies, because no collected test {}; correct the rule, "
                       "or remove it",
                       join(conditions, " and "))});
    }
  }
  return findings;
}

}  // namespace proctor
