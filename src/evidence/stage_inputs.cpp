#include "evidence/stage_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/wildcard.hpp"

namespace proctor {
namespace {

bool any_input_pattern_matches(const std::vector<std::string>& patterns, std::string_view path) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return input_pattern_matches(pattern, path); });
}

// The named stage and those whose inputs it takes over. A stage that these settings do not know has no rules
// of its own.
std::vector<const InputSettings::OfStage*> stage_and_needs(const InputSettings& settings,
                                                           const std::string& name,
                                                           const InputSettings::OfStage& unknown) {
  const auto own = settings.stages.find(name);
  std::vector<const InputSettings::OfStage*> stages{own == settings.stages.end() ? &unknown : &own->second};
  std::set<std::string_view> seen{name};
  for (size_t next = 0; next < stages.size(); ++next) {
    for (const std::string& need : stages[next]->needs) {
      if (seen.insert(need).second) {
        stages.push_back(&settings.stages.at(need));
      }
    }
  }
  // What a gating step needs is still there when the stage runs, so only the step itself is left out.
  stages.erase(std::remove_if(stages.begin() + 1, stages.end(), [](const auto* s) { return s->only_gates; }),
               stages.end());
  return stages;
}

}  // namespace

bool input_pattern_matches(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with('*')) {
    return wildcard_match(pattern, path);
  }
  for (size_t end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('/', end - 1)) {
    if (wildcard_match(pattern, path.substr(0, end))) {
      return true;
    }
  }
  return false;
}

bool InputSelector::Rule::includes(std::string_view path) const {
  return (only.empty() || any_input_pattern_matches(only, path)) &&
         !any_input_pattern_matches(ignore, path) &&
         !std::binary_search(own_files.begin(), own_files.end(), path);
}

bool InputSelector::Rule::may_include_in(std::string_view folder) const {
  if (folder == "/") {
    return true;
  }
  const auto may_match = [&](std::string_view pattern) {
    const std::string_view start = pattern.substr(0, pattern.find('*'));
    return start.starts_with(folder) || (start.size() < pattern.size() && folder.starts_with(start)) ||
           input_pattern_matches(pattern, folder);
  };
  return (only.empty() || std::ranges::any_of(only, may_match)) && !any_input_pattern_matches(ignore, folder);
}

bool InputSelector::Rule::operator<(const Rule& other) const {
  return std::tie(only, ignore, own_files) < std::tie(other.only, other.ignore, other.own_files);
}

InputSelector::InputSelector(const Catalog& catalog, const StageDefinition& stage) {
  for (const InputSettings& settings : catalog.config.policy.inputs) {
    add(settings, stage);
  }
}

void InputSelector::add(const InputSettings& settings, const StageDefinition& stage) {
  const auto add_environment = [&](const InputRules& rules) {
    m_variables.insert(rules.env.begin(), rules.env.end());
    if (!rules.probe.empty()) {
      m_probes.insert(rules.probe);
    }
  };
  add_environment(settings.project);
  const InputSettings::OfStage unknown{};
  const auto stages = stage_and_needs(settings, stage.name, unknown);
  for (const InputSettings::OfStage* source : stages) {
    const InputRules& own = source->rules;
    add_environment(own);
    Rule rule{own.only.empty() ? settings.project.only : own.only, own.ignore};
    if (own.only.empty() && !source->only_gates) {
      rule.ignore.insert(rule.ignore.end(), settings.project.ignore.begin(), settings.project.ignore.end());
    }
    const bool has_own_only = source == stages.front() && !own.only.empty();
    if (!stage.is_step() && !has_own_only) {
      rule.own_files = settings.own_files;
    }
    m_rules.insert(std::move(rule));
  }
}

bool InputSelector::includes(std::string_view path) const {
  return std::ranges::any_of(m_rules, [&](const Rule& rule) {
    return path.ends_with('/') ? rule.may_include_in(path) : rule.includes(path);
  });
}

StageInputs::State& StageInputs::state_of(const StageDefinition& stage) {
  const auto known = m_stages.find(&stage);
  return known != m_stages.end() ? known->second
                                 : m_stages.emplace(&stage, State{{m_catalog, stage}}).first->second;
}

Result<InputFiles> StageInputs::select(const InputSelector& selector) const {
  for (const auto& [path, reason] : m_snapshot->doubts) {
    if (selector.includes(path)) {
      return fail(ErrorKind::unavailable, reason);
    }
  }
  std::vector<uint32_t> members;
  for (uint32_t index = 0; index < m_snapshot->files.size(); ++index) {
    if (selector.includes(m_snapshot->files[index].path)) {
      members.push_back(index);
    }
  }
  return InputFiles(m_snapshot, std::move(members));
}

