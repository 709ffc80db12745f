#include "server/checkout/overrule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "http/client.hpp"

namespace proctor {
namespace {

JobOptions allowed_options(const JobOptions& wanted, const ServerConfig& server,
                           std::set<std::string>& dropped) {
  JobOptions options = server.cluster.job;
  const auto allows = [&](const std::string& key) {
    const bool allowed = std::ranges::find(server.stage_slurm_keys, key) != server.stage_slurm_keys.end();
    if (!allowed) {
      dropped.insert(key);
    }
    return allowed;
  };
  for (const auto& [name, value] : wanted.sbatch) {
    if (allows(replace_all(name, "-", "_"))) {
      options.sbatch[name] = value;
    }
  }
  for (const auto& [key, words] : {std::pair{"options", &JobOptions::options},
                                   {"srun_options", &JobOptions::srun_options},
                                   {"preflight", &JobOptions::preflight},
                                   {"wrapper", &JobOptions::wrapper}}) {
    if (!(wanted.*words).empty() && allows(key)) {
      options.*words = wanted.*words;
    }
  }
  return options;
}

}  // namespace

void overrule(Catalog& catalog, const Config& target, const ServerConfig& server, Diagnostics& diagnostics) {
  Config& config = catalog.config;
  config.policy = target.policy;
  config.operation.cluster = server.cluster;
  config.operation.launcher = server.launcher;
  config.operation.keep = server.keep;
  std::set<std::string> dropped;
  for (StageDefinition& stage : catalog.definitions) {
    stage.slurm = allowed_options(stage.slurm, server, dropped);
    stage.has_launcher = stage.nodes <= server.launcher.nodes;
    // With a comma or a colon in it, it would ask for further resources.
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
}

}  // namespace proctor
