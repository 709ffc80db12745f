#include "catalog/stage.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace proctor {
namespace {

// Returns the number before the suffix, such as 4 for "4_GPUs".
std::optional<int> count_before(std::string_view name, std::string_view suffix) {
  for (size_t end = name.find(suffix); end != std::string_view::npos; end = name.find(suffix, end + 1)) {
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

void add_keyword_facts(std::span<const FactKeyword> rows, std::string_view name, StageDefinition& stage) {
  for (const FactKeyword& row : rows) {
    if (contains(name, row.keyword)) {
      stage.facts.try_emplace(std::string(row.fact), row.value);
    }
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
  return tasks == Tasks::per_node ? nodes : std::max(gpus, nodes);
}

JobOptions job_options(const ClusterSpec& cluster, const StageDefinition& stage) {
  return cluster.name.empty() ? stage.slurm : override_job_options(cluster.config.job, stage.slurm);
}

const std::string& image_of(const ClusterSpec& cluster, const StageDefinition& stage) {
  return stage.image.empty() ? cluster.config.image : stage.image;
}

bool is_valid_stage_name(std::string_view name) {
  const auto allowed = [](char c) { return is_alphanumeric(c) || contains("-+_[].", {&c, 1}); };
  return !name.empty() && is_alphanumeric(name.front()) && std::ranges::all_of(name, allowed);
}

StageDefinition stage_from_name(const std::string& name) {
  StageDefinition stage{.name = name, .gpu = leading_gpu_type(name)};
  // A keyword that ends in a dash also matches at the end of the name, where the shard number would follow.
  const std::string words = name + "-";
  stage.gpus = stage.gpu == k_no_gpu ? 0 : count_before(name, k_gpu_count_suffix).value_or(1);
  stage.nodes = std::max(1, count_before(name, k_node_count_suffix).value_or(1));
  stage.phase = contains(words, k_post_merge_keyword) ? Phase::post_merge : Phase::pre_merge;
  stage.on_demand = contains(words, k_on_demand_keyword);
  for (const BackendKeyword& row : k_backend_keywords) {
    if (stage.backend.empty() && contains(words, row.keyword)) {
      stage.backend = row.backend;
    }
  }
  add_keyword_facts(k_fact_keywords, words, stage);
  if (stage.gpu == k_no_gpu) {
    add_keyword_facts(k_cpu_stage_fact_keywords, lower(words), stage);
  }
  return stage;
}

}  // namespace proctor
