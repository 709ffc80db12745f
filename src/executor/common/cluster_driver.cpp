#include "executor/common/cluster_driver.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/text.hpp"

namespace proctor {

std::string journal_folder(const RunContext& context) {
  const RunHeader& header = context.header;
  if (!header.resume_folder.empty()) {
    return header.resume_folder;
  }
  const std::string& journals = context.plan.catalog->config.operator_settings.cluster.journals;
  return (std::filesystem::path(context.root) / journals / header.token).lexically_normal().string();
}

std::optional<std::string> job_shortfall(const StageDefinition& stage) {
  if (stage.takes_all_gpus()) {
    return R"(a cluster job must know how many GPUs to ask for; replace 'gpu: all' with a type, "*" or CPU)";
  }
  if (stage.gpus % stage.nodes != 0) {
    return fmt::format("its {} cannot be spread evenly over {} nodes; change 'gpus' or 'nodes'",
                       counted(stage.gpus, "GPU"), stage.nodes);
  }
  return std::nullopt;
}

}  // namespace proctor
