// The stored form of events. Users' stores hold these keys, so a key may be added but never renamed.

#include "record/events.hpp"

#include "base/json.hpp"
#include "record/attempt_fields.hpp"
#include "record/label_fields.hpp"

namespace proctor {
namespace {

template <typename Variant>
struct EventKinds;

template <typename... Kinds>
struct EventKinds<std::variant<Kinds...>> {
  static bool include(std::string_view name) { return ((name == Kinds::k_name) || ...); }
};

}  // namespace

void fields(const auto& visit, StageHeader& stage) {
  visit("name", stage.name);
  visit("group", stage.group);
  visit("gpu", stage.gpu);
  visit("gpus", stage.gpus);
  visit("nodes", stage.nodes);
  visit("step", stage.step);
  visit("disabled", stage.disabled);
  visit("gates", stage.gates);
  visit("only_needed", stage.only_needed);
  visit("tests", stage.tests);
  visit("repeats", stage.repeats);
}

void fields(const auto& visit, ExecutorInfo& executor) {
  visit("name", executor.name);
  visit("title", executor.title);
  visit("remote", executor.remote);
}

void fields(const auto& visit, TestedContent& tested) {
  visit("base", tested.base);
  visit("tree", tested.tree);
}

void fields(const auto& visit, RunStarted& event) {
  visit("run", event.run.id);
  visit("token", event.run.token);
  visit("project", event.run.project);
  visit("commit", event.run.commit);
  visit("tested", event.run.tested);
  visit("dirty", event.run.dirty);
  visit("series", event.run.series);
  visit("branch", event.run.branch);
  visit("root", event.run.root);
  visit("store", event.run.store);
  visit("started_ms", event.run.started);
  visit("partial_flags", event.run.partial_flags);
  visit("repeat_flags", event.run.repeat_flags);
  visit("repeat", event.run.repeat);
  visit("gpus_declared", event.run.gpus_declared);
  visit("gpus", event.run.gpus);
  visit("gpu_indices", event.run.gpu_indices);
  visit("probe_trouble", event.run.probe_error);
  visit("not_here", event.run.not_here);
  visit("executor", event.run.executor);
  visit("journals", event.run.resume_folder);
  visit("sources", event.run.sources);
  visit("base", event.run.base);
  visit("fail_fast", event.run.fail_fast);
  visit("reuse", event.run.reuse);
  visit("reuse_from", event.run.reuse_from);
  visit("high_priority", event.run.high_priority);
  visit("job", event.run.job);
  visit("stages", event.stages);
}

void fields(const auto& visit, AttemptStarted& event) {
  fields(visit, event.test);
  visit("number", event.number);
  visit("started_s", event.started);
  visit("log", event.log);
  visit("gpus", event.gpus);
  visit("part", event.part);
  visit("gpu_count", event.gpu_count);
  visit("memory_mib", event.memory_mib);
  visit("shareable", event.shareable);
  visit("is_cross_check", event.is_cross_check);
  visit("place", event.place);
}

void fields(const auto& visit, PartRef& ref) {
  fields(visit, ref.test);
  visit("part", ref.part);
}

void fields(const auto& visit, PartRule& rule) {
  visit("part", rule.part);
  visit("after", rule.after);
  visit("setups", rule.setups);
  visit("locks", rule.locks);
  visit("processors", rule.processors);
  visit("serial", rule.serial);
  visit("is_fixture", rule.is_fixture);
  visit("demand", rule.demand);
  visit("reused_from", rule.reused_from);
}

void fields(const auto& visit, CasesFound& event) {
  fields(visit, event.test);
  visit("number", event.number);
  visit("parts", event.parts);
  visit("rules", event.rules.rules);
  visit("helpers", event.rules.helpers);
}

void fields(const auto& visit, OutputSeen& event) {
  fields(visit, event.test);
  visit("text", event.text);
}

void fields(const auto& visit, AttemptFinished& event) {
  fields(visit, event.test);
  fields(visit, event.attempt);
}

void fields(const auto& visit, TestFinished& event) {
  fields(visit, event.test);
  visit("outcome", event.result.outcome);
  visit("reason", event.result.reason);
  visit("waiver", event.result.waiver);
  visit("reused_from", event.result.reused_from);
  visit("fingerprint", event.result.fingerprint);
  visit("refused", event.result.refused);
  visit("doubt", event.result.doubt);
  visit("unconfirmed", event.result.unconfirmed);
  visit("observed", event.result.observed);
  visit("also_failed", event.result.also_failed);
  visit("reuse_missed", event.result.reuse_missed);
}

void fields(const auto& visit, FingerprintsVoided& event) {
  visit("tests", event.tests);
  visit("doubt", event.doubt);
  visit("unconfirmed", event.unconfirmed);
}

void fields(const auto& visit, StageFinished& event) {
  visit("stage", event.stage);
  visit("verdict", event.verdict);
  visit("reason", event.reason);
  visit("lacks_hardware", event.lacks_hardware);
}

void fields(const auto& visit, AttemptRef& attempt) {
  fields(visit, attempt.test);
  visit("number", attempt.number);
}

void fields(const auto& visit, GpusRetired& event) {
  visit("gpus", event.gpus);
  visit("set_aside", event.set_aside);
  visit("counted", event.counted);
}

void fields(const auto& visit, Notice& event) {
  visit("text", event.text);
}

void fields(const auto& visit, FailuresAnalysed& event) {
  visit("target", event.target);
  visit("failures", event.failures);
  visit("groups", event.groups);
}

void fields(const auto& visit, RunFinished& event) {
  visit("verdict", event.verdict);
  visit("duration_s", event.duration);
  visit("reason", event.reason);
  visit("sources_changed", event.sources_changed);
  visit("abandoned", event.abandoned);
}

std::string encode(const Event& event) {
  return encode_variant(event);
}

// Events of store versions 1 and 2 lack the keys "executor", "missing" and "abandoned", so these are worked
// out from what those versions did write.
std::optional<Event> decode_event(std::string_view text) {
  auto event = decode_variant<Event>(text);
  if (auto* started = event ? std::get_if<RunStarted>(&*event) : nullptr) {
    if (!started->run.resume_folder.empty() && !started->run.executor.remote) {
      started->run.executor = {"slurm", "Slurm", true};
    }
  } else if (auto* ended = event ? std::get_if<AttemptFinished>(&*event) : nullptr) {
    Attempt& attempt = ended->attempt;
    attempt.missing = attempt.missing || (!attempt.ran && attempt.reason.starts_with("no such test"));
  } else if (auto* finished = event ? std::get_if<RunFinished>(&*event) : nullptr) {
    finished->abandoned =
        finished->abandoned || finished->reason == "the proctor process ended before the run did";
  }
  return event;
}

bool is_event_of_unknown_kind(std::string_view text) {
  // Nearly every text starts as `encode` writes a known kind, which saves parsing it.
  constexpr std::string_view k_opening = "{\"";
  if (text.starts_with(k_opening)) {
    const std::string_view rest = text.substr(k_opening.size());
    if (EventKinds<Event>::include(rest.substr(0, rest.find('"')))) {
      return false;
    }
  }
  const Json json = parse_json(text).value_or(Json());
  return json.is_object() && json.size() == 1 && !EventKinds<Event>::include(json.begin().key());
}

}  // namespace proctor
