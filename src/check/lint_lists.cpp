#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "check/lint.hpp"
#include "plan/facts.hpp"

namespace proctor {
namespace {

using StagesOfList = std::vector<const StageDefinition*>;

// Says why the nearest stage does not select the block. The nearest stage is the one that fails the fewest
// clauses, because the block was most likely meant for it.
std::string nearest_miss(const Block& block, const StagesOfList& stages) {
  const auto misses = [&](const StageDefinition* stage) {
    const Facts facts = stage_facts(*stage);
    return std::ranges::count_if(block.clauses, [&](const Clause& clause) { return !holds(clause, facts); });
  };
  const StageDefinition& nearest = *std::ranges::min(stages, {}, misses);
  const Facts facts = stage_facts(nearest);
  const Clause& clause = *first_failing_clause(block, facts);
  return fmt::format("line {} wants '{}', but for {}, the nearest, it is {}", clause.line, to_string(clause),
                     nearest.name, facts.at(clause.fact).front());
}

void lint_repeats_in_block(const TestList& list, const Block& block, Findings& findings) {
  std::unordered_map<std::string_view, const Entry*> first;
  std::set<std::string_view> varied;
  for (const Entry& entry : block.entries) {
    const Entry& earlier = *first.emplace(entry.id, &entry).first->second;
    if (earlier.written != entry.written || earlier.launch != entry.launch) {
      varied.insert(entry.id);
    }
  }
  for (const Entry& entry : block.entries) {
    if (const Entry* earlier = first.at(entry.id); earlier != &entry) {
      const bool alike = !varied.contains(entry.id);
      findings.push_back({Rule::repeated_entry,
                          Severity::warning,
                          {list.where.file, entry.line},
                          fmt::format("'{}' is already on line {}, and runs once{}; keep one line", entry.id,
                                      earlier->line, alike ? "" : ", with the last line's markers"),
                          alike && entry.line != earlier->line ? std::optional(LineFix{.only = entry.written})
                                                               : std::nullopt});
    }
  }
}

void lint_list(const TestList& list, const StagesOfList& stages, Findings& findings) {
  std::set<const Block*> selected;
  std::set<const Entry*> reported;
  for (const StageDefinition* stage : stages) {
    const Facts facts = stage_facts(*stage);
    std::unordered_map<std::string_view, std::pair<const Block*, int>> seen;
    for (const Block& block : list.blocks) {
      if (first_failing_clause(block, facts) != nullptr) {
        continue;
      }
      selected.insert(&block);
      for (const Entry& entry : block.entries) {
        const auto [first_block, line] = seen.try_emplace(entry.id, &block, entry.line).first->second;
        if (first_block != &block && reported.insert(&entry).second) {
          findings.push_back({Rule::repeated_entry,
                              Severity::warning,
                              {list.where.file, entry.line},
                              fmt::format("{} already gets '{}' from line {}, and runs it once", stage->name,
                                          entry.id, line)});
        }
      }
    }
    if (seen.empty() && !stage->disabled) {
      findings.push_back(
          {Rule::empty_stage, Severity::error, stage->where, explain_empty_stage(*stage, list)});
    }
  }
  for (const Block& block : list.blocks) {
    lint_repeats_in_block(list, block, findings);
    if (!stages.empty() && !selected.contains(&block) && !block.entries.empty()) {
      findings.push_back({Rule::unselected_block,
                          Severity::warning,
                          {list.where.file, block.line},
                          fmt::format("no stage selects this block of {}: {}",
                                      counted(block.entries.size(), "test"), nearest_miss(block, stages))});
    }
  }
}

}  // namespace

Findings lint_lists_and_stages(const Catalog& catalog) {
  Findings findings;
  std::map<std::string, StagesOfList> stages_by_list;
  std::set<std::string> unknown_types;
  for (const StageDefinition& stage : catalog.definitions) {
    stages_by_list[stage.list].push_back(&stage);
    if (!stage.known_gpu_type && !stage.disabled && unknown_types.insert(stage.gpu).second) {
      findings.push_back(
          {Rule::unknown_gpu_type, Severity::warning, stage.where,
           fmt::format("'{}' is no known GPU type; describe it under gpu_types in {}{}", stage.gpu,
                       k_config_file,
                       did_you_mean(nearest_names(stage.gpu, catalog.config.project.gpu_types.names())))});
    }
  }
  if (catalog.stages.empty()) {
    findings.push_back({Rule::unselected_block,
                        Severity::warning,
                        {k_config_file},
                        "the project defines no stage, so conditions and scopes are not checked"});
  }
  for (const auto& [name, list] : catalog.lists) {
    if (!catalog.stages.empty() && stages_by_list[name].empty()) {
      findings.push_back(
          {Rule::unselected_block, Severity::warning, list.where,
           fmt::format("no stage names the list '{0}', so only 'run --list {0}' runs it", name)});
    }
    lint_list(list, stages_by_list[name], findings);
  }
  return findings;
}

}  // namespace proctor
