#pragma once

// The stages of TensorRT-LLM's Jenkins pipeline. Whatever cannot be read gets a warning with its line.

#include <string>
#include <vector>

#include "catalog/source.hpp"

namespace proctor {

// One shard, as the pipeline has it.
struct JenkinsStage {
  std::string name;
  Location where;
  std::string platform;
  std::string list;  // empty for a stage that runs Groovy code
  int shard = 1;     // from 1
  int shards = 1;
  int gpus = 1;
  int nodes = 1;
  std::string cpu;                  // the fact that the pipeline would probe; a batch job probes none
  std::vector<std::string> extras;  // what it asks of the pipeline that a stage cannot say
};

// jenkins/L0_Test.groovy
std::vector<JenkinsStage> parse_groovy_stages(const Source& source, Diagnostics& diagnostics);
// jenkins/scripts/test_stage_configs.json
std::vector<JenkinsStage> parse_json_stages(const Source& source, Diagnostics& diagnostics);
// From jenkins/L0_MergeRequest.groovy: a changed path that holds one of these adds the multi-GPU stages.
std::vector<std::string> parse_multi_gpu_paths(const Source& source);

}  // namespace proctor
