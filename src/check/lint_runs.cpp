#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/suggest.hpp"
#include "check/entry_syntax.hpp"
#include "check/lint.hpp"
#include "plan/dead_patterns.hpp"
#include "plan/facts.hpp"

namespace proctor {
namespace {

void lint_patterns(const Catalog& catalog, Findings& findings) {
  Diagnostics dead;
  check_floor_patterns(catalog, dead);
  check_change_patterns(catalog, dead);
  for (const Diagnostic& diagnostic : dead.all()) {
    findings.push_back({Rule::dead_pattern, diagnostic.severity, diagnostic.where, diagnostic.message});
  }
}

// Checks the entry under each runner that a stage gives it. If no stage runs it, `run --list` still may.
Result<> check_listed_entry(const TestIndex& index, const std::string& id) {
  const Catalog& catalog = index.catalog();
  for (const StagedEntry& placement : index.placements(id)) {
    if (auto checked = check_entry_syntax(id, *placement.runner); !checked) {
      return checked;
    }
  }
  if (!index.placements(id).empty()) {
    return {};
  }
  return check_entry_syntax(id, catalog.runner_for(id, {.name = index.listings(id).front().list->name}));
}

void lint_entry_syntax(const TestIndex& index, Findings& findings) {
  for (const std::string& id : index.ids()) {
    if (const auto checked = index.listings(id).empty() ? Result<>{} : check_listed_entry(index, id);
        !checked) {
      for (const Listing& listing : index.listings(id)) {
        findings.push_back({Rule::shell_syntax, Severity::error, listing.where(), checked.error().message});
      }
    }
  }
}

// A name that resembles no known fact is only a warning, because `list --match` can supply any fact.
void lint_fact_names(const Catalog& catalog, Findings& findings) {
  std::set<std::string> known = built_in_fact_names();
  for (const StageDefinition& stage : catalog.definitions) {
    for (const auto& [name, value] : stage.facts) {
      known.insert(name);
    }
  }
  const std::vector<std::string> names(known.begin(), known.end());
  for (const auto& [name, list] : catalog.lists) {
    for (const Block& block : list.blocks) {
      for (const Clause& clause : block.clauses) {
        if (known.contains(clause.fact)) {
          continue;
        }
        const auto nearest = nearest_names(clause.fact, names);
        findings.push_back(
            {Rule::unknown_fact,
             nearest.empty() ? Severity::warning : Severity::error,
             {list.where.file, clause.line},
             fmt::format("no stage or machine has the fact '{}', so this clause always holds; correct the "
                         "name, or give the fact to a stage under 'facts'{}",
                         clause.fact, did_you_mean(nearest))});
      }
    }
  }
}

void lint_stage_memory(const Catalog& catalog, Findings& findings) {
  for (const StageDefinition& stage : catalog.definitions) {
    const auto list = catalog.lists.find(stage.list);
    if (list == catalog.lists.end() || stage.disabled) {
      continue;
    }
    if (const auto problem = explain_unknown_gpu_fact(stage, list->second)) {
      findings.push_back({Rule::unknown_fact, Severity::error, stage.where, *problem});
    }
  }
}

}  // namespace

Findings lint_runs(const TestIndex& index) {
  Findings findings = lint_resources(index);
  lint_patterns(index.catalog(), findings);
  lint_entry_syntax(index, findings);
  lint_fact_names(index.catalog(), findings);
  lint_stage_memory(index.catalog(), findings);
  return findings;
}

}  // namespace proctor
