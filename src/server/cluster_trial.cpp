#include "server/cluster_trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/machine.hpp"
#include "app/routes.hpp"
#include "app/run_session.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "catalog/yaml_text.hpp"
#include "server/checkout/run_settings.hpp"
#include "server/checkout/workspace.hpp"

namespace proctor {
namespace {

constexpr Seconds k_longest_trial{300};

// The stage takes a GPU only if the cluster runs nothing without one.
Source trial_stage(const ClusterSpec& cluster) {
  const auto& types = cluster.gpu_types;
  const auto is_cpu = [](const std::string& type) { return equal_ignoring_case(type, k_no_gpu); };
  const std::string gpu = types.empty() || std::ranges::any_of(types, is_cpu) ? k_no_gpu : types.front();
  return {
      "check.yml",
      fmt::format(
          "stages: [{{name: proctor-check, gpu: {}, run: [test, -w, probe], outputs: [], timeout_s: 120}}]",
          yaml_scalar(gpu))};
}

Result<std::string> judge_trial(const RunRecord& record) {
  constexpr size_t k_bytes_of_log = 300;
  const TestRecord& test = record.test({0, 0});
  if (test.result.outcome == Outcome::passed) {
    return test.attempts.back().place;
  }
  std::string detail = record.notices.empty() || !test.attempts.empty() ? "" : record.notices.back();
  if (!test.attempts.empty()) {
    detail = trim(read_file_tail(test.attempts.back().log, k_bytes_of_log).value_or(""));
  }
  const bool adds_something =
      !detail.empty() && !contains(test.result.reason, detail) && !test.result.refused;
  return fail(ErrorKind::unavailable,
              printable_line(test.result.reason + (adds_something ? " (" + detail + ")" : "")));
}

Result<std::string> run_trial(const ServerConfig& server, const ClusterSpec& cluster,
                              const std::string& folder, const std::vector<std::string>& sandbox) {
  Config config{.operator_settings = operator_settings(server, folder, sandbox)};
  config.operator_settings.clusters = {cluster};
  config.operator_settings.clusters.front().config.retries = 0;
  config.operator_settings.cluster.retries = config.operator_settings.kubernetes.config.retries = 0;
  Diagnostics diagnostics;
  Planning planning{std::make_unique<Catalog>(
      build_catalog(std::move(config), {.stages = {trial_stage(cluster)}}, diagnostics))};
  planning.plan = make_plan(*planning.catalog, {{.stage_list = {"*"}}}, diagnostics);
  route_stages(planning.plan, {.executor = server.executor, .queued = true}, diagnostics);
  if (diagnostics.has_errors()) {
    return fail(ErrorKind::invalid_input, std::string(trim(diagnostics.text())));
  }
  const Seconds deadline = steady_now() + k_longest_trial;
  const RunSetup setup{
      .series = "check", .stop_request = [&](const RunRecord& /*record*/) {
        return steady_now() < deadline
                   ? std::nullopt
                   : std::optional(StopRequest{"it had not ended after " + format_duration(k_longest_trial)});
      }};
  return execute_run({checkout_in(folder), folder + "/store"}, planning, *server.executor, setup)
      .and_then([](const FinishedRun& finished) { return judge_trial(finished.record); });
}

}  // namespace

Result<> check_machine_gpus(const ServerConfig& config, const ClusterSpec& cluster) {
  const GpuTypes types;
  Diagnostics ignored;  // `serve` has reported the mistakes in an inventory file
  const Inventory inventory = load_inventory(config.inventory, types, false, ignored);
  for (const std::string& name : cluster.gpu_types) {
    // Only a project knows which devices a type of its own stands for.
    const GpuType* type = types.resolve(name);
    const auto fits = [&](const Gpu& gpu) { return type == nullptr || type->fits(gpu.name); };
    if (!equal_ignoring_case(name, k_no_gpu) && std::ranges::none_of(inventory.gpus, fits)) {
      return fail(ErrorKind::not_found,
                  fmt::format("it lists {}, and this machine has {}", name, describe(inventory.gpus)));
    }
  }
  return {};
}

std::optional<std::string> why_no_trial(const ClusterSpec& cluster) {
  if (cluster.kind == ClusterKind::kubernetes && cluster.config.image.empty()) {
    return "it has no default image";
  }
  return std::nullopt;
}

Result<std::string> try_test_on(const ServerConfig& config, const ClusterSpec& cluster) {
  const std::string folder = config.workspace + "/probe-" + random_token();
  auto tried = make_workspace(folder)
                   .and_then([&] { return write_file_atomically(checkout_in(folder) + "/probe", ""); })
                   .and_then([&] { return sandbox_command(config.tests, 0, folder); })
                   .and_then([&](const std::vector<std::string>& sandbox) {
                     return run_trial(config, cluster, folder, sandbox);
                   });
  (void)remove_workspace(folder);
  return tried;
}

}  // namespace proctor
