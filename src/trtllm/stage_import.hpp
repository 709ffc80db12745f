#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/stage.hpp"
#include "trtllm/jenkins_stage.hpp"
#include "trtllm/maintenance_list.hpp"

namespace proctor {

inline constexpr std::string_view k_import_heading = "# Imported from";

struct ImportedStages {
  std::map<std::string, std::string> files;  // the text of one stage file for each GPU type, by file name
  size_t stages = 0;                         // each shard counts as one
  std::vector<StageDefinition> definitions;  // with only their names and their numbers of nodes
};

// Groups the pipeline's shards into stage definitions, which state only what their names do not imply. A
// stage is written as disabled if it runs Groovy code or launch scripts of its own, if its list is not among
// `lists`, or if it is under maintenance. Whatever cannot be carried over gets a warning at its line.
ImportedStages translate_stages(const std::vector<JenkinsStage>& shards, const std::set<std::string>& lists,
                                Diagnostics& diagnostics, const MaintenanceList& maintenance = {});

}  // namespace proctor
