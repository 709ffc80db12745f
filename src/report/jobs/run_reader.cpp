#include "report/jobs/run_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/json.hpp"
#include "base/text.hpp"
#include "record/attempt_fields.hpp"
#include "record/label_fields.hpp"
#include "report/json_report.hpp"

namespace proctor {
namespace {

// These functions throw what `from_json_value` throws.

void read_optional(const Json& object, const char* key, auto& value) {
  if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
    from_json_value(*found, value);
  }
}

const Json& required_array(const Json& object, const char* key) {
  if (!object.at(key).is_array()) {
    throw std::invalid_argument(fmt::format("'{}' is not a list", key));
  }
  return object.at(key);
}

WallTime read_utc(const std::string& text) {
  std::tm time{};
  if (::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%SZ", &time) == nullptr) {
    throw std::invalid_argument("'started' is not a time");
  }
  return WallTime(std::chrono::seconds(::timegm(&time)));
}

// `part` may be any number in a damaged file, so the parts are numbered anew.
void read_attempts(const Json& json, TestRecord& test) {
  std::vector<Attempt> all;
  from_json_value(required_array(json, "attempts"), all);
  read_optional(json, "cross_checks", all);
  std::map<size_t, size_t> parts;
  int number = 0;
  for (Attempt& attempt : all) {
    attempt.number = ++number;
    attempt.part = attempt.part == 0 ? 0 : parts.emplace(attempt.part, parts.size() + 1).first->second;
    (attempt.set_aside ? test.set_aside : test.attempts).push_back(std::move(attempt));
  }
  test.parts.resize(parts.size());
  if (const Attempt* shown = test.representative_attempt()) {
    Attempt& attempt = *std::ranges::find(test.attempts, shown->number, &Attempt::number);
    read_optional(json, "log_tail", attempt.tail);
    read_optional(json, "key_lines", attempt.key_lines);
    read_optional(json, "cases", attempt.cases);
  } else if (test.result.outcome == Outcome::flaky) {
    throw std::invalid_argument("a flaky test has no attempt");
  }
}

TestRecord read_test(const Json& json) {
  TestRecord test{.id = json.at("id").get<std::string>(), .finished = true};
  from_json_value(json.at("outcome"), test.result.outcome);
  read_optional(json, "reason", test.result.reason);
  read_optional(json, "waiver", test.result.waiver);
  read_optional(json, "reused_from", test.result.reused_from);
  read_optional(json, "reuse_missed_from", test.result.reuse_missed);
  read_optional(json, "fingerprint", test.result.fingerprint);
  read_optional(json, "doubt", test.result.doubt);
  read_attempts(json, test);
  if (json.contains("analysis")) {
    FailureAnalysis analysis;
    from_json_value(json.at("analysis"), analysis);
    analysis.group.reset();
    if (analysis.label != FailureLabel::infrastructure && test.attempts.empty()) {
      throw std::invalid_argument("a failed test has no attempt");
    }
    test.analysis = std::make_shared<FailureAnalysis>(std::move(analysis));
  }
  return test;
}

StageRecord read_stage(const Json& json) {
  StageRecord stage{.header = {.name = json.at("name").get<std::string>()}, .finished = true};
  StageHeader& header = stage.header;
  from_json_value(json.at("verdict"), stage.verdict);
  read_optional(json, "reason", stage.reason);
  read_optional(json, "group", header.group);
  read_optional(json, "gpu", header.gpu);
  read_optional(json, "gpus", header.gpus);
  read_optional(json, "nodes", header.nodes);
  read_optional(json, "step", header.step);
  read_optional(json, "gates", header.gates);
  read_optional(json, "only_needed", header.only_needed);
  std::ranges::transform(required_array(json, "tests"), std::back_inserter(stage.tests), read_test);
  const auto lets_pass = [](const TestRecord& test) { return is_acceptable(test.result.outcome); };
  if (stage.verdict == Verdict::passed && !std::ranges::all_of(stage.tests, lets_pass)) {
    throw std::invalid_argument(fmt::format("the verdict of {} contradicts its tests", header.name));
  }
  return stage;
}

RunHeader read_header(const Json& json) {
  RunHeader header{.id = integer_from_json<RunId>(json.at("run")),
                   .token = json.at("uid").get<std::string>(),
                   .commit = json.at("commit").get<std::string>(),
                   .started = read_utc(json.at("started").get<std::string>())};
  read_optional(json, "project", header.project);
  read_optional(json, "dirty", header.dirty);
  read_optional(json, "series", header.series);
  if (const auto tested = json.find("tested"); tested != json.end() && !tested->is_null()) {
    const Json& base = tested->at("base");
    header.tested = {base.is_null() ? "" : base.get<std::string>(), tested->at("tree").get<std::string>()};
  }
  read_optional(json, "not_here", header.not_here);
  read_optional(json.at("inventory"), "declared", header.gpus_declared);
  read_optional(json.at("inventory"), "gpus", header.gpus);
  from_json_value(required_array(json, "partial_flags"), header.partial_flags);
  read_optional(json, "job_url", header.job.url);
  read_optional(json, "labels", header.job.labels);
  read_optional(json, "jobs", header.job.joined);
  const Json& job = json.at("job");
  from_json_value(job, header.job);
  read_optional(job, "sources", header.sources);
  read_optional(job, "repeat", header.repeat);
  read_optional(job, "repeat_flags", header.repeat_flags);
  return header;
}

RunRecord read_run(const Json& json) {
  RunRecord run{.header = read_header(json)};
  from_json_value(json.at("verdict"), run.end.verdict);
  read_optional(json, "duration_s", run.end.duration);
  read_optional(json, "reason", run.end.reason);
  read_optional(json, "notices", run.notices);
  read_optional(json, "retired_gpus", run.retired_gpus);
  read_optional(json, "target", run.target);
  std::ranges::transform(required_array(json, "stages"), std::back_inserter(run.stages), read_stage);
  if (run.stages.empty()) {
    throw std::invalid_argument("it has no stage");
  }
  return run;
}

}  // namespace

Result<RunRecord> read_run_json(std::string_view text) {
  if (trim(text).empty()) {
    return fail(ErrorKind::invalid_input, "it is empty, as when a job is refused or killed");
  }
  const auto json = parse_json(text);
  if (!json) {
    return fail(ErrorKind::invalid_input,
                fmt::format("it is not JSON, or is cut off, at byte {}", json.error().offset));
  }
  if (!json->contains("verdict") || !json->contains("stages") || !json->contains("schema")) {
    return fail(ErrorKind::invalid_input, "it is not the output of 'proctor run --json'");
  }
  if (json->at("schema") != k_json_schema || !json->contains("job")) {
    return fail(ErrorKind::invalid_input, "another version of Proctor wrote it; use one version in all jobs");
  }
  try {
    return read_run(*json);
  } catch (const Json::exception& error) {
    return fail(ErrorKind::damaged, fmt::format("it is damaged: {}", abridged(error.what(), 200)));
  } catch (const std::invalid_argument& error) {
    return fail(ErrorKind::damaged, fmt::format("it is damaged: {}", abridged(error.what(), 200)));
  }
}

}  // namespace proctor
