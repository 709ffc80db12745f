#include "app/stage_maintenance.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "agent/frameworks/frameworks.hpp"
#include "base/text.hpp"
#include "catalog/stage_file.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

using StagesAtCommit = std::map<std::string, StageDefinition>;

Result<std::vector<std::string>> files_changed_on_target(const std::string& root, const BranchPoint& point) {
  constexpr Seconds k_patience{120};
  return run_git({{"diff-tree", "-r", "--name-only", "--relative", "-z", point.fork, point.target}, root},
                 k_patience)
      .map([](const std::string& output) {
        const auto names = split(output, '\0');
        return std::vector<std::string>(names.begin(), names.end());
      });
}

// Mistakes in another commit's files are not this branch's to fix, so what cannot be read counts as absent.
Result<Source> source_at_commit(const std::string& root, const std::string& commit, const std::string& path) {
  return file_at(root, commit, path).map([&](const std::optional<std::string>& bytes) {
    Diagnostics ignored;
    return decode_source(path, bytes.value_or(""), ignored).value_or(Source{path});
  });
}

bool is_stage_file(const std::filesystem::path& file, const std::vector<ConfiguredPath>& places) {
  const std::string extension = lower(file.extension().string());
  return std::ranges::any_of(places, [&](const ConfiguredPath& place) {
    const std::string inside = file.lexically_relative(std::filesystem::path(place.path).lexically_normal());
    const bool is_visible = !inside.empty() && !contains("/" + inside, "/.");
    return inside == "." || (is_visible && (extension == ".yml" || extension == ".yaml"));
  });
}

Result<StagesAtCommit> stages_at_commit(const std::string& root, const std::string& commit,
                                        const std::vector<std::string>& files, const Config& config) {
  StagesAtCommit stages;
  for (const std::string& file : files) {
    const auto source = source_at_commit(root, commit, file);
    if (!source) {
      return fail(source.error());
    }
    Diagnostics ignored;
    for (const StageDefinition& stage : parse_stages(*source, config, ignored)) {
      stages.emplace(stage.name, stage);
    }
  }
  return stages;
}

Result<std::vector<std::string>> stage_files_changed_on_target(const std::string& root,
                                                               const BranchPoint& point, const Config& own) {
  auto files = files_changed_on_target(root, point);
  if (!files || files->size() <= 1) {  // the output ends in a separator, so the last name is empty
    return files.map([](const auto&) { return std::vector<std::string>{}; });
  }
  // Either side may have moved the stage files.
  return source_at_commit(root, point.target, k_config_file).map([&](const Source& settings) {
    Diagnostics ignored;
    const Config target = parse_config(settings, runner_kinds(), ignored);
    std::erase_if(*files, [&](const std::string& file) {
      return file.empty() ||
             (!is_stage_file(file, target.project.stages) && !is_stage_file(file, own.project.stages));
    });
    return *files;
  });
}

void merge_disabled(const StagesAtCommit& fork, const StagesAtCommit& target, Catalog& catalog) {
  for (StageDefinition& stage : catalog.definitions) {
    const auto theirs = target.find(stage.name);
    const auto common = fork.find(stage.name);
    if (theirs == target.end() ||
        stage.disabled != (common == fork.end() ? std::nullopt : common->second.disabled)) {
      continue;
    }
    // The target may have enabled a stage by giving it a list or a command that this branch lacks.
    const bool can_run =
        stage.step == theirs->second.step && (stage.is_step() || catalog.lists.contains(stage.list));
    if (theirs->second.disabled || can_run) {
      stage.disabled = theirs->second.disabled;
    }
  }
}

Result<> merge_target_stages(const std::string& root, const BranchPoint& point, Catalog& catalog) {
  if (point.fork == point.target) {
    return {};
  }
  const auto files = stage_files_changed_on_target(root, point, catalog.config);
  const auto read_at = [&](const std::string& commit) {
    return files.and_then(
        [&](const auto& names) { return stages_at_commit(root, commit, names, catalog.config); });
  };
  return read_at(point.fork).and_then([&](const StagesAtCommit& fork) {
    return read_at(point.target).map([&](const StagesAtCommit& target) {
      merge_disabled(fork, target, catalog);
    });
  });
}

}  // namespace

void apply_base_maintenance(const Project& project, const std::string& base, Catalog& catalog,
                            Diagnostics& diagnostics) {
  const auto merged = branch_point(project.root, base).and_then([&](const BranchPoint& point) {
    return merge_target_stages(project.root, point, catalog);
  });
  if (!merged) {
    diagnostics.error({}, "--base: " + merged.error().message);
  }
}

}  // namespace proctor
