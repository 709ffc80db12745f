#include "trtllm/stage_import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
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
    return std::tie(of.list, of.shards, of.gpus, of.nodes, of.arch);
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

// The pipeline starts these stages with scripts that assign servers and clients to the nodes.
bool has_own_launch_script(const JenkinsStage& stage) {
  return contains(stage.name, "Disagg-PerfSanity") || (stage.nodes > 1 && contains(stage.name, "PerfSanity"));
}

bool is_perf_stage(const ShardGroup& group) {
  return contains(group.name + "-", k_perf_keyword);
}

void warn_of_losses(const ShardGroup& group, Diagnostics& diagnostics) {
  const JenkinsStage& stage = *group.first;
  const StageDefinition implied = stage_from_name(group.name);
  const auto warn = [&](const std::string& message) { diagnostics.warning(stage.where, message); };
  if (implied.gpu != k_no_gpu && stage.gpus > 1 && !implied.is_multi_gpu()) {
    warn(fmt::format("'{}' has {} GPUs, so it counts as a multi-GPU stage although its name does not say so",
                     stage.name, stage.gpus));
  }
  if (!stage.extras.empty()) {
    warn(fmt::format("'{}' is imported without its {}", group.name, join(stage.extras, " and ")));
  }
  if (std::ssize(group.shards) < stage.shards) {
    warn(fmt::format("the pipeline has {} of the {} shards of '{}'; Proctor runs them all",
                     group.shards.size(), stage.shards, group.name));
  }
  if (contains(group.name, k_sanity_check_keyword)) {
    warn(
        fmt::format("'{}' runs its list, but does not first build the wheel and install it in a clean image; "
                    "give it 'needs' and a wrapper that do",
                    group.name));
  }
  if (is_perf_stage(group)) {
    warn(
        fmt::format("'{}' measures, but nothing compares its results with the baseline; run "
                    "sanity_perf_check.py on its artifacts",
                    group.name));
  }
  if (contains(group.name, "SingleNvlinkDomain")) {
    warn(fmt::format("'{}' is not kept within one NVLink domain; add --segment={} to its 'slurm.options'",
                     group.name, stage.nodes));
  }
}

bool is_under_maintenance(const ShardGroup& group, const MaintenanceList& maintenance,
                          Diagnostics& diagnostics) {
  auto shards = group.names();
  shards.erase(shards.begin(), shards.begin() + (group.numbered ? 1 : 0));
  std::optional<Location> matched;
  for (const MaintenanceList::Pattern& pattern : maintenance.patterns) {
    if (std::erase_if(shards, [&](const std::string& name) { return wildcard_match(pattern.text, name); }) >
        0) {
      matched = pattern.where;
    }
  }
  if (matched && !shards.empty()) {
    diagnostics.warning(
        *matched,
        fmt::format("not imported: only some shards of '{}' are under maintenance, so all run", group.name));
  }
  return shards.empty();
}

// Returns the value of the stage's key `disabled`, or nothing if the stage can run.
std::optional<std::string> why_disabled(const ShardGroup& group, const std::set<std::string>& lists,
                                        const MaintenanceList& maintenance, Diagnostics& diagnostics) {
  const JenkinsStage& stage = *group.first;
  if (stage.list.empty()) {
    diagnostics.warning(
        stage.where,
        fmt::format("'{}' runs Groovy code, not a list; it is disabled until you give it a 'run' command",
                    stage.name));
    return "its command is still to be written";
  }
  if (!lists.contains(stage.list)) {
    diagnostics.warning(
        stage.where, fmt::format("'{}' is disabled, because there is no list '{}'", group.name, stage.list));
    return "its list does not exist";
  }
  if (has_own_launch_script(stage)) {
    diagnostics.warning(
        stage.where,
        fmt::format("'{}' is disabled, because the pipeline starts it through its own scripts in "
                    "jenkins/scripts/perf; give it a runner that does the same",
                    group.name));
    return "its launch script is still to be written";
  }
  return is_under_maintenance(group, maintenance, diagnostics)
             ? std::optional(yaml_scalar(maintenance.reason))
             : std::nullopt;
}

std::vector<std::string> list_stage_keys(const ShardGroup& group) {
  const JenkinsStage& stage = *group.first;
  const StageDefinition implied = stage_from_name(group.name);
  std::vector<std::string> keys{"list: " + yaml_scalar(stage.list)};
  const auto add_if = [&](bool wanted, std::string key) {
    if (wanted) {
      keys.push_back(std::move(key));
    }
  };
  add_if(group.numbered, fmt::format("shards: {}", stage.shards));
  add_if(implied.gpu != k_no_gpu && stage.gpus != implied.gpus, fmt::format("gpus: {}", stage.gpus));
  add_if(stage.nodes != implied.nodes, fmt::format("nodes: {}", stage.nodes));
  add_if(stage.nodes > 1, "tasks: leader");
  add_if(is_perf_stage(group), "parallel: false");
  keys.push_back("arch: " + stage.arch);
  add_if(!stage.batch, fmt::format("facts: {{cpu: {}}}", stage.arch));
  return keys;
}

std::string stage_item(const ShardGroup& group, const std::optional<std::string>& disabled) {
  const JenkinsStage& stage = *group.first;
  return fmt::format("  - {{name: {}, {}{}}}{}\n", yaml_scalar(group.name),
                     stage.list.empty() ? R"(run: ["false"])" : join(list_stage_keys(group), ", "),
                     disabled ? ", disabled: " + *disabled : "",
                     stage.platform.empty() ? "" : "  # " + printable_line(stage.platform));
}

}  // namespace

ImportedStages translate_stages(const std::vector<JenkinsStage>& shards, const std::set<std::string>& lists,
                                Diagnostics& diagnostics, const MaintenanceList& maintenance) {
  ImportedStages imported;
  for (const ShardGroup& group : group_shards(shards, diagnostics)) {
    std::string& text = imported.files[lower(stage_from_name(group.name).gpu) + ".yml"];
    if (text.empty()) {
      text =
          fmt::format("{} {}. The comments name the pipeline's platforms.\nversion: 1\nstages:\n",
                      k_import_heading, std::filesystem::path(group.first->where.file).filename().string());
    }
    warn_of_losses(group, diagnostics);
    text += stage_item(group, why_disabled(group, lists, maintenance, diagnostics));
    imported.definitions.push_back({.name = group.name, .nodes = group.first->nodes});
    imported.stages += static_cast<size_t>(group.first->shards);
  }
  return imported;
}

}  // namespace proctor
