#include "agent/protocol.hpp"

#include "base/json.hpp"
#include "record/attempt_fields.hpp"

namespace proctor {

void fields(const auto& visit, Ticket& ticket) {
  visit("stage", ticket.test.stage);
  visit("test", ticket.test.test);
  visit("attempt", ticket.attempt);
}

void fields(const auto& visit, JobPlan& plan) {
  visit("version", plan.version);
  visit("stage", plan.stage);
  visit("nodes", plan.nodes);
  visit("limit", plan.limit);
  visit("limit_can_grow", plan.limit_can_grow);
  visit("uses_srun", plan.uses_srun);
}

void fields(const auto& visit, JobReady& ready) {
  visit("node", ready.node);
  visit("gpu", ready.gpu);
  visit("sm", ready.sm);
}

void fields(const auto& /*visit*/, LeaveJob& /*leave*/) {}

void fields(const auto& /*visit*/, JobLeft& /*left*/) {}

void fields(const auto& visit, GrantedGpu& gpu) {
  visit("uuid", gpu.uuid);
  visit("idle_mib", gpu.idle_mib);
  visit("lock", gpu.lock);
}

void fields(const auto& visit, TestJob& job) {
  fields(visit, job.ticket);
  visit("kind", job.kind);
  visit("id", job.id);
  visit("words", job.command.words);
  visit("dir", job.command.dir);
  visit("env", job.command.env);
  visit("jail", job.command.jail);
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
  visit("settled_cases", job.settled_cases);
}

void fields(const auto& visit, NextJob& next) {
  visit("job", next.job);
}

void fields(const auto& /*visit*/, CancelJob& /*cancel*/) {}

void fields(const auto& visit, JobDone& done) {
  visit("ticket", done.ticket);
  visit("attempt", done.attempt);
  visit("blamed_node", done.blamed_node);
  visit("worker_ended", done.worker_ended);
  visit("gpus_free", done.gpus_free);
}

void fields(const auto& visit, JobOutput& output) {
  visit("text", output.text);
}

void fields(const auto& /*visit*/, JobWantsNext& /*question*/) {}

std::string encode(const AgentOrder& order) {
  return encode_variant(order);
}

std::string encode(const AgentReply& reply) {
  return encode_variant(reply);
}

std::optional<AgentOrder> decode_order(std::string_view text) {
  return decode_variant<AgentOrder>(text);
}

std::optional<AgentReply> decode_reply(std::string_view text) {
  return decode_variant<AgentReply>(text);
}

}  // namespace proctor
