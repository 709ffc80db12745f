#include "plan/waiver_match.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

// TensorRT-LLM waives an integration test only by its exact name. It waives a `unittest/` test by its
// function, class or file too.
bool only_exact_name_counts(const std::string& entry, const std::string& case_id) {
  return entry == case_id && !entry.starts_with(k_unittest_prefix);
}

bool leaves_model_open(const StageDefinition& stage) {
  return !stage.gpu_type && (stage.gpus > 0 || stage.takes_all_gpus());
}

}  // namespace

std::vector<std::string> enclosing_names(const std::string& id) {
  std::vector<std::string> names{id};
  // Only Python has classes and parameters. In the name of a binary's test, `::` and `[` are ordinary text.
  const size_t end = id.find("::");
  if (end == std::string::npos) {
    return names;
  }
  if (!id.substr(0, end).ends_with(".py")) {
    names.push_back(id.substr(0, end));
    return names;
  }
  if (id.ends_with(']') && contains(id, "[")) {
    names.push_back(id.substr(0, id.find('[')));
  }
  while (contains(names.back(), "::")) {
    names.push_back(names.back().substr(0, names.back().rfind("::")));
  }
  return names;
}

WaiverTarget waiver_target(const StageDefinition& definition, const std::string& stage) {
  WaiverTarget target{definition, stage};
  if (definition.gpus == 0 && !definition.takes_all_gpus()) {
    target.sm = 0;
  } else if (definition.gpu_type && definition.gpu_type->capability) {
    target.sm = definition.gpu_type->capability->sm();
  }
  return target;
}

WaiverTarget waiver_target(const StageDefinition& definition, const std::string& stage, const Gpu& granted,
                           const GpuTypes& types) {
  WaiverTarget target = waiver_target(definition, stage);
  target.sm = target.sm ? target.sm : granted.sm();
  if (leaves_model_open(definition)) {
    target.models = model_scopes(granted, types);
  }
  return target;
}

std::vector<DeviceScope> device_scopes(const std::vector<const Waiver*>& lines, const StageDefinition& stage,
                                       const GpuTypes& types) {
  std::vector<DeviceScope> scopes;
  if (waiver_target(stage, stage.name).sm) {
    return scopes;
  }
  for (const Waiver* line : lines) {
    auto scope = DeviceScope::parse(line->scope, types);
    if (scope && (leaves_model_open(stage) || scope_sm(line->scope))) {
      std::erase_if(scopes, [&](const DeviceScope& earlier) { return earlier.name() == line->scope; });
      scopes.push_back(std::move(*scope));
    }
  }
  return scopes;
}

bool in_scope(const Waiver& waiver, const WaiverTarget& target) {
  const std::string& scope = waiver.scope;
  const auto is_among = [&](const std::vector<std::string>& scopes) {
    return std::ranges::find(scopes, scope) != scopes.end();
  };
  return scope.empty() || scope == target.stage || scope == target.definition.name ||
         scope == leading_gpu_type(target.stage) || (scope == target.definition.gpu && scope != k_any_gpu) ||
         (target.sm && scope_sm(scope) == target.sm) || is_among(target.definition.further_scopes) ||
         is_among(target.models);
}

const Waiver* deciding_line(const Waivers& waivers, const std::string& test, const WaiverTarget& target,
                            const Waiver* ignored) {
  const Waiver* last = nullptr;
  for (const Waiver* waiver : waivers.naming(test)) {
    last = waiver != ignored && in_scope(*waiver, target) ? waiver : last;
  }
  return last;
}

std::optional<AppliedWaiver> applied(const Waiver* line) {
  if (line == nullptr || !line->marker) {
    return std::nullopt;
  }
  return AppliedWaiver{*line->marker, line->reason, line->where};
}

CaseWaivers case_waivers(const Waivers& waivers, const std::string& entry, const WaiverTarget& target) {
  CaseWaivers found;
  const auto consider = [&](const std::string& name) {
    if (const Waiver* line = deciding_line(waivers, name, target)) {
      found.emplace(name, applied(line));
    }
  };
  for (const std::string& part : parse_pytest_entry(entry).value_or(PytestEntry{}).targets) {
    std::ranges::for_each(enclosing_names(part), consider);
    for (const std::string& name : waivers.tests_starting_with(part == "." ? "" : part)) {
      if (lies_within(name, part)) {
        consider(name);
      }
    }
  }
  return found;
}

std::optional<AppliedWaiver> waiver_of_case(const CaseWaivers& waivers, const std::string& entry,
                                            const std::string& case_id) {
  if (only_exact_name_counts(entry, case_id)) {
    return std::nullopt;
  }
  for (const std::string& name : enclosing_names(case_id)) {
    if (const auto found = waivers.find(name); found != waivers.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
