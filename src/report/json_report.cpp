#include "report/json_report.hpp"

#include "base/json.hpp"
#include "record/attempt_fields.hpp"
#include "record/rules.hpp"
#include "report/analysis_text.hpp"
#include "report/case_rows.hpp"
#include "report/failures.hpp"
#include "report/gpu_usage.hpp"
#include "report/observation_text.hpp"

namespace proctor {
namespace {

Json waiver_json(const std::optional<AppliedWaiver>& waiver) {
  if (!waiver) {
    return nullptr;
  }
  return {{"marker", to_string(waiver->marker)},
          {"reason", waiver->reason},
          {"file", waiver->where.file},
          {"line", waiver->where.line}};
}

// A whole number of seconds is written as an integer.
Json seconds_json(Seconds duration) {
  const double seconds = rounded_seconds(duration);
  return seconds == std::floor(seconds) ? Json(static_cast<long long>(seconds)) : Json(seconds);
}

Json seconds_json(const std::optional<Seconds>& duration) {
  return duration ? seconds_json(*duration) : Json();
}

void add_unless_empty(Json& object, const char* key, const auto& value) {
  if (!value.empty()) {
    object[key] = to_json_value(value);
  }
}

Json planned_test_json(const PlannedTest& test) {
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(8);
  json["id"] = test.id;
  json["timeout_s"] = seconds_json(test.timeout);
  json["waiver"] = waiver_json(test.waiver);
  json["isolated"] = test.isolated;
  json["runner"] = test.runner->kind.name;
  json["estimate_s"] = seconds_json(test.estimate);
  json["file"] = test.where.file;
  json["line"] = test.where.line;
  if (test.demand.gpus) {
    json["gpus"] = *test.demand.gpus;
  }
  if (test.demand.memory_mib) {
    json["memory_mib"] = *test.demand.memory_mib;
  }
  for (const auto& [scope, waiver] : test.device_waivers) {
    json["device_waivers"][scope.name()] = waiver_json(waiver);
  }
  return json;
}

Json planned_stage_json(const Plan& plan, const PlannedStage& stage) {
  const StageDefinition& definition = *stage.definition;
  Json json{{"name", stage.name},
            {"gpu", definition.gpu},
            {"gpus", definition.gpus},
            {"nodes", definition.nodes},
            {"reason", stage.reason},
            {"needs", Json::array()},
            {"disabled", to_json_value(definition.disabled)},
            {"estimate_s", seconds_json(stage.estimate())},
            {"gpu_time_s", stage.estimate() ? seconds_json(stage.gpu_time()) : Json()},
            {"tests", Json::array()}};
  for (const size_t need : stage.needs) {
    json["needs"].push_back(plan.stages[need].name);
  }
  if (!stage.clusters.empty() || stage.refusal) {
    json["clusters"] = stage.clusters;
    json["refusal"] = to_json_value(stage.refusal);
  }
  std::ranges::transform(stage.tests, std::back_inserter(json["tests"]), planned_test_json);
  return json;
}

void add_forecast(Json& tests, const std::vector<TestForecast>& forecasts) {
  for (size_t i = 0; i < forecasts.size(); ++i) {
    const TestForecast& forecast = forecasts[i];
    add_unless_empty(tests[i], "fingerprint", forecast.fingerprint);
    add_unless_empty(tests[i], "doubt", forecast.doubt);
    if (forecast.reach != Reach::not_observed) {
      tests[i]["reach"] = to_string(forecast.reach);
    }
    if (forecast.parts > 0) {
      tests[i]["parts"] = forecast.parts;
      tests[i]["proven_parts"] = forecast.proven_parts;
    }
    if (forecast.reused) {
      tests[i]["reused_from"] = forecast.proof->run;
      tests[i]["reused_outcome"] = to_string(forecast.proof->outcome);
    }
  }
}

Json attempt_json(const Attempt& attempt) {
  Json json{{"outcome", to_string(attempt.outcome)},
            {"log", attempt.log},
            {"started_s", rounded_seconds(attempt.started)},
            {"duration_s", rounded_seconds(attempt.duration)}};
  if (attempt.part != 0) {
    json["part"] = attempt.part;
  }
  if (!attempt.ran) {
    json["ran"] = false;
  }
  add_unless_empty(json, "reason", attempt.reason);
  add_unless_empty(json, "error", attempt.error);
  add_unless_empty(json, "gpus", attempt.gpus);
  add_unless_empty(json, "place", attempt.place);
  add_unless_empty(json, "leaks", attempt.leaks);
  if (attempt.gpu_count > 0) {
    json["gpu_count"] = attempt.gpu_count;
  }
  for (const auto& [key, memory] : {std::pair{"memory_mib", attempt.memory_mib},
                                    {"peak_memory_mib", attempt.peak_memory_mib},
                                    {"device_memory_mib", attempt.device_memory_mib}}) {
    if (memory) {
      json[key] = *memory;
    }
  }
  if (attempt.gpus_used) {
    json["gpus_used"] = *attempt.gpus_used;
  }
  for (const auto& [key, is_set] :
       {std::pair{"shareable", attempt.shareable}, {"shared_gpu", attempt.shared_gpu}}) {
    if (is_set) {
      json[key] = true;
    }
  }
  if (attempt.set_aside) {
    json["set_aside"] = to_json_value(*attempt.set_aside);
  }
  for (const std::string& name : attempt.artifacts) {
    json["artifacts"].push_back(artifact_folder(attempt.log) + "/" + name);
  }
  add_unless_empty(json, "metrics", attempt.metrics);
  return json;
}

Json repeat_json(const TestRecord& test) {
  Json errors = Json::array();
  for (const auto& group : failures_by_error(test)) {
    errors.push_back(
        {{"error", describe_failure(*group.front())}, {"count", group.size()}, {"log", group.front()->log}});
  }
  const std::vector<Attempt> attempts = test.whole_attempts();
  return {{"passed", std::ranges::count(attempts, Outcome::passed, &Attempt::outcome)},
          {"of", count_results(attempts)},
          {"errors", std::move(errors)}};
}

Json comparison_json(const Comparison& comparison) {
  Json json{
      {"run", comparison.run}, {"commit", comparison.commit}, {"result", to_json_value(comparison.result)}};
  add_unless_empty(json, "error", comparison.error);
  add_unless_empty(json, "new_cases", comparison.new_cases);
  return json;
}

Json analysis_json(const RunRecord& run, const FailureAnalysis& analysis) {
  Json json{{"label", to_json_value(analysis.label)},
            {"error", analysis.error},
            {"evidence", evidence_sentences(run, analysis)}};
  if (const auto& target = analysis.target) {
    Json& added = json["target"] = comparison_json(target->nearest);
    added.update({{"commits_behind", target->commits_behind},
                  {"commits_unrun", target->commits_unrun},
                  {"waived", target->waived},
                  {"streak", target->streak},
                  {"runs", target->runs}});
    if (target->awaited) {
      added["awaited"] = *target->awaited;
    }
    if (target->passed_since) {
      added["passed_since"] = *target->passed_since;
    }
  }
  if (const auto& flaky = analysis.flaky) {
    const Flakiness& history = flaky->history;
    json["flaky"] = {{"rate", history.rate()},
                     {"failures", history.failures},
                     {"attempts", history.attempts},
                     {"commits", history.commits},
                     {"failed_in", history.failed_in},
                     {"passed_in", history.passed_in},
                     {"same_error", flaky->same_error},
                     {"only_this_change", flaky->only_this_change},
                     {"too_often", flaky->too_often},
                     {"failures_here", flaky->failures_here},
                     {"attempts_here", flaky->attempts_here}};
  }
  if (analysis.previous) {
    json["previous"] = comparison_json(*analysis.previous);
  }
  if (analysis.group) {
    json["group"] = *analysis.group;
  }
  return json;
}

Json error_groups_json(const RunRecord& run) {
  Json groups = Json::array();
  for (const ErrorGroup& group : run.error_groups) {
    Json tests = Json::array();
    for (const TestRef test : group.tests) {
      tests.push_back({{"stage", run.stages[test.stage].header.name}, {"id", run.test(test).id}});
    }
    groups.push_back({{"error", group.error}, {"tests", std::move(tests)}});
  }
  return groups;
}

Json test_json(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  const TestResult& result = test.result;
  Json json{{"id", test.id},
            {"outcome", to_string(result.outcome)},
            {"duration_s", rounded_seconds(test.duration())},
            {"attempts", Json::array()}};
  for (const Attempt* attempt : test.every_attempt()) {
    json[attempt->set_aside == SetAside::cross_check ? "cross_checks" : "attempts"].push_back(
        attempt_json(*attempt));
  }
  add_unless_empty(json, "reason", result.reason);
  if (result.waiver) {
    json["waiver"] = waiver_json(result.waiver);
  }
  if (result.reused_from) {
    json["reused_from"] = *result.reused_from;
  }
  if (const size_t reused = count_reused_parts(test); reused > 0) {
    json["reused_parts"] = reused;
  }
  if (result.reuse_missed) {
    json["reuse_missed_from"] = *result.reuse_missed;
  }
  if (const auto peak = peak_memory_mib(test)) {
    json["peak_memory_mib"] = *peak;
  }
  add_unless_empty(json, "fingerprint", result.fingerprint);
  add_unless_empty(json, "doubt", result.doubt);
  if (auto cases = test.cases(run.is_repeated(test)); has_inner_cases(test, cases)) {
    for (CaseResult& inner : cases) {
      inner.signature.reset();  // its digests are internal to the store
    }
    json["cases"] = to_json_value(cases);
  }
  if (run.is_repeated(test) && !test.attempts.empty()) {
    json["repeats"] = repeat_json(test);
  }
  if (const Attempt* attempt = test.representative_attempt();
      attempt != nullptr && is_failure(result.outcome)) {
    json["log_tail"] = attempt->tail;
    json["repeat_arguments"] = repeat_arguments(run, stage, test);
    json["key_lines"] = attempt->key_lines;
  }
  if (test.analysis) {
    json["analysis"] = analysis_json(run, *test.analysis);
  }
  return json;
}

Json stage_json(const RunRecord& run, const StageRecord& stage) {
  const StageHeader& header = stage.header;
  Json json{{"name", header.name},
            {"verdict", to_string(stage.verdict)},
            {"gpu", header.gpu},
            {"gpus", header.gpus},
            {"nodes", header.nodes}};
  add_unless_empty(json, "group", header.group);
  if (header.step) {
    json["step"] = true;
  }
  if (header.only_needed) {
    json["only_needed"] = true;
  }
  if (!header.gates) {
    json["gates"] = false;
  }
  add_unless_empty(json, "reason", stage.reason);
  Json& tests = json["tests"] = Json::array();
  for (const TestRecord& test : stage.tests) {
    tests.push_back(test_json(run, stage, test));
  }
  return json;
}

// Every outcome has a key, so that a template or a query need not ask whether it is there.
Json totals_json(const Tally& counts) {
  Json json{{"tests", 0}};
  for (const std::string_view name : names_of(Outcome{})) {
    json[std::string(name)] = 0;
  }
  size_t tests = 0;
  for (const auto& [outcome, count] : counts) {
    json[std::string(to_string(outcome))] = count;
    tests += count;
  }
  json["tests"] = tests;
  return json;
}

Json gpu_usage_json(const GpuUsage& usage) {
  Json json{{"held_s", rounded_seconds(usage.held)},
            {"busy_s", rounded_seconds(usage.busy)},
            {"utilisation", std::round(usage.utilisation() * 1000) / 1000},
            {"suggested_resources", Json::array()}};
  for (const SuggestedRule& rule : usage.rules) {
    Json item{{"test", rule.test}, {"stages", rule.stages}, {"gpus", rule.gpus}};
    if (rule.memory_gib) {
      item["gpu_memory_gib"] = *rule.memory_gib;
    }
    item["saves_s"] = rounded_seconds(rule.saves);
    json["suggested_resources"].push_back(std::move(item));
  }
  return json;
}

// What `show` needs in order to join this run with other jobs.
Json job_json(const RunHeader& header) {
  Json json = Json::object();
  add_unless_empty(json, "sources", header.sources);
  add_unless_empty(json, "selection", header.job.selection);
  add_unless_empty(json, "shards", header.job.shards);
  add_unless_empty(json, "repeat_flags", header.repeat_flags);
  if (header.repeat > 0) {
    json["repeat"] = header.repeat;
  }
  if (header.job.matrix) {
    json["matrix"] = to_json_value(header.job.matrix);
  }
  return json;
}

Json run_document(const RunRecord& run, std::optional<size_t> only_stage) {
  const RunHeader& header = run.header;
  Json json{{"schema", k_json_schema},
            {"run", header.id},
            {"commit", header.commit},
            {"dirty", header.dirty},
            {"full", run.full()},
            {"verdict", to_string(run.end.verdict)},
            {"started", format_utc(header.started)},
            {"inventory", {{"declared", header.gpus_declared}, {"gpus", header.gpus}}}};
  if (run.end.verdict != Verdict::running) {
    json["duration_s"] = rounded_seconds(run.end.duration);
  }
  if (const auto& tested = header.tested) {
    json["tested"] = {{"base", tested->base.empty() ? Json() : Json(tested->base)}, {"tree", tested->tree}};
  }
  json["uid"] = header.token;
  json["project"] = header.project;
  json["partial_flags"] = header.partial_flags;
  json["totals"] = totals_json(only_stage ? totals(run, run.stages[*only_stage]) : totals(run));
  json["reuse_missed"] = missed_failures(run).size();
  json["job_url"] = header.job.url.empty() ? Json() : Json(header.job.url);
  json["labels"] = to_json_value(header.job.labels);
  json["job"] = job_json(header);
  add_unless_empty(json, "jobs", header.job.joined);
  add_unless_empty(json, "reason", run.end.reason);
  add_unless_empty(json["inventory"], "trouble", header.probe_error);
  add_unless_empty(json, "not_here", header.not_here);
  add_unless_empty(json, "notices", run.notices);
  add_unless_empty(json, "retired_gpus", run.retired_gpus);
  add_unless_empty(json, "series", header.series);
  add_unless_empty(json, "target", run.target);
  if (!run.error_groups.empty()) {
    json["error_groups"] = error_groups_json(run);
  }
  if (const auto usage = only_stage || run.end.verdict == Verdict::running ? std::nullopt : gpu_usage(run)) {
    json["gpu_usage"] = gpu_usage_json(*usage);
  }
  Json& stages = json["stages"] = Json::array();
  for (size_t i = only_stage.value_or(0); i < (only_stage ? *only_stage + 1 : run.stages.size()); ++i) {
    stages.push_back(stage_json(run, run.stages[i]));
  }
  return json;
}

}  // namespace

std::string plan_json(const Plan& plan, const std::optional<ReuseForecast>& reuse) {
  Json left_out = Json::array();
  for (const Plan::LeftOut& stage : plan.not_here) {
    left_out.push_back({{"name", stage.stage}, {"reason", stage.reason}});
  }
  Json head{{"schema", k_json_schema},
            {"full", plan.full()},
            {"partial_flags", plan.partial_flags},
            {"notes", plan.notes},
            {"gpu_time_s", seconds_json(plan.gpu_time())},
            {"not_here", std::move(left_out)}};
  if (reuse) {
    head["gpu_time_saved_s"] = seconds_json(gpu_time_saved(plan, *reuse));
    if (const ReachCounts counts = count_reach(*reuse); counts.total() > 0) {
      head["reach"] = {{"reached", counts.reached},
                       {"unreached", counts.unreached},
                       {"awaiting_step", counts.awaiting_step},
                       {"unobserved", counts.unobserved}};
    }
  }
  std::string text = dump(head);
  // The stages are written one at a time, because a JSON tree of all tests would take several times the
  // memory of its text.
  text.back() = ',';
  text += R"("stages":[)";
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    Json stage = planned_stage_json(plan, plan.stages[i]);
    if (reuse) {
      add_forecast(stage["tests"], reuse->stages[i]);
    }
    text += (i == 0 ? "\n" : ",\n") + dump(stage);
  }
  return text + "]}\n";
}

std::string run_json(const RunRecord& run) {
  return dump(run_document(run, std::nullopt)) + "\n";
}

std::string webhook_json(const RunRecord& run, std::string_view event, size_t sequence,
                         std::optional<size_t> stage) {
  Json json = run_document(run, stage);
  json["sequence"] = sequence;
  json["event"] = event;
  if (stage) {
    json["stage"] = run.stages[*stage].header.name;
  }
  return dump(json);
}

}  // namespace proctor
