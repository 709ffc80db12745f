#pragma once

// The form in which an attempt is stored and sent (see base/json.hpp). Users' stores hold these keys, so a
// key may be added but never renamed.

#include <array>

#include "catalog/resources.hpp"
#include "record/attempt.hpp"
#include "record/events.hpp"

namespace proctor {

inline std::array<std::string_view, 3> names_of(Marker /*marker*/) {
  return {to_string(Marker::skip), to_string(Marker::xfail), to_string(Marker::unstable)};
}

inline std::array<std::string_view, 2> names_of(Teardown /*teardown*/) {
  return {"awaited", "lost"};
}

inline std::array<std::string_view, 3> names_of(SetAside /*cause*/) {
  return {"shared_gpu", "retired_gpu", "cross_check"};
}

void fields(const auto& visit, GpuDemand& demand) {
  visit("gpus", demand.gpus);
  visit("memory_mib", demand.memory_mib);
}

void fields(const auto& visit, AppliedWaiver& waiver) {
  visit("marker", waiver.marker);
  visit("reason", waiver.reason);
  visit("file", waiver.where.file);
  visit("line", waiver.where.line);
}

void fields(const auto& visit, Measurement& measurement) {
  visit("mark", measurement.mark);
  visit("values", measurement.values);
}

void fields(const auto& visit, Signature& signature) {
  visit("marks", signature.marks);
  visit("tests", signature.tests);
  visit("vague", signature.vague);
  visit("output", signature.output);
  visit("measurements", signature.measurements);
}

// The JSON report shows cases in this form too, so a key that is added here becomes public.
void fields(const auto& visit, CaseResult& result) {
  visit("id", result.id);
  visit("outcome", result.outcome);
  visit("duration_s", result.duration);
  visit("reason", result.reason);
  visit("waiver", result.waiver);
  visit("signature", result.signature);
  visit("output", result.output);
  visit("properties", result.properties);
}

void fields(const auto& visit, Metric& metric) {
  visit("name", metric.name);
  visit("value", metric.value);
  visit("unit", metric.unit);
}

// The JSON report shows retired GPUs in this form too.
void fields(const auto& visit, RetiredGpu& gpu) {
  visit("index", gpu.index);
  visit("name", gpu.name);
  visit("uuid", gpu.uuid);
  visit("place", gpu.place);
  visit("reason", gpu.reason);
}

void fields(const auto& visit, Attempt& attempt) {
  visit("number", attempt.number);
  visit("part", attempt.part);
  visit("outcome", attempt.outcome);
  visit("ran", attempt.ran);
  visit("missing", attempt.missing);
  visit("taints", attempt.shared_failure);
  visit("reason", attempt.reason);
  visit("error", attempt.error);
  visit("tail", attempt.tail);
  visit("key_lines", attempt.key_lines);
  visit("signature", attempt.signature);
  visit("log", attempt.log);
  visit("started_s", attempt.started);
  visit("duration_s", attempt.duration);
  visit("gpus", attempt.gpus);
  visit("place", attempt.place);
  visit("leaks", attempt.leaks);
  visit("cases", attempt.cases);
  visit("metrics", attempt.metrics);
  visit("artifacts", attempt.artifacts);
  visit("needs_closing", attempt.needs_closing);
  visit("teardown", attempt.teardown);
  visit("gpu_count", attempt.gpu_count);
  visit("memory_mib", attempt.memory_mib);
  visit("shareable", attempt.shareable);
  visit("shared_gpu", attempt.shared_gpu);
  visit("peak_memory_mib", attempt.peak_memory_mib);
  visit("gpus_used", attempt.gpus_used);
  visit("device_memory_mib", attempt.device_memory_mib);
  visit("set_aside", attempt.set_aside);
}

}  // namespace proctor