const Result<InputFiles>& StageInputs::files(const StageDefinition& stage) {
  State& state = state_of(stage);
  if (state.files == nullptr) {
    auto known = m_sets.find(state.selector.m_rules);
    if (known == m_sets.end()) {
      known = m_sets.emplace(state.selector.m_rules, select(state.selector)).first;
    }
    state.files = &known->second;
  }
  return *state.files;
}

const std::optional<std::string>& StageInputs::first_change(const StageDefinition& stage,
                                                            const std::vector<std::string>& changes) {
  State& state = state_of(stage);
  for (; !state.first_change && state.changes_seen < changes.size(); ++state.changes_seen) {
    if (state.selector.includes(changes[state.changes_seen])) {
      state.first_change = changes[state.changes_seen];
    }
  }
  return state.first_change;
}

std::set<const StageDefinition*> definitions_within_reach(const Catalog& catalog,
                                                          const StageDefinition& stage) {
  const auto own = std::ranges::find(catalog.definitions, stage.name, &StageDefinition::name);
  std::set<const StageDefinition*> reached;
  std::vector<size_t> open;
  if (own != catalog.definitions.end()) {
    open.push_back(static_cast<size_t>(own - catalog.definitions.begin()));
  }
  while (!open.empty()) {
    const size_t index = open.back();
    open.pop_back();
    if (reached.insert(&catalog.definitions[index]).second) {
      for (const size_t need : catalog.needs[index]) {
        open.push_back(catalog.stages[need].definition);
      }
    }
  }
  return reached;
}

std::vector<std::string> all_outputs(const Catalog& catalog) {
  std::set<std::string> outputs;
  for (const StageDefinition& stage : catalog.definitions) {
    if (stage.outputs) {
      outputs.insert(stage.outputs->begin(), stage.outputs->end());
    }
  }
  return {outputs.begin(), outputs.end()};
}

std::vector<std::string> outputs_within_reach(const Catalog& catalog, const StageDefinition& stage) {
  std::set<std::string> outputs;
  for (const StageDefinition* reached : definitions_within_reach(catalog, stage)) {
    if (reached->outputs) {
      outputs.insert(reached->outputs->begin(), reached->outputs->end());
    }
  }
  return {outputs.begin(), outputs.end()};
}

Result<> check_outputs_are_own(const Catalog& catalog, const StageDefinition& step) {
  for (const std::string& own : step.outputs.value_or(std::vector<std::string>{})) {
    const auto overlaps = [&](const std::string& path) {
      return input_pattern_matches(own, path) || input_pattern_matches(path, own);
    };
    for (const StageDefinition& other : catalog.definitions) {
      if (other.outputs && std::ranges::any_of(*other.outputs, overlaps) &&
          !definitions_within_reach(catalog, step).contains(&other) &&
          !definitions_within_reach(catalog, other).contains(&step)) {
        return fail(ErrorKind::conflict, fmt::format("'{}' also writes to '{}'", other.name, own));
      }
    }
  }
  return {};
}

std::vector<const StageDefinition*> steps_without_outputs(const Catalog& catalog,
                                                          const StageDefinition& stage) {
  std::vector<const StageDefinition*> steps;
  std::ranges::copy_if(definitions_within_reach(catalog, stage), std::back_inserter(steps),
                       [](const StageDefinition* need) { return need->is_step() && !need->outputs; });
  return steps;
}

bool is_own_file(const Catalog& catalog, const std::string& path) {
  return std::ranges::any_of(catalog.config.policy.inputs, [&](const InputSettings& settings) {
    return std::ranges::binary_search(settings.own_files, path);
  });
}

bool observes(const Catalog& catalog, const StageDefinition& stage) {
  const auto says_so = [&](const InputSettings& settings) {
    const bool of_project = settings.project.observe.value_or(false);
    const auto own = settings.stages.find(stage.name);
    return own == settings.stages.end() ? of_project : own->second.rules.observe.value_or(of_project);
  };
  const std::vector<InputSettings>& versions = catalog.config.policy.inputs;
  return !stage.is_step() && !versions.empty() && std::ranges::all_of(versions, says_so);
}

int reuse_days(const Catalog& catalog) {
  int days = catalog.config.project.reuse_days;
  for (const InputSettings& settings : catalog.config.policy.inputs) {
    days = std::min(days, settings.reuse_days);
  }
  return days;
}

}  // namespace proctor
