#include "report/plan_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "report/observation_text.hpp"

namespace proctor {
namespace {

size_t count_waived(const PlannedStage& stage) {
  return static_cast<size_t>(
      std::ranges::count_if(stage.tests, [](const PlannedTest& test) { return test.waiver.has_value(); }));
}

size_t count_suites(const PlannedStage& stage) {
  return static_cast<size_t>(std::ranges::count_if(stage.tests, &PlannedTest::is_suite));
}

std::string describe_waiver(const AppliedWaiver& waiver) {
  return fmt::format("{}{} at {}", to_string(waiver.marker),
                     waiver.reason.empty() ? "" : " (" + waiver.reason + ")", to_string(waiver.where));
}

std::string test_line(const PlannedTest& test, const TestForecast* reuse) {
  std::vector<std::string> details{"timeout " + format_duration(test.timeout)};
  if (test.estimate) {
    details.push_back("about " + format_duration(*test.estimate));
  }
  if (test.demand.gpus) {
    details.push_back(counted(static_cast<size_t>(*test.demand.gpus), "GPU"));
  }
  if (test.demand.memory_mib) {
    details.push_back(
        fmt::format("{} MiB{}", *test.demand.memory_mib, test.may_share_gpu() ? "" : ", not shared"));
  }
  if (test.has_case_rules) {
    details.emplace_back("its cases may match other rules");
  }
  if (test.isolated) {
    details.emplace_back("isolated");
  }
  if (test.waiver) {
    details.push_back(describe_waiver(*test.waiver));
  }
  for (const auto& [scope, waiver] : test.device_waivers) {
    details.push_back(
        fmt::format("on {} {}", scope.name(), waiver ? describe_waiver(*waiver) : "not waived"));
  }
  if (reuse != nullptr && reuse->reused) {
    details.push_back(
        fmt::format("reused: {} in run {}", to_string(reuse->proof->outcome), reuse->proof->run));
  } else if (reuse != nullptr && reuse->proven_parts > 0) {
    details.push_back(fmt::format("{} of {} reused", reuse->proven_parts, counted(reuse->parts, "file")));
  } else if (reuse != nullptr && reuse->reach == Reach::reached) {
    details.emplace_back("reached by the change");
  }
  return printable_line(fmt::format("    {}  [{}]", test.id, join(details, "; "))) + "\n";
}

std::string clusters_cell(const PlannedStage& stage) {
  return stage.clusters.empty() ? "none" : join(stage.clusters, ", then ");
}

// The shards of a stage share one line.
std::string format_refusals(const Plan& plan) {
  std::string text;
  std::set<const StageDefinition*> named;
  for (const PlannedStage& stage : plan.stages) {
    if (stage.refusal && named.insert(stage.definition).second) {
      text +=
          printable_line(fmt::format("{} will not run: {}", stage.definition->name, *stage.refusal)) + ".\n";
    }
  }
  return text;
}

}  // namespace

size_t count_suites(const Plan& plan) {
  size_t suites = 0;
  for (const PlannedStage& stage : plan.stages) {
    suites += count_suites(stage);
  }
  return suites;
}

std::string tests_and_suites(size_t entries, size_t suites) {
  const std::string tests = counted(entries - suites, "test");
  return suites == 0 ? tests : (entries > suites ? tests + " and " : "") + counted(suites, "suite");
}

std::string format_totals(const Plan& plan) {
  const size_t suites = count_suites(plan);
  size_t tests = 0;
  size_t waived = 0;
  size_t on_gpus = 0;
  size_t unmeasured = 0;
  for (const PlannedStage& stage : plan.stages) {
    tests += stage.tests.size();
    waived += count_waived(stage);
    for (const PlannedTest& test : stage.tests) {
      const bool uses_gpu = gpus_taken(*stage.definition, test) > 0 && !test.always_skipped();
      on_gpus += uses_gpu ? 1 : 0;
      unmeasured += uses_gpu && !test.estimate ? 1 : 0;
    }
  }
  const std::string time = on_gpus == 0            ? "none"
                           : unmeasured == on_gpus ? "unknown"
                                                   : format_duration(plan.gpu_time());
  return fmt::format("{}, {}, {} waived. Estimated GPU time: {}{}.\n", counted(plan.stages.size(), "stage"),
                     tests_and_suites(tests, suites), waived, time,
                     unmeasured == 0 ? ""
                                     : fmt::format(" (no duration yet for {} of {})", unmeasured,
                                                   counted(on_gpus, "GPU test")));
}

std::string format_reuse(const Plan& plan, const ReuseForecast& reuse) {
  constexpr size_t k_most_doubts = 5;
  size_t reused = 0;
  size_t running = 0;
  size_t reused_files = 0;
  bool saves_gpus = false;
  std::map<std::string, size_t> doubts;
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
    for (const TestForecast& test : reuse.stages[stage]) {
      reused += test.reused ? 1 : 0;
      running += test.runs() ? 1 : 0;
      reused_files += test.runs() ? test.proven_parts : 0;
      saves_gpus =
          saves_gpus || ((test.reused || test.proven_parts > 0) && plan.stages[stage].definition->gpus > 0);
      if (test.runs() && !test.doubt.empty() &&
          (doubts.size() < k_most_doubts || doubts.contains(test.doubt))) {
        ++doubts[test.doubt];
      }
    }
  }
  const std::string reach = describe_reach(count_reach(reuse));
  std::string text =
      (reach.empty() ? "" : reach + "\n") +
      fmt::format("{} would be reused, and {} would run{}. GPU time saved: {}.\n", counted(reused, "test"),
                  running, reused_files > 0 ? ", except for " + describe_reused_files(reused_files) : "",
                  saves_gpus ? format_duration(gpu_time_saved(plan, reuse)) : "none");
  for (const auto& [doubt, count] : doubts) {
    text += fmt::format("No fingerprint for {}: {}.\n", counted(count, "test"), printable_line(doubt));
  }
  return text;
}

