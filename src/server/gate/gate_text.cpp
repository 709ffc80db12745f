#include "server/gate/gate_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "report/observation_text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_list_bytes = 2000;
constexpr size_t k_most_named_tests = 3;
constexpr size_t k_most_named_stages = 8;
// GitHub shows 140 characters of a status's description.
constexpr size_t k_status_name_bytes = 48;
constexpr size_t k_status_branch_bytes = 24;

std::string tally_text(const PassTally& tally) {
  return fmt::format("{} of {} passed", tally.passes, tally.passes + tally.failures);
}

std::string plain_name(const TestKey& key) {
  return abridged(key.test.empty() ? "The step " + key.stage : key.test, k_status_name_bytes);
}

std::string name_of(const TestKey& key) {
  return key.test.empty() ? "The step " + inline_code(key.stage)
                          : inline_code(key.test) + " in " + inline_code(key.stage);
}

// An entry that is spread over shards counts once.
std::set<TestKey> distinct_entries(const std::vector<TestKey>& keys) {
  std::set<TestKey> entries;
  std::ranges::transform(keys, std::inserter(entries, entries.end()), &TestKey::entry);
  return entries;
}

std::string tests_and_steps(size_t tests, size_t steps) {
  return steps == 0   ? counted(tests, "test")
         : tests == 0 ? counted(steps, "step")
                      : counted(tests, "test") + " and " + counted(steps, "step");
}

std::string count_of(const std::vector<TestKey>& keys) {
  const auto entries = distinct_entries(keys);
  const auto steps = static_cast<size_t>(std::ranges::count(entries, "", &TestKey::test));
  return tests_and_steps(entries.size() - steps, steps);
}

std::vector<std::string> items_by_stage(const std::vector<TestKey>& keys) {
  std::map<std::string, std::vector<std::string>> by_stage;
  for (const TestKey& entry : distinct_entries(keys)) {
    by_stage[entry.stage].push_back(entry.test);
  }
  std::vector<std::string> items;
  items.reserve(by_stage.size());
  for (const auto& [stage, tests] : by_stage) {
    items.push_back(tests.front().empty() ? "The step " + inline_code(stage)
                    : tests.size() > k_most_named_tests
                        ? counted(tests.size(), "test") + " in " + inline_code(stage)
                        : inline_codes(tests, k_most_named_tests) + " in " + inline_code(stage));
  }
  return items;
}

std::vector<TestKey> required_keys(const Requirements& requirements) {
  std::vector<TestKey> keys;
  for (const GateTest& test : requirements.tests) {
    if (test.required) {
      keys.push_back(test.key);
    }
  }
  return keys;
}

std::string error_text(const GateFailure& failure) {
  return failure.evidence.error ? failure.evidence.error->text : "";
}

std::string failure_summary(const Gate& gate) {
  const GateFailure& first = gate.standing.front();
  const bool has_tally = first.tally.passes + first.tally.failures > 1;
  return fmt::format(
      "{}{} failed{}: {}", gate.standing.size() > 1 ? counted(gate.standing.size(), "failure") + ". " : "",
      plain_name(first.test.key), has_tally ? " (" + tally_text(first.tally) + ")" : "", error_text(first));
}

std::string success_summary(const Gate& gate, const Requirements& requirements) {
  if (!gate.flaky.empty()) {
    const GateFlake& first = gate.flaky.front();
    return fmt::format("Passed, but {} is flaky ({}){}", plain_name(first.key), tally_text(first.tally),
                       gate.flaky.size() > 1 ? fmt::format(", and {} more", gate.flaky.size() - 1) : "");
  }
  const std::string excused =
      gate.excused.empty() ? ""
                           : fmt::format("; {} also on the target", counted(gate.excused.size(), "failure"));
  return (gate.required > 0                ? count_of(required_keys(requirements)) + " proven"
          : requirements.exemption.empty() ? "No test is required"
                                           : "Nothing to run: " + requirements.exemption) +
         excused;
}

// True if the stages that are lacking are intact, and only need a flag to run.
bool flag_suffices(const Requirements& requirements) {
  return requirements.lacking.empty() && !requirements.target_unreadable;
}

std::string evidence_summary(const Gate& gate, const Requirements& requirements) {
  if (gate.proven) {
    return success_summary(gate, requirements);
  }
  if (!gate.standing.empty()) {
    return failure_summary(gate);
  }
  if (!gate.missing.empty()) {
    return count_of(gate.missing) + " still missing; post /bot retry";
  }
  if (requirements.has_errors) {
    return "The files have errors, so no full run can be planned";
  }
  if (!gate.only_skipped.empty()) {
    return "Every test of " + abridged(gate.only_skipped.front(), k_status_name_bytes) + " skipped itself";
  }
  return flag_suffices(requirements)
             ? "A required stage has not run; the comment has its command"
             : "A required stage is lacking; someone on the skip list must start the run";
}

