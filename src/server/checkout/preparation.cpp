#include "server/checkout/preparation.hpp"

#include "server/checkout/run_settings.hpp"
#include "server/checkout/workspace.hpp"

namespace proctor {

Result<Preparation> prepare(const ServerConfig& config, const Repository& repository, const Mirror& mirror,
                            const Revision& revision, const RunOptions& options, const CheckoutPlace& place) {
  Preparation prepared{{checkout_in(place.folder), config.store_folder(repository.name), true}};
  const Project& project = prepared.project;
  Result<> checked_out = mirror.clone_into(project.root, revision, !place.sandbox);
  const auto check_out = [&](const std::string& commit) {
    checked_out = checked_out.and_then([&] { return mirror.switch_to(project.root, commit); });
    return checked_out.has_value();
  };
  const auto read_at = [&](const std::string& commit) {
    ReadCatalog read;
    if (check_out(commit)) {
      read.catalog = load_catalog(project, read.diagnostics);
    }
    return read;
  };
  const bool has_target = !revision.target.empty();
  const std::string fork_point = has_target ? mirror.fork_point(revision) : "";
  const ReadCatalog target = has_target ? read_at(revision.target) : ReadCatalog{};
  const ReadCatalog fork = fork_point.empty() ? ReadCatalog{} : read_at(fork_point);
  if (!check_out(revision.commit)) {
    return fail(checked_out.error());
  }
  ReadCatalog head;
  Config own = load_config(project, head.diagnostics);
  own.project.name = repository.name;
  // After a push, the commit is itself the target branch.
  Config of_run{own.project, has_target ? target.catalog.config.policy : own.policy,
                operator_settings(config, place.folder, place.sandbox.value_or(std::vector<std::string>{}))};
  head.catalog = build_run_catalog(
      std::move(of_run), own.operator_settings.cluster.job, config,
      [&](Config settings) { return load_catalog(project, std::move(settings), head.diagnostics); },
      head.diagnostics);
  const LocalOptions local{.base = has_target ? std::optional(revision.base()) : std::nullopt,
                           .inventory = config.inventory,
                           .executor = config.executor,
                           .queued = true};
  prepared.planning =
      plan_catalog(project, std::move(head), options, local, Purpose::run, prepared.diagnostics);
  // Under --list, the catalog no longer has the branch's own stages. Such a run decides nothing.
  if (prepared.planning && has_target && !options.list) {
    prepared.review = review_changes(*prepared.planning, options.selection, target, fork.catalog);
  }
  prepared.review.warnings = prepared.diagnostics;
  return prepared;
}

Result<Preparation> prepare_plan_only(const ServerConfig& config, const Repository& repository,
                                      const Mirror& mirror, const Revision& revision,
                                      const RunOptions& options) {
  const std::string folder = planning_folder(config);
  return make_workspace(folder).and_then([&] {
    auto prepared = prepare(config, repository, mirror, revision, options, {folder});
    (void)remove_workspace(folder);  // if this fails, the server's next start removes it
    return prepared;
  });
}

}  // namespace proctor
