#include "trtllm/jenkins_stage.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "catalog/stage.hpp"

namespace proctor {

void add_stage(JenkinsStage stage, std::vector<JenkinsStage>& stages) {
  if (stages.size() <= k_max_stages) {
    stages.push_back(std::move(stage));
  }
}

void add_all_shards(JenkinsStage stage, std::vector<JenkinsStage>& stages, Diagnostics& diagnostics) {
  constexpr size_t k_most_bytes = 1000;  // each shard gets a copy of these texts
  if (stage.name.size() + stage.platform.size() + stage.list.size() + join(stage.extras, "").size() >
      k_most_bytes) {
    diagnostics.warning(stage.where, fmt::format("not imported: the texts of '{}' pass the limit of {} bytes",
                                                 abridged(stage.name, 80), k_most_bytes));
    return;
  }
  const std::string name = stage.name;
  for (stage.shard = 1; stage.shard <= stage.shards && stages.size() <= k_max_stages; ++stage.shard) {
    const std::string number = std::to_string(stage.shard);
    stage.name = contains(name, "{split}") ? replace_all(name, "{split}", number) : name + "-" + number;
    stages.push_back(stage);
  }
}

}  // namespace proctor
