#include "waivers/scopes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {

std::optional<ScopeMistake> scope_mistake(const std::string& scope) {
  const std::string bare(trim(scope));
  std::string packed = lower(bare);
  std::erase_if(packed, [](char c) { return c == '_' || c == '-' || c == '.' || c == ' '; });
  if (packed.ends_with('a') || packed.ends_with('f')) {  // nvcc has suffixes, as in sm_90a
    packed.pop_back();
  }
  if (scope_sm(packed) && packed != scope) {
    return ScopeMistake{fmt::format("an architecture is written '{}', not '{}'", packed, scope), packed};
  }
  if (scope.find_first_of("*,|/") != std::string::npos || bare.empty()) {
    return ScopeMistake{
        fmt::format("the scope '{}' is not one GPU type, stage or architecture; write one line for each, "
                    "without wildcards",
                    scope)};
  }
  if (bare != scope) {
    return ScopeMistake{"the spaces around the scope count as part of it", bare};
  }
  return std::nullopt;
}

bool is_machine_scope(const std::string& scope, const GpuTypes& types) {
  const GpuType* type = types.named(scope) != nullptr ? types.named(scope) : types.of_device(scope);
  return scope_sm(scope) || (type != nullptr && !scope_mistake(scope) &&
                             (scope == type->name || !equal_ignoring_case(scope, type->name)));
}

KnownScopes::KnownScopes(const Catalog& catalog) : m_catalog(catalog) {
  for (const Stage& stage : catalog.stages) {
    const StageDefinition& definition = catalog.definition_of(stage);
    m_stages.insert({stage.name, definition.name});
    m_platforms.insert({leading_gpu_type(stage.name), definition.gpu});
    if (const auto sm = waiver_target(definition, stage.name).sm) {
      m_platforms.insert(architecture_scope(*sm));
    } else {
      m_any_device = true;
    }
  }
  m_platforms.erase(k_any_gpu);
  m_platforms.erase(k_all_gpus);
}

bool KnownScopes::contains(const std::string& scope) const {
  return scope.empty() || m_platforms.contains(scope) || m_stages.contains(scope) ||
         (m_any_device && scope_sm(scope));
}

std::string KnownScopes::explain_unknown(const std::string& scope) const {
  const GpuType* type = m_catalog.config.project.gpu_types.resolve(scope);
  std::vector<std::string> meant;
  std::ranges::copy_if(m_platforms, std::back_inserter(meant), [&](const std::string& platform) {
    return equal_ignoring_case(platform, scope) ||
           (type != nullptr && !scope_sm(platform) &&
            m_catalog.config.project.gpu_types.resolve(platform) == type);
  });
  const std::string hint = meant.empty() ? "" : "; the stages spell it " + join_some(meant, 3);
  return fmt::format("the scope '{}' names no stage, so only a run outside the stage files can use it{}",
                     scope, hint);
}

}  // namespace proctor
