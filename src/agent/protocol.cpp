#include "agent/protocol.hpp"

#include <array>

#include "base/json.hpp"
#include "base/text_fields.hpp"
#include "record/attempt_fields.hpp"

namespace proctor {

// Stored journals hold the keys and names in this file, so they stay as they are when a member is renamed.

std::array<std::string_view, 4> names_of(CaseAction /*action*/) {
  return {"run", "leave_out", "expect_failure", "expect_any_failure"};
}

std::array<std::string_view, 3> names_of(Split /*split*/) {
  return {"none", "file", "case"};
}

std::array<std::string_view, 4> names_of(RankRole /*role*/) {
  return {"none", "peer", "leader", "follower"};
}

std::array<std::string_view, 5> names_of(CaseReport::Ending /*ending*/) {
  return {"ran", "failed_in_shared_state", "not_collected", "left_out", "not_started"};
}

void fields(const auto& visit, CaseReport& report) {
  visit("id", report.id);
  visit("ending", report.ending);
  visit("outcome", report.outcome);
  visit("duration_s", report.duration);
  visit("reason", report.reason);
  visit("signature", report.signature);
  visit("tail", report.tail);
  visit("output", report.output);
  visit("properties", report.properties);
  visit("missing", report.missing);
  visit("hidden_cause", report.hidden_cause);
}

void fields(const auto& visit, OutputSummary& output) {
  visit("tail", output.tail);
  visit("error", output.error);
  visit("key_lines", output.key_lines);
  visit("failure_signature", output.failure_signature);
  visit("timeout_signature", output.timeout_signature);
  visit("last_error", output.last_error);
  visit("last_error_mark", output.last_error_mark);
}

void fields(const auto& visit, CtestTest& test) {
  visit("id", test.name);
  visit("labels", test.labels);
  visit("depends", test.depends);
  visit("sets_up", test.sets_up);
  visit("cleans_up", test.cleans_up);
  visit("fixtures", test.fixtures);
  visit("locks", test.locks);
  visit("gpu_resources", test.gpu_resources);
  visit("processors", test.processors);
  visit("cost", test.cost);
  visit("serial", test.serial);
  visit("disabled", test.disabled);
}

void fields(const auto& visit, ObservedCheckout& checkout) {
  visit("top", checkout.top);
  visit("root", checkout.root);
}

void fields(const auto& visit, ObservedAccess& observation) {
  visit("read", observation.read);
  visit("changed_ns", observation.changed_ns);
  visit("examined", observation.examined);
  visit("missing", observation.missing);
  visit("listed", observation.listed);
  visit("names", observation.names);
  visit("written", observation.written);
  visit("began", observation.began);
  visit("doubt", observation.doubt);
}

void fields(const auto& visit, AttemptReport& report) {
  visit("attempt", report.attempt);
  visit("cases", report.cases);
  visit("ranks", report.ranks);
  visit("launcher_outcome", report.launcher_outcome);
  visit("launcher_reason", report.launcher_reason);
  visit("output", report.output);
  visit("log_error", report.log_error);
  visit("blamed_node", report.blamed_node);
  visit("parts", report.parts);
  visit("demands", report.demands);
  visit("suite", report.suite);
  visit("observation", report.observation);
}

void fields(const auto& visit, RankReport& rank) {
  visit("started", rank.started);
  visit("node", rank.node);
  visit("finished", rank.finished);
  visit("report", rank.report);
  visit("arrival", rank.arrival);
}

void fields(const auto& visit, AttemptId& attempt_id) {
  visit("stage", attempt_id.test.stage);
  visit("test", attempt_id.test.test);
  visit("attempt", attempt_id.number);
  visit("part", attempt_id.part);
}

void fields(const auto& visit, JobSpec& spec) {
  visit("version", spec.version);
  visit("stage", spec.stage);
  visit("nodes", spec.nodes);
  visit("limit", spec.limit);
  visit("limit_can_grow", spec.limit_can_grow);
  visit("uses_srun", spec.uses_launcher);
}

void fields(const auto& visit, JobGpu& gpu) {
  visit("token", gpu.token);
  visit("uuid", gpu.uuid);
  visit("memory_mib", gpu.memory_mib);
}

void fields(const auto& visit, HostReady& ready) {
  visit("version", ready.version);
  visit("node", ready.node);
  visit("gpu", ready.gpu);
  visit("sm", ready.sm);
  visit("gpus", ready.gpus);
  visit("gpu_fault", ready.gpu_fault);
}

void fields(const auto& /*visit*/, EndJob& /*end*/) {}

void fields(const auto& /*visit*/, JobEnded& /*ended*/) {}

void fields(const auto& visit, GpuFault& fault) {
  visit("uuid", fault.uuid);
  visit("reason", fault.reason);
  visit("offline", fault.is_offline);
}

void fields(const auto& visit, GrantedGpu& gpu) {
  visit("uuid", gpu.uuid);
  visit("idle_mib", gpu.idle_mib);
  visit("lock", gpu.lock);
}

void fields(const auto& visit, ResourceRule& rule) {
  visit("test", rule.test);
  visit("marker", rule.marker);
  visit("demand", rule.demand);
}

void fields(const auto& visit, TestRequest& request) {
  fields(visit, request.attempt_id);
  visit("kind", request.kind);
  visit("id", request.id);
  visit("words", request.command.words);
  visit("dir", request.command.dir);
  visit("env", request.command.env);
  visit("jail", request.command.sandbox);
  visit("exchange", request.exchange);
  visit("timeout", request.timeout);
  visit("silence", request.hang.silence);
  visit("diagnostic", request.hang.diagnostic);
  visit("diagnostic_s", request.hang.diagnostic_timeout);
  visit("log", request.log);
  visit("echo", request.echo);
  visit("wrapped", request.wrapped);
  visit("ranks", request.ranks.count);
  visit("ranks_folder", request.ranks.folder);
  visit("meeting", request.ranks.rendezvous_folder);
  visit("launcher", request.ranks.launcher);
  visit("leader", request.ranks.leader);
  visit("role", request.role);
  visit("run", request.run);
  visit("session_folder", request.session_folder);
  visit("runner_variables", request.runner_variables);
  visit("arguments", request.arguments);
  visit("follower", request.follower);
  visit("closing", request.closing);
  visit("listed_timeouts", request.listed_timeouts);
  visit("gpus", request.gpus);
  visit("gpu_release", request.gpu_release);
  visit("tolerated", request.tolerated);
  visit("shares_gpu", request.shares_gpu);
  visit("verify_gpus", request.verify_gpus);
  visit("secret_names", request.secret_names);
  visit("companions", request.companions);
  visit("filter_by_id", request.filter.by_id);
  visit("filter_by_name", request.filter.by_name);
  visit("filter_excluded", request.filter.excluded);
  visit("only_cases", request.cases.only);
  visit("settled_cases", request.cases.except);
  visit("comment", request.comment);
  visit("split", request.split);
  visit("shard", request.shard.index);
  visit("shards", request.shard.count);
  visit("demand", request.demand);
  visit("resources", request.resources);
  visit("observed", request.observed);
  visit("slot", request.slot);
}

void fields(const auto& visit, NextTest& next) {
  visit("job", next.test);
  visit("slot", next.slot);
}

void fields(const auto& visit, CancelTest& cancel) {
  visit("slot", cancel.slot);
}

void fields(const auto& visit, TestDone& done) {
  visit("ticket", done.attempt_id);
  fields(visit, done.report);
  visit("worker_ended", done.worker_ended);
  visit("gpus_free", done.gpus_free);
  visit("gpu_faults", done.gpu_faults);
  visit("failed_as_expected", done.failed_as_expected);
  visit("slot", done.slot);
}

void fields(const auto& visit, TestOutput& output) {
  visit("text", output.text);
  visit("slot", output.slot);
}

void fields(const auto& visit, WantsNext& question) {
  visit("parts", question.parts);
  visit("demands", question.demands);
  visit("slot", question.slot);
}

void fields(const auto& visit, TimeLeft& time) {
  visit("left_s", time.left);
}

void change_report_texts(AttemptReport& report,
                         const std::function<void(std::string_view key, std::string& text)>& change) {
  change_texts(report, change);
}

std::string encode(const AgentRequest& request) {
  return encode_variant(request);
}

std::string encode(const AgentReply& reply) {
  return encode_variant(reply);
}

std::optional<AgentRequest> decode_request(std::string_view text) {
  return decode_variant<AgentRequest>(text);
}

std::optional<AgentReply> decode_reply(std::string_view text) {
  return decode_variant<AgentReply>(text);
}

}  // namespace proctor
