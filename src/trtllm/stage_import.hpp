#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "trtllm/jenkins_stage.hpp"

namespace proctor {

inline constexpr std::string_view k_import_heading = "# Imported from";

struct ImportedStages {
  std::map<std::string, std::string> files;  // the text of one stage file for each GPU type, by file name
  size_t stages = 0;                         // each shard counts as one
};

// Groups the pipeline's shards into stage definitions, which state only what their names do not imply. A
// stage is written as disabled if it runs Groovy code, or if its list is not among `lists`. Whatever cannot
// be carried over gets a warning at its line.
ImportedStages translate_stages(const std::vector<JenkinsStage>& shards, const std::set<std::string>& lists,
                                Diagnostics& diagnostics);

}  // namespace proctor
