#include "server/checkout/run_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "base/wildcard.hpp"
#include "evidence/stage_inputs.hpp"
#include "http/client.hpp"
#include "server/checkout/workspace.hpp"

namespace proctor {
namespace {

// Returns the operator's job options with those changes from `wanted` that are allowed. Adds the keys of the
// other changes to `dropped`.
JobOptions allowed_options(const JobOptions& wanted, const ServerConfig& server,
                           std::set<std::string>& dropped) {
  const JobOptions& operators = server.operator_settings.cluster.job;
  JobOptions options = operators;
  const auto allows = [&](const std::string& key) {
    const bool allowed = std::ranges::find(server.stage_slurm_keys, key) != server.stage_slurm_keys.end();
    if (!allowed) {
      dropped.insert(key);
    }
    return allowed;
  };
  for (const auto& [name, value] : wanted.sbatch) {
    const bool inherited = operators.sbatch.contains(name) && operators.sbatch.at(name) == value;
    if (!inherited && allows(replace_all(name, "-", "_"))) {
      options.sbatch[name] = value;
      options.own_keys.insert(replace_all(name, "-", "_"));
    }
  }
  for (const auto& [key, words] : {std::pair{"options", &JobOptions::options},
                                   {"srun_options", &JobOptions::srun_options},
                                   {"preflight", &JobOptions::preflight},
                                   {"wrapper", &JobOptions::wrapper}}) {
    if (!(wanted.*words).empty() && wanted.*words != operators.*words && allows(key)) {
      options.*words = wanted.*words;
      options.own_keys.insert(key);
    }
  }
  // A value that equals the top-level one may still differ from a cluster's.
  for (const std::string& key : server.stage_slurm_keys) {
    if (wanted.own_keys.contains(key) && wanted.sbatch.contains(replace_all(key, "_", "-"))) {
      options.own_keys.insert(key);
    }
  }
  return options;
}

}  // namespace

OperatorSettings operator_settings(const ServerConfig& server, const std::string& folder,
                                   const std::vector<std::string>& sandbox) {
  OperatorSettings settings = server.operator_settings;
  settings.cluster.journals = folder + "/jobs";
  settings.sandbox = Sandbox{sandbox, test_folder_in(folder), quote_words(server.tests.wrapper),
                             own_folder_variables(server.tests, folder)};
  return settings;
}

Catalog build_run_catalog(Config config, const JobOptions& project_job, const ServerConfig& server,
                          const std::function<Catalog(Config)>& build, Diagnostics& diagnostics) {
  std::set<std::string> dropped;
  config.operator_settings.cluster.job = allowed_options(project_job, server, dropped);
  Catalog catalog = build(std::move(config));
  for (StageDefinition& stage : catalog.definitions) {
    stage.slurm = allowed_options(stage.slurm, server, dropped);
    // A name with a comma or a colon would ask for further resources.
    if (server.executor->info().remote && stage.gpu_type &&
        url_encoded(stage.gpu_type->gres) != stage.gpu_type->gres) {
      diagnostics.error(stage.where,
                        fmt::format("the GPU type's gres '{}' is not a plain name", stage.gpu_type->gres));
    }
  }
  if (server.executor->info().remote && !dropped.empty()) {
    diagnostics.warning(
        {},
        fmt::format("the project's slurm keys {} are ignored; the server's stage_slurm_keys can allow them",
                    join({dropped.begin(), dropped.end()}, ", ")));
  }
  return catalog;
}

void check_stage_images(const Catalog& catalog, const Catalog& target, const ServerConfig& server,
                        Diagnostics& diagnostics) {
  std::set<std::string> known{""};
  for (const StageDefinition& stage : target.definitions) {
    known.insert(stage.image);
  }
  for (const ClusterSpec& cluster : server.executor->clusters(server.operator_settings)) {
    known.insert(cluster.config.image);
  }
  for (const StageDefinition& stage : catalog.definitions) {
    if (server.executor->info().remote && !known.contains(stage.image) &&
        !any_wildcard_matches(server.stage_images, stage.image)) {
      diagnostics.error(
          stage.where,
          fmt::format("the target branch does not use the image '{}'; the server's stage_images can allow it",
                      stage.image));
    }
  }
}

bool is_confined(const ClusterSpec& cluster, const TestConfinement& tests) {
  return cluster.kind == ClusterKind::kubernetes || (cluster.config.ssh.empty() && tests.is_set());
}

bool confines_tests(const ServerConfig& server) {
  if (!server.executor->info().remote) {
    return server.tests.is_set();
  }
  return std::ranges::all_of(server.executor->clusters(server.operator_settings),
                             [&](const ClusterSpec& cluster) { return is_confined(cluster, server.tests); });
}

void turn_observation_off(Catalog& catalog, Diagnostics& diagnostics, const std::string& why) {
  if (std::ranges::any_of(catalog.definitions,
                          [&](const StageDefinition& stage) { return observes(catalog, stage); })) {
    diagnostics.warning({}, "'observe' is ignored, because " + why + ", so no run would audit it");
  }
  for (InputSettings& settings : catalog.config.policy.inputs) {
    settings.project.observe = false;
    for (auto& [name, stage] : settings.stages) {
      stage.rules.observe = false;
    }
  }
}

}  // namespace proctor