std::string format_omissions(const Plan& plan) {
  std::string text;
  for (const std::string& note : plan.notes) {
    text += printable_line(note) + ".\n";
  }
  std::vector<std::string> names(plan.not_here.size());
  std::ranges::transform(plan.not_here, names.begin(), &Plan::LeftOut::stage);
  if (!names.empty()) {
    text += fmt::format("--here leaves out {} that this machine cannot serve: {}.\n",
                        counted(names.size(), "stage"), join_some(names, 4));
  }
  return text;
}

std::string format_plan(const Plan& plan, bool every_test, const Terminal& terminal,
                        const std::optional<ReuseForecast>& reuse) {
  std::vector<std::vector<std::string>> rows{{"Stage", "Hardware", "Tests", "Waived", "Time", "Why"}};
  for (const PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    rows.push_back(
        {stage.name, printable_line(describe_hardware(definition.gpu, definition.gpus, definition.nodes)),
         count_suites(stage) > 0 ? tests_and_suites(stage.tests.size(), count_suites(stage))
                                 : std::to_string(stage.tests.size()),
         std::to_string(count_waived(stage)), stage.estimate() ? format_duration(*stage.estimate()) : "?",
         printable_line(stage.reason + (definition.disabled ? "; disabled: " + *definition.disabled : ""))});
  }
  const bool has_clusters =
      std::ranges::any_of(plan.stages, [](const PlannedStage& stage) { return !stage.clusters.empty(); });
  for (size_t row = 0; reuse && row < rows.size(); ++row) {
    rows[row].insert(
        rows[row].end() - 2,
        row == 0 ? "Reused"
                 : std::to_string(std::ranges::count(reuse->stages[row - 1], true, &TestForecast::reused)));
  }
  for (size_t row = 0; has_clusters && row < rows.size(); ++row) {
    rows[row].insert(rows[row].begin() + 2, row == 0 ? "Clusters" : clusters_cell(plan.stages[row - 1]));
  }
  const std::string table = format_table(rows);
  const auto table_lines = lines(table);
  std::string text = plan.stages.empty() ? "" : terminal.paint(table_lines.front(), Colour::bold) + "\n";
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    text.append(table_lines[i + 1]).push_back('\n');
    for (size_t t = 0; every_test && t < plan.stages[i].tests.size(); ++t) {
      text += test_line(plan.stages[i].tests[t], reuse ? &reuse->of({i, t}) : nullptr);
    }
  }
  return text + (text.empty() ? "" : "\n") + format_refusals(plan) + format_omissions(plan) +
         format_totals(plan) + (reuse ? format_reuse(plan, *reuse) : "") +
         (count_suites(plan) > 0 ? "The tests of a suite are found when it runs.\n" : "") +
         (plan.full() ? "This is a full run.\n"
                      : fmt::format("This is a partial run ({}).\n", join(plan.partial_flags, ", ")));
}

}  // namespace proctor
