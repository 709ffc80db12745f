#include "plan/facts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

bool equal_terms(const std::string& term, const std::string& fact) {
  if (term == fact) {
    return true;
  }
  if (const auto number = parse_number(term)) {
    return number == parse_number(fact);
  }
  return (lower(term) == "true" || lower(term) == "false") && equal_ignoring_case(term, fact);
}

bool meets(const Bound& bound, double value) {
  switch (bound.kind) {
    case Bound::Kind::gte:
      return value >= bound.value;
    case Bound::Kind::gt:
      return value > bound.value;
    case Bound::Kind::lte:
      return value <= bound.value;
    case Bound::Kind::lt:
      break;
  }
  return value < bound.value;
}

bool fits(const Clause& clause, const std::string& fact) {
  if (clause.kind == Clause::Kind::term) {
    return std::ranges::any_of(clause.values,
                               [&](const std::string& term) { return equal_terms(term, fact); });
  }
  if (clause.kind == Clause::Kind::wildcard) {
    return any_wildcard_matches(clause.values, fact, Case::ignored);
  }
  const auto number = parse_number(fact);
  return number &&
         std::ranges::all_of(clause.bounds, [&](const Bound& bound) { return meets(bound, *number); });
}

}  // namespace

std::map<std::string, std::string> capability_facts(ComputeCapability capability) {
  const auto from = [&](int sm) { return capability.sm() >= sm ? "true" : "false"; };
  return {{"compute_capability", to_string(capability)},
          {"supports_int8", from(61)},
          {"supports_tf32", from(80)},
          {"supports_fp8", from(89)}};
}

Facts stage_facts(const StageDefinition& stage) {
  Facts facts{{"system_gpu_count", {std::to_string(stage.gpus)}}};
  if (stage.phase) {
    facts["stage"] = {std::string(to_string(*stage.phase))};
  }
  if (!stage.backend.empty()) {
    facts["backend"] = {stage.backend};
  }
  if (const auto& type = stage.gpu_type) {
    auto& names = facts["gpu"] = {stage.gpu, type->name};
    names.insert(names.end(), type->names.begin(), type->names.end());
    if (type->capability) {
      for (const auto& [name, value] : capability_facts(*type->capability)) {
        facts[name] = {value};
      }
    }
  }
  for (const auto& [name, value] : stage.facts) {
    facts[name] = {value};
  }
  return facts;
}

bool holds(const Clause& clause, const Facts& facts) {
  const auto found = facts.find(clause.fact);
  return found == facts.end() ||
         std::ranges::any_of(found->second, [&](const std::string& fact) { return fits(clause, fact); });
}

const Clause* first_failing_clause(const Block& block, const Facts& facts) {
  const auto found =
      std::ranges::find_if(block.clauses, [&](const Clause& clause) { return !holds(clause, facts); });
  return found == block.clauses.end() ? nullptr : &*found;
}

std::vector<const Entry*> selected_entries(const TestList& list, const Facts& facts) {
  std::vector<const Entry*> entries;
  for (const Block& block : list.blocks) {
    if (first_failing_clause(block, facts) == nullptr) {
      for (const Entry& entry : block.entries) {
        entries.push_back(&entry);
      }
    }
  }
  return entries;
}

std::string explain_no_entries(const TestList& list, const Facts& facts) {
  std::vector<std::string> reasons;
  for (const Block& block : list.blocks) {
    if (const Clause* clause = first_failing_clause(block, facts)) {
      reasons.push_back(fmt::format("{}:{} wants '{}' but {} is {}", list.where.file, clause->line,
                                    to_string(*clause), clause->fact, facts.at(clause->fact).front()));
    }
  }
  return reasons.empty() ? fmt::format("{} holds no tests", to_string(list.where)) : join_some(reasons, 6);
}

std::string explain_empty_stage(const StageDefinition& stage, const TestList& list) {
  return fmt::format("the stage '{}' gets no test from the list '{}': {}", stage.name, list.name,
                     explain_no_entries(list, stage_facts(stage)));
}

}  // namespace proctor
