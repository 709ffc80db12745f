#include "server/checkout/preparation.hpp"

#include <algorithm>
#include <filesystem>

#include "app/evidence/forecast.hpp"
#include "app/machine.hpp"
#include "app/waive_file.hpp"
#include "inputs/cmake_files.hpp"
#include "server/checkout/added_waivers.hpp"
#include "server/checkout/gate_planning.hpp"
#include "server/checkout/run_settings.hpp"
#include "server/checkout/workspace.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

// Without a submodule that may hold stages or lists, nobody can tell which tests are required.
void report_empty(const std::vector<EmptySubmodule>& submodules, const Config& config,
                  Diagnostics& diagnostics) {
  for (const EmptySubmodule& submodule : submodules) {
    if (submodule.overlaps(catalog_paths(config))) {
      diagnostics.error({}, submodule.reason);
    } else {
      diagnostics.warning({}, submodule.reason + " Until then, it stays empty.");
    }
  }
}

// Reads a commit that is only compared with. Of its submodules and LFS files, that needs only those with
// Proctor's own files.
ReadCatalog read_checked_out(const Project& project, const Mirror& mirror, const std::string& commit) {
  ReadCatalog read;
  Config config = load_config(project, read.diagnostics);
  const auto filled = mirror.add_linked_at(project.root, commit, catalog_paths(config));
  if (!filled) {
    read.diagnostics.error({}, filled.error().message);
  }
  read.catalog = load_catalog(project, std::move(config), read.diagnostics);
  for (const std::string& path : filled.value_or(std::vector<std::string>{})) {
    std::error_code ignored;  // then the next commit cannot be checked out, which is reported
    std::filesystem::remove_all(project.path(path), ignored);
  }
  return read;
}

// Git does not write a file again if only its attributes have changed, although they decide its bytes.
bool differ_in_attributes(const Mirror& mirror, const std::string& one, const std::string& other) {
  const auto files = mirror.changed_files(one, other);
  return !files || std::ranges::any_of(
                       *files, [](const std::string& file) { return file.ends_with(".gitattributes"); });
}

void apply_gate_in_checkout(Preparation& prepared, const Catalog& target, const RunOptions& options,
                            const GateQuery& query, const LocalOptions& local) {
  Planning& planning = *prepared.planning;
  const auto make = [&](const PlanInputs& inputs) {
    Diagnostics diagnostics;  // its warnings repeat those of the first plan
    auto plan = replan(prepared.project, planning, inputs, local, diagnostics);
    if (!plan) {
      prepared.diagnostics = diagnostics;
    }
    return plan;
  };
  std::optional<ReuseForecaster> forecaster;
  const auto forecast = [&](const Plan& plan) {
    if (!forecaster) {
      // The required tests may need GPUs, even if this run does not.
      if (!local.inventory && !local.executor->info().remote && planning.inventory.gpus.empty()) {
        Diagnostics ignored;
        planning.inventory =
            load_inventory(std::nullopt, planning.catalog->config.project.gpu_types, false, ignored);
      }
      forecaster.emplace(prepared.project, planning, *local.executor, query.scope);
    }
    return forecaster->of(plan);
  };
  const auto forecast_within = [&](const Plan& plan, RunId run) {
    const RunRecord within = Store::open(prepared.project.state)
                                 .and_then([&](Store&& store) { return store.load(run); })
                                 .value_or(std::nullopt)
                                 .value_or(RunRecord{{run}});
    return ReuseForecaster(prepared.project, planning, *local.executor, query.scope, &within).of(plan);
  };
  apply_gate(prepared, target, options, query, {make, forecast, forecast_within});
}

// True if the commits differ only in this regular file's content, or the later one makes the file.
bool differ_only_in_content(const Mirror& mirror, const std::string& from, const std::string& to,
                            const std::string& file) {
  if (mirror.changed_files(from, to) != std::vector{file}) {
    return false;
  }
  const std::string modes =
      mirror.top().git({"diff-tree", "-r", "--no-renames", from, to, "--"}).value_or("");
  return modes.starts_with(":100644 100644 ") || modes.starts_with(":100755 100755 ") ||
         modes.starts_with(":000000 100644 ");
}

// `fork_point` is the commit where the change left its target, and `fork` holds its files.
void spare_tests_if_only_waiving(const Project& project, const Mirror& mirror, const std::string& fork_point,
                                 const std::string& tested, const Catalog& fork, ReadCatalog& head,
                                 ReadCatalog& target) {
  if (fork_point.empty() || head.diagnostics.has_errors() || target.diagnostics.has_errors()) {
    return;
  }
  const std::string waive_file = tracked_waive_file(project, head.catalog.config);
  // A head that has left its target long ago may take a file for the waive file that no longer is.
  if (waive_file_name(head.catalog.config) != waive_file_name(target.catalog.config) ||
      !differ_only_in_content(mirror, fork_point, tested, waive_file) ||
      !only_adds_waivers(fork.waivers, head.catalog)) {
    return;
  }
  CtestTies ties;
  read_source_ties(project.root, ties);
  const auto relying = stages_relying_on_waived(fork.waivers, head.catalog, ties);
  select_only_checks(head.catalog, waive_file, relying);
  select_only_checks(target.catalog, waive_file, relying);
}

}  // namespace

