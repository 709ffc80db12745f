#include "plan/facts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/hardware.hpp"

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

// The memory of a GPU type is a fact such as "45000 to 49152".
constexpr std::string_view k_range_separator = " to ";

std::optional<std::pair<double, double>> parse_fact_range(std::string_view fact) {
  const size_t separator = fact.find(k_range_separator);
  if (separator == std::string_view::npos) {
    return std::nullopt;
  }
  const auto least = parse_number(fact.substr(0, separator));
  const auto most = parse_number(fact.substr(separator + k_range_separator.size()));
  return least && most ? std::optional(std::pair(*least, *most)) : std::nullopt;
}

// True if the fact is a range, and the clause may hold for only a part of it.
bool divides_range(const Clause& clause, const std::string& fact) {
  const auto range = parse_fact_range(fact);
  if (!range) {
    return false;
  }
  const auto divides = [&](const Bound& bound) {
    return meets(bound, range->first) != meets(bound, range->second);
  };
  const auto excludes = [&](const Bound& bound) { return !meets(bound, range->first) && !divides(bound); };
  const auto lies_inside = [&](const std::string& term) {
    const auto number = parse_number(term);
    return number && *number >= range->first && *number <= range->second;
  };
  return clause.kind == Clause::Kind::wildcard || std::ranges::any_of(clause.values, lies_inside) ||
         (std::ranges::any_of(clause.bounds, divides) && std::ranges::none_of(clause.bounds, excludes));
}

bool fits(const Clause& clause, const std::string& fact) {
  if (clause.kind == Clause::Kind::term) {
    return std::ranges::any_of(clause.values,
                               [&](const std::string& term) { return equal_terms(term, fact); });
  }
  if (clause.kind == Clause::Kind::wildcard) {
    return any_wildcard_matches(clause.values, fact, Case::ignored);
  }
  const auto range = parse_fact_range(fact);
  const auto number = range ? std::optional(range->first) : parse_number(fact);
  return number &&
         std::ranges::all_of(clause.bounds, [&](const Bound& bound) { return meets(bound, *number); });
}

// A stage that takes all GPUs is planned before it is known which GPUs there are.
std::optional<std::string> explain_unknown_gpus(const StageDefinition& stage, const TestList& list) {
  std::set<std::string> unknown{"system_gpu_count", "gpu", k_gpu_memory_fact};
  for (const auto& [name, value] : capability_facts({})) {
    unknown.insert(name);
  }
  std::erase_if(unknown, [&](const std::string& name) { return stage.facts.contains(name); });
  const Clause* clause = first_undecided_clause(list, stage_facts(stage), unknown);
  if (clause == nullptr) {
    return std::nullopt;
  }
  return fmt::format(
      "{}:{} wants '{}', but the stage '{}' takes whichever GPUs there are; give the stage a GPU type, or "
      "'facts: {{{}: VALUE}}'",
      list.where.file, clause->line, to_string(*clause), stage.name, clause->fact);
}

}  // namespace

std::map<std::string, std::string> capability_facts(ComputeCapability capability) {
  const auto from = [&](int sm) { return capability.sm() >= sm ? "true" : "false"; };
  return {{"compute_capability", to_string(capability)},
          {"supports_int8", from(61)},
          {"supports_tf32", from(80)},
          {"supports_fp8", from(89)}};
}

std::set<std::string> built_in_fact_names() {
  std::set<std::string> names{"backend",
                              "cpu",
                              "gpu",
                              k_gpu_memory_fact,
                              "host_mem_available_mib",
                              "host_mem_total_mib",
                              "hostname",
                              "is_aarch64",
                              "is_linux",
                              "is_native_windows",
                              "is_power",
                              "is_remote",
                              "is_wsl",
                              "linux_codename",
                              "linux_distribution_name",
                              "linux_version",
                              "stage",
                              "sysname",
                              "system_gpu_count"};
  for (const auto& [name, value] : capability_facts({})) {
    names.insert(name);
  }
  for (const FactKeyword& row : k_fact_keywords) {
    names.emplace(row.fact);
  }
  return names;
}

std::vector<std::string> gpu_type_names(const GpuType& type) {
  std::vector<std::string> names{type.name};
  names.insert(names.end(), type.names.begin(), type.names.end());
  return names;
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
    auto& names = facts["gpu"] = gpu_type_names(*type);
    if (stage.gpu != k_any_gpu) {
      names.insert(names.begin(), stage.gpu);
    }
    if (const auto memory = memory_of_type(type->name)) {
      facts[k_gpu_memory_fact] = {
          fmt::format("{}{}{}", memory->least_mib, k_range_separator, memory->most_mib)};
    }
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

const Clause* first_undecided_clause(const TestList& list, const Facts& facts,
                                     const std::set<std::string>& unknown) {
  const auto undecided = [&](const Clause& clause) {
    const auto found = facts.find(clause.fact);
    return unknown.contains(clause.fact) ||
           (found != facts.end() && divides_range(clause, found->second.front()));
  };
  const auto may_hold = [&](const Clause& clause) { return undecided(clause) || holds(clause, facts); };
  for (const Block& block : list.blocks) {
    const auto clause = std::ranges::find_if(block.clauses, undecided);
    if (clause != block.clauses.end() && !block.entries.empty() &&
        std::ranges::all_of(block.clauses, may_hold)) {
      return &*clause;
    }
  }
  return nullptr;
}

std::optional<std::string> explain_unknown_gpu_fact(const StageDefinition& stage, const TestList& list,
                                                    bool on_mig_instance) {
  if (stage.takes_all_gpus()) {
    return explain_unknown_gpus(stage, list);
  }
  if (stage.gpus == 0 || stage.facts.contains(k_gpu_memory_fact)) {
    return std::nullopt;
  }
  const Facts facts = stage_facts(stage);
  std::set<std::string> unknown;
  if (on_mig_instance || !facts.contains(k_gpu_memory_fact)) {
    unknown.insert(k_gpu_memory_fact);
  }
  const Clause* clause = first_undecided_clause(list, facts, unknown);
  if (clause == nullptr) {
    return std::nullopt;
  }
  const std::string cause =
      on_mig_instance   ? "would run on a MIG instance, whose memory is not known"
      : unknown.empty() ? fmt::format("may get a GPU with {} MiB", facts.at(k_gpu_memory_fact).front())
                        : "has no GPU type whose memory is known";
  return fmt::format("{}:{} wants '{}', but the stage '{}' {}; give the stage 'facts: {{{}: MIB}}'",
                     list.where.file, clause->line, to_string(*clause), stage.name, cause, k_gpu_memory_fact);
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
