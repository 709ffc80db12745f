#include "executor/fleet/fleet_type.hpp"

#include <algorithm>
#include <set>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "executor/fleet/fleet_executor.hpp"
#include "executor/fleet/routing.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

const ClusterSpec& cluster_named(const Config& config, const std::string& name) {
  return *std::ranges::find(config.operator_settings.clusters, name, &ClusterSpec::name);
}

// Two clusters may be partitions of one Slurm, or share a namespace, so each tags its jobs with its own
// token.
RunHeader member_header(RunHeader run, const std::string& folder, const ClusterSpec& cluster) {
  run.token = sha256(run.token + cluster.name).substr(0, run.token.size());
  run.resume_folder = folder + "-" + cluster.name;
  return run;
}

}  // namespace

void FleetType::check(const Config& config, const std::string& /*state*/, bool high_priority,
                      Diagnostics& diagnostics) const {
  for (const ClusterSpec& cluster : config.operator_settings.clusters) {
    m_driver_of(cluster.kind).check(cluster, high_priority, diagnostics);
  }
}

Route FleetType::route(const Config& config, const StageDefinition& stage) const {
  return route_among(
      config.operator_settings.clusters, config.project.gpu_types, stage,
      [&](const ClusterSpec& cluster) { return m_driver_of(cluster.kind).shortfall(cluster, stage); });
}

Route FleetType::route_with(const Inventory& inventory, const Config& config,
                            const StageDefinition& stage) const {
  return route_among(
      config.operator_settings.clusters, config.project.gpu_types, stage, [&](const ClusterSpec& cluster) {
        return cluster.kind == ClusterKind::local ? shortfall(stage, inventory.gpus)
                                                  : m_driver_of(cluster.kind).shortfall(cluster, stage);
      });
}

// It is not known in advance where a test will run, so the settings of each cluster that it may go to count.
std::optional<std::vector<std::string>> FleetType::reuse_terms(const Config& config,
                                                               const StageDefinition& stage) const {
  std::vector<std::string> terms{m_info.name};
  for (const std::string& name : route(config, stage).clusters) {
    const ClusterSpec& cluster = cluster_named(config, name);
    const auto own = m_driver_of(cluster.kind).reuse_terms(cluster, stage);
    if (!own) {
      return std::nullopt;
    }
    terms.push_back(name);
    terms.insert(terms.end(), own->begin(), own->end());
  }
  return terms;
}

std::vector<ClusterSpec> FleetType::clusters_in_use(const Plan& plan) const {
  const Config& config = plan.catalog->config;
  std::set<const StageDefinition*> seen;
  std::set<std::string> names;
  for (const PlannedStage& stage : plan.stages) {
    if (seen.insert(stage.definition).second) {
      const Route found = route(config, *stage.definition);
      names.insert(found.clusters.begin(), found.clusters.end());
    }
  }
  std::vector<ClusterSpec> clusters = config.operator_settings.clusters;
  std::erase_if(clusters, [&](const ClusterSpec& cluster) { return !names.contains(cluster.name); });
  // The pools must be the same on every cluster.
  const bool share_work =
      std::ranges::all_of(clusters, [](const ClusterSpec& cluster) { return cluster.config.share_work; });
  for (ClusterSpec& cluster : clusters) {
    cluster.config.share_work = share_work;
  }
  return clusters;
}

Result<std::unique_ptr<Executor>> FleetType::create(const RunContext& context) const {
  const std::string folder = journal_folder(context);
  const Inventory none;
  std::vector<FleetMember> members;
  for (const ClusterSpec& cluster : clusters_in_use(context.plan)) {
    const RunHeader header = member_header(context.header, folder, cluster);
    const Inventory& inventory = cluster.kind == ClusterKind::local ? context.inventory : none;
    members.push_back({cluster, m_driver_of(cluster.kind)
                                    .create(cluster, {context.plan, inventory, header, context.root,
                                                      context.jobs, context.echo})});
  }
  const auto route_of = [this, &config = context.plan.catalog->config](const StageDefinition& stage) {
    return route(config, stage);
  };
  return std::make_unique<FleetExecutor>(context.plan, std::move(members), route_of, folder, system_clock());
}

// A probe on one cluster says nothing about a test that has run on another.
Result<Command> FleetType::probe_command(const StageProbe& request) const {
  const Route found = route(request.config, request.stage);
  if (found.clusters.size() != 1) {
    return fail(ErrorKind::unavailable,
                found.refusal ? "was not run: " + *found.refusal
                              : "was not run, because the stage may go to " + join(found.clusters, " or "));
  }
  const ClusterSpec& cluster = cluster_named(request.config, found.clusters.front());
  return m_driver_of(cluster.kind).probe_command(cluster, request);
}

Result<ExitStatus> FleetType::run_shell(const ShellRequest& request) const {
  const Config& config = request.plan.catalog->config;
  const Route found = route_with(request.inventory, config, *request.stage.definition);
  if (found.refusal) {
    return fail(ErrorKind::unavailable, request.stage.name + ": " + *found.refusal);
  }
  const ClusterSpec& cluster = cluster_named(config, found.clusters.front());
  request.say("The shell is on the cluster " + cluster.name + ".");
  return m_driver_of(cluster.kind).run_shell(cluster, request);
}

Result<> FleetType::cancel_abandoned(const OperatorSettings& settings, const RunHeader& run) const {
  std::vector<std::string> problems;
  for (const ClusterSpec& cluster : settings.clusters) {
    if (const auto cancelled = m_driver_of(cluster.kind)
                                   .cancel_abandoned(cluster, member_header(run, run.resume_folder, cluster));
        !cancelled) {
      problems.push_back(cluster.name + ": " + cancelled.error().message);
    }
  }
  return problems.empty() ? Result<>{} : fail(ErrorKind::unavailable, join(problems, "; "));
}

}  // namespace proctor
