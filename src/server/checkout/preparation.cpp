#include "server/checkout/preparation.hpp"

#include "base/shell_words.hpp"
#include "server/checkout/overrule.hpp"
#include "server/checkout/workspace.hpp"

namespace proctor {

Result<Preparation> prepare(const ServerConfig& config, const Repository& repository, const Mirror& mirror,
                            const Revision& revision, const RunOptions& options, const Site& site) {
  Preparation prepared{{checkout_in(site.folder), config.store_folder(repository.name), true}};
  const Project& project = prepared.project;
  Result<> checked_out = make_workspace(site.folder).and_then([&] {
    return mirror.clone_into(project.root, revision, !site.jail);
  });
  const auto read_at = [&](const std::string& commit) {
    ReadCatalog read;
    checked_out = checked_out.and_then([&] { return mirror.switch_to(project.root, commit); });
    if (checked_out) {
      read.catalog = load_catalog(project, read.diagnostics);
    }
    return read;
  };
  const bool has_target = !revision.target.empty();
  const std::string fork_point = has_target ? mirror.fork_point(revision) : "";
  const ReadCatalog target = has_target ? read_at(revision.target) : ReadCatalog{};
  const ReadCatalog fork = fork_point.empty() ? ReadCatalog{} : read_at(fork_point);
  ReadCatalog head = read_at(revision.commit);
  if (!checked_out) {
    return fail(checked_out.error());
  }
  Config& own = head.catalog.config;
  overrule(head.catalog, Config(has_target ? target.catalog.config : own), config, head.diagnostics);
  own.project.name = repository.name;
  own.operation.cluster.journals = site.folder + "/jobs";
  own.operation.sandbox = {site.jail.value_or(std::vector<std::string>{}), shown_in(site.folder),
                           quote_words(config.tests.wrapper)};
  const LocalOptions local{.base = has_target ? std::optional(revision.base()) : std::nullopt,
                           .inventory = config.inventory,
                           .executor = config.executor,
                           .queued = true};
  prepared.planning =
      plan_catalog(project, std::move(head), options, local, Purpose::run, prepared.diagnostics);
  if (prepared.planning && has_target) {
    prepared.review = review_changes(*prepared.planning, options.selection, target, fork.catalog);
  }
  return prepared;
}

}  // namespace proctor
