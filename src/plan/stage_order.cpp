#include "plan/stage_order.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plan/any_gpu.hpp"
#include "plan/hardware.hpp"

namespace proctor {

std::vector<size_t> dependency_order(const Catalog& catalog) {
  std::vector<size_t> order;
  std::vector<bool> seen(catalog.stages.size());
  std::vector<size_t> next_need(catalog.definitions.size());
  for (size_t start = 0; start < seen.size(); ++start) {
    std::vector<size_t> path;
    const auto visit = [&](size_t stage) {
      if (!seen[stage]) {
        seen[stage] = true;
        path.push_back(stage);
      }
    };
    for (visit(start); !path.empty();) {
      const size_t definition = catalog.stages[path.back()].definition;
      if (next_need[definition] < catalog.needs[definition].size()) {
        visit(catalog.needs[definition][next_need[definition]++]);
      } else {
        order.push_back(path.back());
        path.pop_back();
      }
    }
  }
  return order;
}

ReasonsByStage reasons_not_here(const Catalog& catalog, const std::vector<Gpu>& gpus, bool any_gpu) {
  ReasonsByStage reasons(catalog.stages.size());
  for (const size_t stage : dependency_order(catalog)) {
    const StageDefinition& definition = catalog.definition_of(catalog.stages[stage]);
    reasons[stage] = any_gpu ? shortfall(with_any_gpu(definition, gpus), gpus) : shortfall(definition, gpus);
    const auto& needs = catalog.needs[catalog.stages[stage].definition];
    const auto unmet = std::ranges::find_if(needs, [&](size_t need) { return reasons[need].has_value(); });
    if (!reasons[stage] && unmet != needs.end()) {
      reasons[stage] = fmt::format("needs {}, which this machine cannot serve", catalog.stages[*unmet].name);
    }
  }
  return reasons;
}

}  // namespace proctor
