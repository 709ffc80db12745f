#include "app/inspect/why.hpp"

#include <algorithm>
#include <map>

#include "app/baselines.hpp"
#include "app/evidence/forecast.hpp"
#include "app/machine.hpp"
#include "app/typed_paths.hpp"
#include "base/text.hpp"
#include "report/why_text.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

// Explains each entry as a run of its whole stage would have it.
std::vector<std::vector<StageReuse>> reuse_of(const Project& project, const Catalog& catalog,
                                              const std::vector<Explanation>& tests,
                                              const Inventory& inventory, const ExecutorType& executor) {
  PlanInputs inputs{.again_alone = true};
  for (const Explanation& why : tests) {
    for (const Explanation::Use& use : why.uses) {
      inputs.again[use.occurrence.placement->stage].insert(use.occurrence.match.entry);
    }
  }
  // Whether a step runs depends on the stages that need it, so the default selection is planned with it.
  inputs.again_alone = std::ranges::none_of(inputs.again, [&](const auto& stage) {
    return catalog.definition_of(catalog.stages[stage.first]).is_step();
  });
  Diagnostics ignored;  // `check` reports what is wrong with the stages
  const Plan plan = make_plan(catalog, inputs, ignored);
  std::map<std::pair<std::string_view, std::string_view>, TestRef> planned;
  for (size_t s = 0; s < plan.stages.size(); ++s) {
    for (size_t t = 0; t < plan.stages[s].tests.size(); ++t) {
      planned[{plan.stages[s].name, plan.stages[s].tests[t].id}] = {s, t};
    }
  }
  std::vector<std::vector<StageReuse>> reuse(tests.size());
  std::vector<TestRef> asked;
  for (size_t i = 0; i < tests.size(); ++i) {
    for (const Explanation::Use& use : tests[i].uses) {
      const std::string& stage = catalog.stages[use.occurrence.placement->stage].name;
      const std::string& entry = use.occurrence.match.entry;
      const auto found = planned.find({stage, entry});
      // A stage has a use for each kind of device that a waiver names.
      if (found != planned.end() && (reuse[i].empty() || asked.back() != found->second)) {
        reuse[i].push_back({stage, entry});
        asked.push_back(found->second);
      }
    }
  }
  auto answers = ReuseForecaster(project, catalog, inventory, executor, {}).explain(plan, asked);
  auto answer = answers.begin();
  for (auto& of_test : reuse) {
    std::ranges::for_each(of_test, [&](StageReuse& one) { one.explanation = std::move(*answer++); });
  }
  return reuse;
}

}  // namespace

Result<ExplainedTests> explain_matching_tests(const Catalog& catalog, const std::string& query,
                                              std::optional<size_t> limit, const AskingMachine& machine) {
  auto index = std::make_unique<const TestIndex>(catalog);
  const TestResolver resolver(*index, machine.paths);
  auto tests = find_tests(resolver, query);
  const size_t matches = tests.size();
  if (matches == 0) {
    return fail(ErrorKind::not_found, explain_no_match(resolver, query));
  }
  tests.resize(std::min(matches, limit.value_or(matches)));
  auto explanations =
      explain_tests(*index, tests, machine.gpus ? std::optional(machine.gpus()) : std::nullopt);
  return ExplainedTests{std::move(index), std::move(explanations), matches};
}

UseCaseResult<WhyResult> explain_why(const Project& project, const WhyRequest& request,
                                     Diagnostics& diagnostics) {
  constexpr size_t k_most_explained = 200;
  auto catalog = std::make_unique<Catalog>(load_catalog(project, diagnostics));
  load_baselines(project, *catalog, {}, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const Inventory inventory =
      load_inventory(request.inventory, catalog->config.project.gpu_types, false, diagnostics);
  const auto gpus = [&] { return inventory.gpus; };
  auto tests = explain_matching_tests(*catalog, std::string(trim(request.test.value())),
                                      request.all ? std::nullopt : std::optional(k_most_explained),
                                      {path_context(project), gpus});
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  if (!tests) {
    return reject(tests.error().message);
  }
  auto reuse = Store::exists(project.state)
                   ? reuse_of(project, *catalog, tests->explanations,
                              request.executor->info().remote ? Inventory{} : inventory, *request.executor)
                   : std::vector<std::vector<StageReuse>>(tests->explanations.size());
  return WhyResult{std::move(catalog), std::move(*tests), std::move(reuse)};
}

}  // namespace proctor