std::string failure_item(const GateFailure& failure, const PullContent& tested) {
  const TestEvidence& evidence = failure.evidence;
  const PullContent& where = evidence.content;
  return fmt::format(
      "{} {} in run {}{}{}{}: {}", name_of(failure.test.key),
      evidence.outcome == Outcome::timeout ? "timed out" : "failed", evidence.run,
      where.pull != tested.pull ? fmt::format(" of pull request {}", where.pull) : "",
      where.head != tested.head ? ", on " + short_commit(where.head) : "",
      failure.tally.passes + failure.tally.failures > 1 ? " (" + tally_text(failure.tally) + ")" : "",
      inline_code(error_text(failure), 200));
}

std::vector<std::string> failure_items(const std::vector<GateFailure>& failures, const PullContent& tested) {
  std::vector<std::string> items(failures.size());
  std::ranges::transform(failures, items.begin(),
                         [&](const GateFailure& failure) { return failure_item(failure, tested); });
  return items;
}

std::vector<std::string> flaky_items(const Gate& gate) {
  std::vector<std::string> items(gate.flaky.size());
  std::ranges::transform(gate.flaky, items.begin(), [](const GateFlake& one) {
    return name_of(one.key) + ": " + tally_text(one.tally);
  });
  return items;
}

std::vector<std::string> withdrawn_items(const Gate& gate) {
  std::vector<std::string> items(gate.withdrawn.size());
  std::ranges::transform(gate.withdrawn, items.begin(), [](const GateWithdrawal& one) {
    return fmt::format("{} failed in run {}", name_of(one.key), one.failed_in);
  });
  return items;
}

// A retry stays on its base, so it cannot get past a failure that comes from there.
bool may_come_from_base(const GateFailure& failure) {
  return failure.fails_on_base ||
         (failure.test.on_target && failure.tally.passes == 0 && failure.tally.failures > 1);
}

// Names only commands that can lead to `success`, and only one unless the target may be at fault.
std::string next_step(const GateView& view, const Requirements& requirements) {
  const Gate& gate = view.gate;
  const auto command = [&](const std::string& words) {
    return inline_code(words + (view.commit.needs_commit ? " --commit " + requirements.content.head : ""),
                       k_list_bytes);
  };
  if (gate.proven || view.open_run || !view.commit.overridden.empty()) {
    return "";
  }
  if (requirements.has_errors) {
    return fmt::format("No full run can be planned, because the files have errors. {} shows them.\n\n",
                       command("/bot plan"));
  }
  if (std::ranges::any_of(gate.standing, &GateFailure::is_final)) {
    return "A test that this pull request unwaives or adds must pass every time, so a later pass on the same "
           "code does not clear its failure. Push a fix, or waive the test.\n\n";
  }
  if (gate.needs_approval) {
    return fmt::format(
        "{} {}\n\n",
        gate.lacking.empty()
            ? "The target branch's files have errors, so its required stages are not known."
            : "The target branch requires " + inline_codes(gate.lacking, k_most_named_stages) + ".",
        flag_suffices(requirements)
            ? command("/bot run --extra-stage " + join(gate.lacking, ",")) + " runs what is missing."
            : "Someone on the skip list must approve by posting " + command("/bot run") + ".");
  }
  std::string text;
  if (view.baseline_run) {
    text = fmt::format(
        "Run {} checks whether the tests that are not required also fail on {}. If the error is the same "
        "there, "
        "the failure no longer stands, and this comment changes. ",
        *view.baseline_run, inline_code(requirements.content.branch));
  }
  text += command("/bot retry") + " runs only what has not passed.";
  if (view.merged && std::ranges::any_of(gate.standing, may_come_from_base)) {
    text += fmt::format(" It stays on this merge. If {} has had a fix since, {} takes its new tip.",
                        inline_code(requirements.content.branch), command("/bot run"));
  }
  return text + "\n\n";
}

std::string describe_findings(const GateView& view) {
  if (!view.requirements) {
    return "";
  }
  const Gate& gate = view.gate;
  const PullContent& content = view.requirements->content;
  return describe_standing(gate.standing, content) +
         titled_list("No longer reused, because the same code has since failed elsewhere",
                     withdrawn_items(gate), k_list_bytes / 2) +
         titled_list("Still missing", items_by_stage(gate.missing), k_list_bytes) +
         (gate.only_skipped.empty()
              ? ""
              : fmt::format("Every test of {} skipped itself, so nothing was tested on the GPU.\n\n",
                            inline_codes(gate.only_skipped, k_most_named_stages))) +
         next_step(view, *view.requirements) +
         titled_list("Flaky on this code", flaky_items(gate), k_list_bytes / 2) +
         titled_list("Not required, and failing with the same error on " + inline_code(content.branch),
                     failure_items(gate.excused, content), k_list_bytes / 2);
}

std::string gpu_time_text(Seconds time) {
  return "about " + format_duration(time) + " of GPU time";
}

}  // namespace

