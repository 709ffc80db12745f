#pragma once

#include <vector>

#include "trtllm/jenkins_stage.hpp"

namespace proctor {

// Reads the stage maps in the Groovy source of the pipeline. A stage that cannot be read is left out, with a
// warning at its line.
std::vector<JenkinsStage> parse_groovy_stages(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
