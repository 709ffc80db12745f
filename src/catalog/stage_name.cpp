// TensorRT-LLM's naming conventions for stages.

#include <algorithm>

#include "base/text.hpp"
#include "catalog/stage.hpp"

namespace proctor {
namespace {

// The 4 of "4_GPUs".
std::optional<int> count_before(std::string_view name, std::string_view unit) {
  for (size_t end = name.find(unit); end != std::string_view::npos; end = name.find(unit, end + 1)) {
    size_t start = end;
    while (start > 0 && is_digit(name[start - 1])) {
      --start;
    }
    if (start < end) {
      constexpr long long k_most = 1'000'000;
      return static_cast<int>(
          std::min(parse_integer(name.substr(start, end - start)).value_or(k_most), k_most));
    }
  }
  return std::nullopt;
}

void add_processor_fact(const std::string& words, StageDefinition& stage) {
  if (contains(words, "-x86")) {
    stage.facts["cpu"] = "x86_64";
  } else if (contains(words, "-arm-") || contains(words, "-aarch64-") || contains(words, "-sbsa-")) {
    stage.facts["cpu"] = "aarch64";
  }
}

}  // namespace

std::string_view to_string(Phase phase) {
  return phase == Phase::pre_merge ? "pre_merge" : "post_merge";
}

std::string StageDefinition::stage_name(int shard) const {
  return shards ? name + "-" + std::to_string(shard + 1) : name;
}

int StageDefinition::task_count() const {
  if (nodes == 1 || tasks == Tasks::once) {
    return 1;
  }
  return tasks == Tasks::per_gpu ? std::max(gpus, nodes) : nodes;
}

StageDefinition stage_from_name(const std::string& name) {
  StageDefinition stage{.name = name, .gpu = name.substr(0, name.find('-'))};
  // Keywords include their dashes, and the last one may be the dash before a shard number.
  const std::string words = name + "-";
  stage.gpus = stage.gpu == k_no_gpu ? 0 : count_before(name, "_GPUs").value_or(1);
  stage.nodes = std::max(1, count_before(name, "_Nodes").value_or(1));
  stage.phase = contains(name, "Post-Merge") ? Phase::post_merge : Phase::pre_merge;
  stage.on_demand = contains(words, "-OnDemand-");
  for (const std::string backend : {"PyTorch", "TensorRT", "CPP", "Triton", "FMHA", "Generic"}) {
    if (stage.backend.empty() && contains(words, "-" + backend + "-")) {
      stage.backend = lower(backend);
    }
  }
  stage.facts["auto_trigger"] = contains(words, "-DeepSeek-") ? "deepseek"
                                : contains(words, "-GptOss-") ? "gpt_oss"
                                                              : "others";
  stage.facts["orchestrator"] = contains(words, "-Ray-") ? "ray" : "mpi";
  if (stage.gpu == k_no_gpu) {
    stage.facts["linux_distribution_name"] = "ubuntu";
    add_processor_fact(lower(words), stage);
  }
  return stage;
}

}  // namespace proctor