std::string describe_status(const GateView& view) {
  const Gate& gate = view.gate;
  if (!view.commit.overridden.empty()) {
    return view.commit.overridden;
  }
  if (view.open_run && gate.state == GateState::pending) {
    return fmt::format("Run {} is {}", view.open_run->id,
                       view.open_run->state == RunState::waiting ? "waiting for its turn" : "running");
  }
  if (!view.requirements || (gate.state == GateState::error && !view.commit.stopped.empty())) {
    return view.commit.stopped.empty() ? "Not tested; post /bot run" : view.commit.stopped;
  }
  const PullContent& content = view.requirements->content;
  const std::string subject =
      view.merged ? fmt::format("With {} at {}", abridged(content.branch, k_status_branch_bytes),
                                short_commit(content.base))
                  : "The head alone";
  return subject + ": " + evidence_summary(gate, *view.requirements);
}

std::string describe_gate(const GateView& view) {
  const Gate& gate = view.gate;
  std::string reason;
  if (!view.commit.overridden.empty()) {
    reason = " It is overridden, whatever the tests show: " + inline_code(view.commit.overridden) + ".";
  } else if (view.open_run && gate.state == GateState::pending) {
    reason = " " + describe_status(view) + ".";
  } else if (gate.proven) {
    reason = gate.required == 0 ? " No test is required."
                                : " Every required test is proven, and no failure stands.";
  } else if (!view.requirements) {
    reason = " `/bot run` tests the head.";
  }
  return fmt::format("**The status is {}.**{}\n\n{}", to_string(gate.state), reason, describe_findings(view));
}

std::string describe_next_step(const GateView& view) {
  return view.requirements ? next_step(view, *view.requirements) : "";
}

std::string describe_standing(const std::vector<GateFailure>& standing, const PullContent& tested) {
  return titled_list(standing.size() == 1 ? "A failure stands" : "Failures that stand",
                     failure_items(standing, tested), k_list_bytes);
}

std::string describe_forecast(const RunForecast& forecast) {
  const RunForecast::Work& run = forecast.to_run;
  const RunForecast::Work& reused = forecast.reused;
  const bool reuses = reused.tests + reused.steps > 0;
  std::string text = describe_reach(forecast.reach);
  text += text.empty() ? "" : " ";
  text += forecast.running.empty()
              ? "Nothing needs to run."
              : fmt::format("{} will run{}.", tests_and_steps(run.tests, run.steps),
                            run.gpu_time > Seconds(0) ? ", in " + gpu_time_text(run.gpu_time) : "");
  if (forecast.repeated > 0) {
    text += fmt::format(" This pull request unwaives or adds {}, which must pass {} times.",
                        counted(forecast.repeated, "test"), forecast.repeats);
  }
  std::string what = reuses ? tests_and_steps(reused.tests, reused.steps) : "";
  if (forecast.reused_parts > 0) {
    what += (reuses ? ", and " : "") + describe_reused_files(forecast.reused_parts);
  }
  text += what.empty()
              ? " Nothing is reused."
              : fmt::format(
                    " {} will be reused{}.", what,
                    reused.gpu_time > Seconds(0) ? ", which saves " + gpu_time_text(reused.gpu_time) : "");
  return text + "\n\n" +
         (reuses ? titled_list("Will run", items_by_stage(forecast.running), k_list_bytes) : "");
}

std::string describe_savings(const RunForecast& forecast) {
  return forecast.reused.gpu_time > Seconds(0)
             ? " Reuse saved " + gpu_time_text(forecast.reused.gpu_time) + "."
             : "";
}

std::string describe_edited_lists(const std::vector<EditedList>& lists, const std::string& stage) {
  constexpr size_t k_most_lists = 3;
  constexpr size_t k_command_bytes = 600;
  std::string text;
  for (size_t i = 0; i < std::min(lists.size(), k_most_lists); ++i) {
    const EditedList& list = lists[i];
    std::vector<std::string> words{"/bot", "run", "--list", list.name, "--stage-list", stage};
    const std::string whole_list = quote_words(words);
    for (const std::string& entry : list.entries) {
      words.insert(words.end(), {"--test", entry});
    }
    const std::string only_edited = quote_words(words);
    const bool fits = only_edited.size() <= k_command_bytes;
    text += fmt::format(
        "No stage runs the list {}, so the status does not cover its {} edited {}. To try {}, post this, "
        "with a "
        "stage that has the right hardware:\n\n{}",
        inline_code(list.name), list.entries.size(), list.entries.size() == 1 ? "entry" : "entries",
        !fits                      ? "the list"
        : list.entries.size() == 1 ? "it"
                                   : "them",
        code_block(fits ? only_edited : whole_list, k_command_bytes + 1));
  }
  return text + (lists.size() > k_most_lists ? fmt::format("The same goes for {}.\n\n",
                                                           counted(lists.size() - k_most_lists, "more list"))
                                             : "");
}

}  // namespace proctor
