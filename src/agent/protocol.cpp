#include "agent/protocol.hpp"

#include "base/json.hpp"
#include "record/attempt_fields.hpp"

namespace proctor {

void fields(const auto& visit, AttemptId& attempt_id) {
  visit("stage", attempt_id.test.stage);
  visit("test", attempt_id.test.test);
  visit("attempt", attempt_id.number);
  visit("part", attempt_id.part);
}

void fields(const auto& visit, JobSpec& plan) {
  visit("version", plan.version);
  visit("stage", plan.stage);
  visit("nodes", plan.nodes);
  visit("limit", plan.limit);
  visit("limit_can_grow", plan.limit_can_grow);
  visit("uses_srun", plan.uses_launcher);
}

void fields(const auto& visit, HostReady& ready) {
  visit("version", ready.version);
  visit("node", ready.node);
  visit("gpu", ready.gpu);
  visit("sm", ready.sm);
}

void fields(const auto& /*visit*/, EndJob& /*leave*/) {}

void fields(const auto& /*visit*/, JobEnded& /*left*/) {}

void fields(const auto& visit, GrantedGpu& gpu) {
  visit("uuid", gpu.uuid);
  visit("idle_mib", gpu.idle_mib);
  visit("lock", gpu.lock);
}

void fields(const auto& visit, TestRequest& job) {
  fields(visit, job.attempt_id);
  visit("kind", job.kind);
  visit("id", job.id);
  visit("words", job.command.words);
  visit("dir", job.command.dir);
  visit("env", job.command.env);
  visit("jail", job.command.sandbox);
  visit("exchange", job.exchange);
  visit("timeout", job.timeout);
  visit("silence", job.hang.silence);
  visit("diagnostic", job.hang.diagnostic);
  visit("diagnostic_s", job.hang.diagnostic_timeout);
  visit("log", job.log);
  visit("echo", job.echo);
  visit("wrapped", job.wrapped);
  visit("ranks", job.ranks.count);
  visit("ranks_folder", job.ranks.folder);
  visit("meeting", job.ranks.meeting);
  visit("launcher", job.ranks.launcher);
  visit("gpus", job.gpus);
  visit("gpu_release", job.gpu_release);
  visit("tolerated", job.tolerated);
  visit("companions", job.companions);
  visit("waivers", job.waivers);
  visit("only_cases", job.cases.only);
  visit("settled_cases", job.cases.except);
}

void fields(const auto& visit, NextTest& next) {
  visit("job", next.test);
}

void fields(const auto& /*visit*/, CancelTest& /*cancel*/) {}

void fields(const auto& visit, TestDone& done) {
  visit("ticket", done.attempt_id);
  visit("attempt", done.report.attempt);
  visit("blamed_node", done.report.blamed_node);
  visit("worker_ended", done.worker_ended);
  visit("gpus_free", done.gpus_free);
}

void fields(const auto& visit, TestOutput& output) {
  visit("text", output.text);
}

void fields(const auto& /*visit*/, WantsNext& /*question*/) {}

std::string encode(const AgentRequest& order) {
  return encode_variant(order);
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
