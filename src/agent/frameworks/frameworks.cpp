#include "agent/frameworks/frameworks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

// To add a framework NAME, write a module that defines `const Framework& NAME_framework()`, and add a line
// here.
#define PROCTOR_FRAMEWORKS(ADD) \
  ADD(command)                  \
  ADD(catch2)                   \
  ADD(ctest)                    \
  ADD(gtest)                    \
  ADD(pytest)

namespace proctor {

#define PROCTOR_DECLARE(name) const Framework& name##_framework();
PROCTOR_FRAMEWORKS(PROCTOR_DECLARE)
#undef PROCTOR_DECLARE

namespace {

struct Registry {
  Registry() {
#define PROCTOR_REGISTER(name) add(name##_framework());
    PROCTOR_FRAMEWORKS(PROCTOR_REGISTER)
#undef PROCTOR_REGISTER
  }

  void add(const Framework& framework) {
    frameworks.push_back(&framework);
    kinds.push_back(framework.kind());
  }

  std::vector<const Framework*> frameworks;
  std::vector<RunnerKind> kinds;  // in the same order
};

const Registry& registry() {
  static const Registry instance;
  return instance;
}

}  // namespace

std::span<const RunnerKind> runner_kinds() {
  return registry().kinds;
}

const Framework* find_framework(const std::string& kind) {
  const auto& [frameworks, kinds] = registry();
  const auto found = std::ranges::find(kinds, kind, &RunnerKind::name);
  return found == kinds.end() ? nullptr : frameworks[static_cast<size_t>(found - kinds.begin())];
}

const Framework& framework_of(const RunnerKind& kind) {
  const Framework* framework = find_framework(kind.name);
  if (framework == nullptr) {
    throw std::logic_error(fmt::format("the runner kind '{}' is not registered", kind.name));
  }
  return *framework;
}

}  // namespace proctor
