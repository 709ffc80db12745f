#pragma once

#include <string>
#include <vector>

#include "catalog/source.hpp"

namespace proctor {

// One stage of TensorRT-LLM's Jenkins pipeline. The pipeline has a separate stage for each shard.
struct JenkinsStage {
  std::string name;
  Location where;
  std::string platform;
  std::string list;  // empty for a stage that runs Groovy code
  int shard = 1;     // from 1
  int shards = 1;
  int gpus = 1;
  int nodes = 1;
  std::string arch;
  bool batch = false;               // in a batch job, the pipeline gives the lists no fact `cpu`
  std::vector<std::string> extras;  // pipeline features that it uses and a stage file cannot express
};

// The largest count of shards, GPUs or nodes that is imported.
inline constexpr int k_most_pipeline_count = 10'000;

// These two stop adding at one stage past k_max_stages, so that `translate_stages` reports the limit.
void add_stage(JenkinsStage stage, std::vector<JenkinsStage>& stages);
// Adds a copy for each shard. The shard's number replaces `{split}` in the name, or else is appended to it.
void add_all_shards(JenkinsStage stage, std::vector<JenkinsStage>& stages, Diagnostics& diagnostics);

}  // namespace proctor
