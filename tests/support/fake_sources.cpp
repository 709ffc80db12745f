#include "support/fake_sources.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "server/checkout/gate_planning.hpp"
#include "waivers/diff.hpp"

namespace proctor::testing {
namespace {

const Catalog& catalog_of(const Files& files) {
  thread_local std::map<Names, Catalog> loaded;
  const Names key{files.config, files.stages, files.plain, files.lists, files.waives, files.durations};
  const auto found = loaded.find(key);
  return found != loaded.end() ? found->second : loaded.emplace(key, load(files)).first->second;
}

}  // namespace

Preparation FakeSources::prepare(const Revision& revision, const RunOptions& options,
                                 const GateQuery& query) const {
  const auto files_of = [&](const std::string& commit) { return files_at ? files_at(commit) : files; };
  Preparation prepared{.review = review};
  Planning planning{std::make_unique<Catalog>(load(files_of(name_of(revision)), prepared.diagnostics))};
  if (prepared.diagnostics.has_errors()) {
    return prepared;
  }
  const Catalog& head = *planning.catalog;
  const Catalog& target = catalog_of(files_of(revision.target.empty() ? revision.commit : revision.target));
  const auto make = [&](const PlanInputs& inputs) {
    Plan plan = make_plan(head, inputs, prepared.diagnostics);
    return prepared.diagnostics.has_errors() ? std::nullopt : std::optional(std::move(plan));
  };
  const auto look_into = [&](const Plan& plan) {
    ReuseForecast reuse;
    for (const PlannedStage& stage : plan.stages) {
      std::ranges::transform(
          stage.tests, std::back_inserter(reuse.stages.emplace_back()),
          [&](const PlannedTest& test) { return forecast ? forecast(revision, test) : TestForecast{}; });
    }
    return reuse;
  };
  const TestIndex index(head);
  planning.inputs = {.flags = options.selection,
                     .unwaived = diff_waivers(index, target.waivers, head.waivers).unwaived()};
  if (auto plan = make(planning.inputs)) {
    planning.plan = std::move(*plan);
    prepared.planning = std::move(planning);
    apply_gate(prepared, target, options, query,
               {make, look_into, [&](const Plan& limited, RunId /*run*/) { return look_into(limited); }});
  }
  return prepared;
}

}  // namespace proctor::testing