std::vector<std::string> catalog_paths(const Config& config) {
  std::vector<std::string> paths{config.project.waives.path, config.project.durations.path};
  for (const auto* places : {&config.project.stages, &config.project.test_lists}) {
    std::ranges::transform(*places, std::back_inserter(paths), &ConfiguredPath::path);
  }
  return paths;
}

Result<Preparation> prepare(const ServerConfig& config, const Repository& repository, const Mirror& mirror,
                            const Revision& revision, const RunOptions& options, const GateQuery& query,
                            const CheckoutPlace& place) {
  Preparation prepared{{checkout_in(place.folder), config.store_folder(repository.name), true}};
  const Project& project = prepared.project;
  const bool borrow = !place.sandbox;
  Result<> checked_out = mirror.clone_into(project.root, revision, borrow);
  const auto check_out = [&](const std::string& commit) {
    checked_out = checked_out.and_then([&] { return mirror.top().switch_to(project.root, commit); });
    return checked_out.has_value();
  };
  const auto read_at = [&](const std::string& commit) {
    return check_out(commit) ? read_checked_out(project, mirror, commit) : ReadCatalog{};
  };
  const bool has_target = !revision.target.empty();
  const std::string fork_point = has_target ? mirror.fork_point(revision.target, revision.tested()) : "";
  ReadCatalog target = has_target ? read_at(revision.target) : ReadCatalog{};
  const bool is_behind = !fork_point.empty() && fork_point != revision.target;
  const ReadCatalog fork = is_behind ? read_at(fork_point) : ReadCatalog{};
  if (check_out(revision.tested()) && has_target &&
      (differ_in_attributes(mirror, revision.target, revision.tested()) ||
       (is_behind && differ_in_attributes(mirror, fork_point, revision.tested())))) {
    checked_out = mirror.top().git_in(project.root, {"read-tree", "--empty"}).map([](const std::string&) {});
    check_out(revision.tested());
  }
  const auto empty_submodules =
      checked_out.and_then([&] { return mirror.add_linked(project.root, revision.tested(), borrow); });
  if (!empty_submodules) {
    return fail(empty_submodules.error());
  }
  if (const auto& settings = target.catalog.config.policy.inputs; !settings.empty()) {
    prepared.merge_lifetime = std::chrono::days(settings.front().reuse_days);
  }
  ReadCatalog head;
  Config own = load_config(project, head.diagnostics);
  own.project.name = repository.name;
  report_empty(*empty_submodules, own, head.diagnostics);
  // After a push, the commit is itself the target branch.
  Config of_run{own.project, has_target ? target.catalog.config.policy : own.policy,
                operator_settings(config, place.folder, place.sandbox.value_or(std::vector<std::string>{}))};
  head.catalog = build_run_catalog(
      std::move(of_run), own.operator_settings.cluster.job, config,
      [&](Config settings) { return load_catalog(project, std::move(settings), head.diagnostics); },
      head.diagnostics);
  if (has_target) {
    check_stage_images(head.catalog, target.catalog, config, head.diagnostics);
  }
  if (!repository.watches(revision.branch, true)) {
    turn_observation_off(head.catalog, head.diagnostics,
                         repository.post_merge ? "this branch is not in the server's 'branches'"
                                               : "the server has 'post_merge: false' for this repository");
  }
  spare_tests_if_only_waiving(project, mirror, fork_point, revision.tested(),
                              (is_behind ? fork : target).catalog, head, target);
  const LocalOptions local{.base = has_target ? std::optional(revision.base()) : std::nullopt,
                           .inventory = config.inventory,
                           .executor = config.executor,
                           .queued = true};
  prepared.planning = plan_catalog(project, std::move(head), options, local, Purpose::run,
                                   prepared.diagnostics, BaselineQuery{revision.base(), revision.branch});
  // Under --list, the catalog no longer has the branch's own stages. Such a run decides nothing.
  if (prepared.planning && has_target && !options.list) {
    prepared.review =
        review_changes(*prepared.planning, options.selection, target, (is_behind ? fork : target).catalog);
  }
  if (prepared.planning) {
    apply_gate_in_checkout(prepared, target.catalog, options, query, local);
  }
  prepared.review.warnings = prepared.diagnostics;
  return prepared;
}

Result<Preparation> prepare_plan_only(const ServerConfig& config, const Repository& repository,
                                      const Mirror& mirror, const Revision& revision,
                                      const RunOptions& options, const GateQuery& query) {
  const std::string folder = planning_folder(config);
  return make_workspace(folder).and_then([&] {
    auto prepared = prepare(config, repository, mirror, revision, options, query, {folder});
    (void)remove_workspace(folder);  // if this fails, the server's next start removes it
    return prepared;
  });
}

}  // namespace proctor
