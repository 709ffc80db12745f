#include "app/resume.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "executor/executors.hpp"

namespace proctor {
namespace {

// Removes the tests that the past run did not select. Returns true if the stage then equals the past one.
bool narrow_to(PlannedStage& stage, const StageRecord& past) {
  std::set<std::string> ids;
  for (const TestRecord& test : past.tests) {
    ids.insert(test.id);
  }
  std::erase_if(stage.tests, [&](const PlannedTest& test) { return !ids.contains(test.id); });
  stage.only_needed = past.header.only_needed;
  return stage.name == past.header.name &&
         std::ranges::equal(stage.tests, past.tests, {}, &PlannedTest::id, &TestRecord::id);
}

std::optional<std::string> why_not_resumable(const RunRecord& past) {
  const RunId id = past.header.id;
  if (!past.header.executor.remote) {
    return fmt::format("run {} was not on Slurm; --reuse-test {} repeats only what it lacks", id, id);
  }
  if (!past.end.abandoned) {
    return past.end.verdict == Verdict::running ? fmt::format("run {} still has its controller", id)
                                                : fmt::format("run {} has ended, and left no jobs", id);
  }
  if (past.header.partial_flags == std::vector<std::string>{"waive verify"}) {
    return fmt::format("run {} was a 'waive verify'; start that again", id);
  }
  if (std::ranges::count(past.header.partial_flags, "--exclude-test") > 0) {
    return fmt::format("run {} does not record which cases --exclude-test left out; start it again", id);
  }
  if (find_executor(past.header.executor.name) == nullptr) {
    return fmt::format("run {} was on {}, which needs a newer Proctor", id, past.header.executor.title);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Planning> plan_to_resume(const Project& project, const RunRecord& past,
                                       Diagnostics& diagnostics) {
  if (const auto reason = why_not_resumable(past)) {
    diagnostics.error({}, "--resume: " + *reason);
    return std::nullopt;
  }
  const auto had = [&](const char* flag) { return std::ranges::count(past.header.partial_flags, flag) > 0; };
  // A test inside an entry is planned only if it is named. A disabled stage has no test to name it by.
  const bool names_tests = had("--test") && std::ranges::none_of(past.stages, [](const StageRecord& stage) {
                             return stage.header.disabled;
                           });
  RunOptions options;
  for (const StageRecord& stage : past.stages) {
    options.selection.stage_list.push_back(stage.header.name);
    for (size_t i = 0; names_tests && !stage.header.only_needed && i < stage.tests.size(); ++i) {
      options.selection.tests.push_back(stage.tests[i].id);
    }
  }
  options.selection.ignore_waivers = had("--ignore-waivers");
  const auto& flags = past.header.repeat_flags;
  if (const auto dashes = std::ranges::find(flags, "--"); dashes != flags.end()) {
    options.selection.pytest_arguments.assign(dashes + 1, flags.end());
  }
  const LocalOptions local{.base = past.header.base, .executor = find_executor(past.header.executor.name)};
  auto planning = prepare_plan(project, options, local, Purpose::run, diagnostics);
  bool same = planning && planning->plan.stages.size() == past.stages.size();
  for (size_t i = 0; same && i < past.stages.size(); ++i) {
    same = narrow_to(planning->plan.stages[i], past.stages[i]);
  }
  if (planning && !same) {
    diagnostics.error({}, fmt::format("--resume: the lists and stages no longer give the plan of run {}; "
                                      "restore them, or start a new run",
                                      past.header.id));
  }
  return same ? std::move(planning) : std::nullopt;
}

}  // namespace proctor
