#pragma once

#include <vector>

#include "trtllm/jenkins_stage.hpp"

namespace proctor {

// Reads the JSON file in which the pipeline defines stages. A stage that cannot be read is left out, with a
// warning at its line.
std::vector<JenkinsStage> parse_json_stages(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
