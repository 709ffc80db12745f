#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "trtllm/jenkins_stages.hpp"

namespace proctor {

inline constexpr std::string_view k_import_heading = "# Imported from";

struct ImportedStages {
  std::map<std::string, std::string> files;  // the text of one stage file for each GPU type, by file name
  size_t stages = 0;                         // with their shards
};

// Folds the pipeline's shards into definitions, which state only what their names do not. A stage that runs
// Groovy code, or whose list is not among `lists`, is written as disabled. Each loss gets a warning at its
// line.
ImportedStages translate_stages(const std::vector<JenkinsStage>& shards, const std::set<std::string>& lists,
                                Diagnostics& diagnostics);

}  // namespace proctor
