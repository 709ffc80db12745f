#include "server/web/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "server/queue/run_totals.hpp"

namespace proctor {
namespace {

std::int64_t whole_seconds_of(std::int64_t milliseconds) {
  return std::chrono::round<std::chrono::seconds>(std::chrono::milliseconds(milliseconds)).count();
}

// Buckets must be in the order of their bounds, which is not that of their labels.
std::string wait_histogram(Totals& totals) {
  constexpr const char* k_name = "queue_wait_seconds";
  std::string text = metric_text(k_name, "histogram", "How long runs have waited until they started.", {});
  const auto add = [&](const std::string& suffix, std::int64_t value) {
    text += fmt::format("proctor_{}_{} {}\n", k_name, suffix, value);
  };
  for (const int bound_s : k_wait_bounds_s) {
    add("bucket" + metric_label("le", std::to_string(bound_s)), totals[total_of_waits_within(bound_s)]);
  }
  add("bucket" + metric_label("le", "+Inf"), totals[k_waits_total]);
  add("sum", whole_seconds_of(totals[k_wait_time_total]));
  add("count", totals[k_waits_total]);
  return text;
}

std::int64_t longest_wait_s(BotStore& store, WallTime now) {
  const auto oldest = store.boards().list({.standing = "waiting"}, 0, ListDirection::newer, 1);
  const auto run = oldest.empty() ? std::nullopt : store.run(oldest.front());
  return run ? whole_seconds_of(std::max<std::int64_t>((now - run->requested).count(), 0)) : 0;
}

}  // namespace

std::string metric_text(const char* name, const char* type, const char* help, const MetricValues& values) {
  std::string text = fmt::format("# HELP proctor_{0} {2}\n# TYPE proctor_{0} {1}\n", name, type, help);
  for (const auto& [labels, value] : values) {
    text += fmt::format("proctor_{}{} {}\n", name, labels, value);
  }
  return text;
}

std::string metric_label(const char* name, std::string_view value) {
  return fmt::format("{{{}=\"{}\"}}", name, value);
}

std::string usage_metrics(BotStore& store, WallTime now) {
  Totals totals = store.boards().totals();
  MetricValues faults;
  const auto kinds = names_of(InfrastructureFault{});
  for (size_t i = 0; i < kinds.size(); ++i) {
    faults[metric_label("kind", kinds.at(i))] = totals[total_of(static_cast<InfrastructureFault>(i))];
  }
  return wait_histogram(totals) +
         metric_text("queue_longest_wait_seconds", "gauge", "How long the oldest waiting run has waited.",
                     {{"", longest_wait_s(store, now)}}) +
         metric_text("gpu_seconds_total", "counter", "The GPU time that attempts have used.",
                     {{"", whole_seconds_of(totals[k_gpu_time_total])}}) +
         metric_text("gpu_seconds_saved_total", "counter",
                     "The estimated GPU time of the tests that were reused.",
                     {{"", whole_seconds_of(totals[k_saved_gpu_time_total])}}) +
         metric_text("infrastructure_failures_total", "counter",
                     "Failures that say nothing about the tested code.", faults);
}

}  // namespace proctor
