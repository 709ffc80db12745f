#include "trtllm/stage_import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "catalog/stage.hpp"
#include "catalog/yaml_text.hpp"

namespace proctor {
namespace {

// The pipeline's stages that become the shards of one stage definition.
struct ShardGroup {
  std::string name;
  bool numbered = false;
  const JenkinsStage* first = nullptr;
  std::set<int> shards;

  std::vector<std::string> names() const {
    std::vector<std::string> all{name};
    for (int shard = 1; numbered && shard <= first->shards; ++shard) {
      all.push_back(fmt::format("{}-{}", name, shard));
    }
    return all;
  }
};

// Returns the stage's group, whose name is the stage's name without its shard number. Proctor puts that
// number last, so a stage with the number elsewhere is renamed, with a warning.
std::optional<ShardGroup> group_of(const JenkinsStage& stage, Diagnostics& diagnostics) {
  const std::string number = fmt::format("-{}", stage.shard);
  const auto skip = [&](const std::string& why) {
    diagnostics.warning(stage.where, fmt::format("not imported: '{}' {}", stage.name, why));
    return std::nullopt;
  };
  if (!is_valid_stage_name(stage.name)) {
    return skip("cannot name a stage");
  }
  if (stage.shard > stage.shards) {
    return skip(fmt::format("is shard {} of only {}", stage.shard, stage.shards));
  }
  if (stage.name.ends_with(number) && !stage.list.empty()) {
    return ShardGroup{stage.name.substr(0, stage.name.size() - number.size()), true, &stage};
  }
  // A name with "-1_of_" belongs to shards that take turns, one in each build.
  const size_t rotation = stage.name.rfind(number + "_of_");
  // The number may also end a word, as in "-N2-".
  const std::string inside = contains(stage.name, number + "-") ? number : number.substr(1);
  const size_t inner = stage.name.rfind(inside + "-");
  if (rotation == std::string::npos && stage.shards == 1) {
    return ShardGroup{stage.name, false, &stage};
  }
  if (rotation == std::string::npos && (inner == std::string::npos || inner < stage.name.find('-'))) {
    return skip(fmt::format("is shard {} of {}, but its name does not say so", stage.shard, stage.shards));
  }
  const std::string name = rotation != std::string::npos
                               ? stage.name.substr(0, rotation)
                               : std::string(stage.name).erase(inner, inside.size());
  diagnostics.warning(
      stage.where,
      fmt::format("'{}' becomes '{}{}'{}", stage.name, name, number,
                  rotation == std::string::npos ? "" : ", and runs in every build, not in turns"));
  return ShardGroup{name, true, &stage};
}

std::vector<ShardGroup> group_shards(const std::vector<JenkinsStage>& shards, Diagnostics& diagnostics) {
  std::vector<ShardGroup> groups;
  std::map<std::string, size_t> group_by_name;  // for a definition's name and its shards' names
  int total_shards = 0;
  const auto settings = [](const JenkinsStage& of) {
    return std::tie(of.list, of.shards, of.gpus, of.nodes);
  };
  for (const JenkinsStage& stage : shards) {
    auto group = group_of(stage, diagnostics);
    if (!group) {
      continue;
    }
    const bool known = group_by_name.contains(group->name);
    // One row may declare thousands of shards, so they are counted before their names are made.
    total_shards += known ? 0 : stage.shards;
    if (total_shards > k_max_stages) {
      diagnostics.error(stage.where, "the stages and their shards pass the limit of 100,000 stages here");
      break;
    }
    const auto names = known ? std::vector{group->name} : group->names();
    const auto taken =
        std::ranges::find_if(names, [&](const std::string& name) { return group_by_name.contains(name); });
    if (taken == names.end()) {
      std::ranges::for_each(names, [&](const std::string& name) { group_by_name[name] = groups.size(); });
      group->shards = {stage.shard};
      groups.push_back(std::move(*group));
      continue;
    }
    ShardGroup& existing = groups[group_by_name.at(*taken)];
    if (existing.name != group->name || settings(*existing.first) != settings(stage) ||
        !existing.shards.insert(stage.shard).second) {
      diagnostics.warning(stage.where,
                          fmt::format("not imported: '{}' repeats or contradicts '{}' at {}", stage.name,
                                      existing.first->name, to_string(existing.first->where)));
    }
  }
  return groups;
}

std::string stage_item(const ShardGroup& group, const std::set<std::string>& lists,
                       Diagnostics& diagnostics) {
  const JenkinsStage& stage = *group.first;
  const StageDefinition implied = stage_from_name(group.name);
  std::vector<std::string> keys{"name: " + yaml_scalar(group.name)};
  if (stage.list.empty()) {
    diagnostics.warning(
        stage.where,
        fmt::format("'{}' runs Groovy code, not a list; it is disabled until you give it a 'run' command",
                    stage.name));
    keys.emplace_back(R"(run: ["false"], disabled: its command is still to be written)");
    return fmt::format("  - {{{}}}\n", join(keys, ", "));
  }
  keys.push_back("list: " + yaml_scalar(stage.list));
  if (group.numbered) {
    keys.push_back(fmt::format("shards: {}", stage.shards));
  }
  if (implied.gpu != k_no_gpu && stage.gpus != implied.gpus) {
    keys.push_back(fmt::format("gpus: {}", stage.gpus));
  }
  if (stage.nodes != implied.nodes) {
    keys.push_back(fmt::format("nodes: {}", stage.nodes));
  }
  if (!stage.cpu.empty()) {
    keys.push_back(fmt::format("facts: {{cpu: {}}}", stage.cpu));
  }
  if (implied.gpu != k_no_gpu && stage.gpus > 1 && !implied.is_multi_gpu()) {
    diagnostics.warning(
        stage.where,
        fmt::format("'{}' has {} GPUs, so it counts as a multi-GPU stage although its name does not say so",
                    stage.name, stage.gpus));
  }
  if (!stage.extras.empty()) {
    diagnostics.warning(
        stage.where, fmt::format("'{}' is imported without its {}", group.name, join(stage.extras, " and ")));
  }
  if (!lists.contains(stage.list)) {
    diagnostics.warning(
        stage.where, fmt::format("'{}' is disabled, because there is no list '{}'", group.name, stage.list));
    keys.emplace_back("disabled: its list does not exist");
  }
  if (std::ssize(group.shards) < stage.shards) {
    diagnostics.warning(stage.where,
                        fmt::format("the pipeline has {} of the {} shards of '{}'; Proctor runs them all",
                                    group.shards.size(), stage.shards, group.name));
  }
  return fmt::format("  - {{{}}}{}\n", join(keys, ", "),
                     stage.platform.empty() ? "" : "  # " + printable_line(stage.platform));
}

}  // namespace

ImportedStages translate_stages(const std::vector<JenkinsStage>& shards, const std::set<std::string>& lists,
                                Diagnostics& diagnostics) {
  ImportedStages imported;
  for (const ShardGroup& group : group_shards(shards, diagnostics)) {
    std::string& text = imported.files[lower(stage_from_name(group.name).gpu) + ".yml"];
    if (text.empty()) {
      text =
          fmt::format("{} {}. The comments name the pipeline's platforms.\nversion: 1\nstages:\n",
                      k_import_heading, std::filesystem::path(group.first->where.file).filename().string());
    }
    text += stage_item(group, lists, diagnostics);
    imported.stages += static_cast<size_t>(group.first->shards);
  }
  return imported;
}

}  // namespace proctor
