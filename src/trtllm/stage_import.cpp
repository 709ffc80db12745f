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

struct ShardFamily {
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

// The name without its shard number. Proctor puts that number last, so any other place changes the name.
std::optional<ShardFamily> family_of(const JenkinsStage& stage, Diagnostics& diagnostics) {
  const std::string number = fmt::format("-{}", stage.shard);
  const auto skip = [&](const std::string& why) {
    diagnostics.warning(stage.where, fmt::format("not imported: '{}' {}", stage.name, why));
    return std::nullopt;
  };
  const auto allowed = [](char c) { return is_alphanumeric(c) || contains("-+_[].", {&c, 1}); };
  if (stage.name.empty() || !is_alphanumeric(stage.name.front()) ||
      !std::ranges::all_of(stage.name, allowed)) {
    return skip("cannot name a stage");
  }
  if (stage.shard > stage.shards) {
    return skip(fmt::format("is shard {} of only {}", stage.shard, stage.shards));
  }
  if (stage.name.ends_with(number) && !stage.list.empty()) {
    return ShardFamily{stage.name.substr(0, stage.name.size() - number.size()), true, &stage};
  }
  const size_t cadence = stage.name.rfind(number + "_of_");
  // The number may also end a word, as in "-N2-".
  const std::string inside = contains(stage.name, number + "-") ? number : number.substr(1);
  const size_t inner = stage.name.rfind(inside + "-");
  if (cadence == std::string::npos && stage.shards == 1) {
    return ShardFamily{stage.name, false, &stage};
  }
  if (cadence == std::string::npos && (inner == std::string::npos || inner < stage.name.find('-'))) {
    return skip(fmt::format("is shard {} of {}, but its name does not say so", stage.shard, stage.shards));
  }
  const std::string name = cadence != std::string::npos ? stage.name.substr(0, cadence)
                                                        : std::string(stage.name).erase(inner, inside.size());
  diagnostics.warning(
      stage.where,
      fmt::format("'{}' becomes '{}{}'{}", stage.name, name, number,
                  cadence == std::string::npos ? "" : ", and runs in every build, not in turns"));
  return ShardFamily{name, true, &stage};
}

std::vector<ShardFamily> fold_shards(const std::vector<JenkinsStage>& shards, Diagnostics& diagnostics) {
  std::vector<ShardFamily> families;
  std::map<std::string, size_t> owners;  // of each name that a family stands for
  int claimed = 0;
  const auto work = [](const JenkinsStage& of) { return std::tie(of.list, of.shards, of.gpus, of.nodes); };
  for (const JenkinsStage& stage : shards) {
    auto family = family_of(stage, diagnostics);
    if (!family) {
      continue;
    }
    const bool known = owners.contains(family->name);
    // One row may claim thousands of shards.
    claimed += known ? 0 : stage.shards;
    if (claimed > k_max_stages) {
      diagnostics.error(stage.where, "the stages and their shards pass the limit of 100,000 stages here");
      break;
    }
    const auto names = known ? std::vector{family->name} : family->names();
    const auto taken =
        std::ranges::find_if(names, [&](const std::string& name) { return owners.contains(name); });
    if (taken == names.end()) {
      std::ranges::for_each(names, [&](const std::string& name) { owners[name] = families.size(); });
      family->shards = {stage.shard};
      families.push_back(std::move(*family));
      continue;
    }
    ShardFamily& owner = families[owners.at(*taken)];
    if (owner.name != family->name || work(*owner.first) != work(stage) ||
        !owner.shards.insert(stage.shard).second) {
      diagnostics.warning(stage.where,
                          fmt::format("not imported: '{}' repeats or contradicts '{}' at {}", stage.name,
                                      owner.first->name, to_string(owner.first->where)));
    }
  }
  return families;
}

std::string stage_item(const ShardFamily& family, const std::set<std::string>& lists,
                       Diagnostics& diagnostics) {
  const JenkinsStage& stage = *family.first;
  const StageDefinition implied = stage_from_name(family.name);
  std::vector<std::string> keys{"name: " + yaml_scalar(family.name)};
  if (stage.list.empty()) {
    diagnostics.warning(
        stage.where,
        fmt::format("'{}' runs Groovy code, not a list; it is disabled until you give it a 'run' command",
                    stage.name));
    keys.emplace_back(R"(run: ["false"], disabled: its command is still to be written)");
    return fmt::format("  - {{{}}}\n", join(keys, ", "));
  }
  keys.push_back("list: " + yaml_scalar(stage.list));
  if (family.numbered) {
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
    diagnostics.warning(stage.where, fmt::format("'{}' is imported without its {}", family.name,
                                                 join(stage.extras, " and ")));
  }
  if (!lists.contains(stage.list)) {
    diagnostics.warning(
        stage.where, fmt::format("'{}' is disabled, because there is no list '{}'", family.name, stage.list));
    keys.emplace_back("disabled: its list does not exist");
  }
  if (std::ssize(family.shards) < stage.shards) {
    diagnostics.warning(stage.where,
                        fmt::format("the pipeline has {} of the {} shards of '{}'; Proctor runs them all",
                                    family.shards.size(), stage.shards, family.name));
  }
  return fmt::format("  - {{{}}}{}\n", join(keys, ", "),
                     stage.platform.empty() ? "" : "  # " + printable_line(stage.platform));
}

}  // namespace

ImportedStages translate_stages(const std::vector<JenkinsStage>& shards, const std::set<std::string>& lists,
                                Diagnostics& diagnostics) {
  ImportedStages imported;
  for (const ShardFamily& family : fold_shards(shards, diagnostics)) {
    std::string& text = imported.files[lower(stage_from_name(family.name).gpu) + ".yml"];
    if (text.empty()) {
      text =
          fmt::format("{} {}. The comments name the pipeline's platforms.\nversion: 1\nstages:\n",
                      k_import_heading, std::filesystem::path(family.first->where.file).filename().string());
    }
    text += stage_item(family, lists, diagnostics);
    imported.stages += static_cast<size_t>(family.first->shards);
  }
  return imported;
}

}  // namespace proctor
