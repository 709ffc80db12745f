#include "app/import_project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "agent/frameworks/frameworks.hpp"
#include "app/project.hpp"
#include "app/waive_file.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "catalog/config.hpp"
#include "catalog/yaml_value.hpp"
#include "inputs/default_inputs.hpp"
#include "inputs/source_file.hpp"
#include "trtllm/accepted_findings.hpp"
#include "trtllm/checkout_paths.hpp"
#include "trtllm/config_import.hpp"
#include "trtllm/groovy_stages.hpp"
#include "trtllm/json_stages.hpp"
#include "trtllm/pipeline_losses.hpp"
#include "trtllm/runner_import.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor {
namespace {

class CheckoutImporter {
 public:
  CheckoutImporter(const std::string& checkout, const std::string& root, Diagnostics& diagnostics)
      : m_checkout(checkout), m_diagnostics(diagnostics), m_root(root) {}

  // Returns what the pipeline decides, and so what a later import keeps up to date.
  Scaffold translate(const std::string& stage_folder) {
    if (!has(trtllm::k_ci_lists) || (!has(trtllm::k_groovy_stages) && !has(trtllm::k_json_stages))) {
      m_diagnostics.error(
          {},
          fmt::format(
              "'{}' is no TensorRT-LLM checkout: it has no {}; 'proctor init' starts any other project",
              m_checkout.string(), has(trtllm::k_ci_lists) ? trtllm::k_groovy_stages : trtllm::k_ci_lists));
      return {m_root};
    }
    ImportedConfig config = import_config();
    const auto maintenance = read(trtllm::k_maintenance_list, m_diagnostics);
    const ImportedStages imported =
        translate_stages(pipeline_stages(), m_lists, m_diagnostics,
                         maintenance ? parse_maintenance_list(*maintenance) : MaintenanceList{});
    if (imported.stages == 0) {
      m_diagnostics.error({has(trtllm::k_json_stages) ? trtllm::k_json_stages : trtllm::k_groovy_stages},
                          "no stage map could be read, so nothing was written");
    }
    config.runners = format_imported_runners(layout(), imported.definitions);
    Scaffold scaffold{
        m_root,
        {{k_config_file, format_imported_config(config)}},
        fmt::format("{} and {}", counted(imported.stages, "stage"), counted(m_lists.size(), "list"))};
    for (const auto& [name, text] : imported.files) {
      scaffold.files[(std::filesystem::path(stage_folder) / name).lexically_normal()] = text;
    }
    for (const char* path : {trtllm::k_unittest_wrapper, trtllm::k_rerun_policy}) {
      warn_of_lost_features(read(path, m_diagnostics).value_or(Source{}), m_diagnostics);
    }
    return scaffold;
  }

  // Returns the key `check` for the project that `translate` has returned.
  std::string accepted_findings(const Scaffold& scaffold) {
    Diagnostics ignored;  // `check` reports these
    CatalogSources sources{.lists = m_list_sources, .waives = read(trtllm::k_waive_file, ignored)};
    if (sources.waives) {
      sources.waives->name = from_root(trtllm::k_waive_file);
    }
    for (const auto& [name, text] : scaffold.files) {
      if (name != k_config_file) {
        sources.stages.push_back({name, text});
      }
    }
    Config config = parse_config({k_config_file, scaffold.files.at(k_config_file)}, runner_kinds(), ignored);
    return format_accepted_findings(
        build_catalog(std::move(config), sources, ignored),
        has(trtllm::k_qa_lists) ? std::optional(from_root(trtllm::k_qa_lists)) : std::nullopt, m_diagnostics);
  }

 private:
  bool has(const std::string& path) const {
    std::error_code error;
    return std::filesystem::exists(m_checkout / path, error);
  }

  std::optional<Source> read(const std::string& path, Diagnostics& diagnostics) const {
    return has(path) ? read_source((m_checkout / path).string(), path, diagnostics) : std::nullopt;
  }

  std::string from_root(const std::string& path) const {
    return (m_checkout / path).lexically_relative(m_root).string();
  }

  CheckoutLayout layout() const {
    const std::string conftest = read(trtllm::k_conftest, m_diagnostics).value_or(Source{}).text;
    return {m_checkout == m_root ? "" : m_checkout.lexically_relative(m_root).string() + "/",
            has(trtllm::k_launcher), contains(conftest, trtllm::k_clock_lock_option)};
  }

  ImportedConfig import_config() {
    ImportedConfig config;
    add_lists(trtllm::k_ci_lists, config);
    add_lists(trtllm::k_qa_lists, config);
    if (has(trtllm::k_waive_file)) {
      config.waives = from_root(trtllm::k_waive_file);
    }
    if (has(trtllm::k_durations_file)) {
      config.durations = from_root(trtllm::k_durations_file);
    }
    if (const auto source = read(trtllm::k_change_rules, m_diagnostics)) {
      config.multi_gpu_patterns = import_multi_gpu_patterns(*source, m_diagnostics);
    }
    return config;
  }

  std::vector<JenkinsStage> pipeline_stages() {
    std::vector<JenkinsStage> stages;
    if (const auto source = read(trtllm::k_json_stages, m_diagnostics)) {
      stages = parse_json_stages(*source, m_diagnostics);
    }
    if (const auto source = read(trtllm::k_groovy_stages, m_diagnostics)) {
      std::ranges::move(parse_groovy_stages(*source, m_diagnostics), std::back_inserter(stages));
      warn_of_lost_features(*source, m_diagnostics);
      warn_of_lost_pytest_words(*source, m_diagnostics);
    }
    return stages;
  }

  // Returns false, with a warning, if the file has errors.
  bool take_list_file(const std::string& path) {
    Diagnostics mistakes;
    auto source = read(path, mistakes);
    const auto names =
        source ? importable_list_names(*source, m_lists, mistakes) : std::vector<std::string>{};
    if (mistakes.has_errors()) {
      m_diagnostics.warning(mistakes.all().front().where,
                            "this file is left out of test_lists: " + mistakes.all().front().message);
      return false;
    }
    m_lists.insert(names.begin(), names.end());
    m_list_sources.push_back({from_root(path), source.value_or(Source{}).text});
    return true;
  }

  // Adds the folder to the settings. If a file in it has errors, adds only the valid files, because one
  // invalid list would stop every command.
  void add_lists(const std::string& folder, ImportedConfig& config) {
    std::set<std::string> paths;
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator it(m_checkout / folder, error), end;
         !error && it != end; it.increment(error)) {
      const std::string path = it->path().lexically_relative(m_checkout).string();
      if (const std::string kind = lower(it->path().extension().string());
          (kind == ".yml" || kind == ".yaml" || kind == ".txt") && !contains(path, "/.")) {
        paths.insert(path);
      }
    }
    std::vector<std::string> taken;
    std::ranges::copy_if(paths, std::back_inserter(taken),
                         [&](const std::string& path) { return take_list_file(path); });
    for (const std::string& path :
         taken.size() == paths.size() && has(folder) ? std::vector{folder} : taken) {
      config.test_lists.push_back(from_root(path));
    }
  }

  std::filesystem::path m_checkout;
  Diagnostics& m_diagnostics;
  std::string m_root;
  std::set<std::string> m_lists;
  std::vector<Source> m_list_sources;
};

void warn_of_stale_files(const Scaffold& scaffold, Diagnostics& diagnostics) {
  std::error_code error;
  for (std::filesystem::directory_iterator it(scaffold.root + "/stages", error), end; it != end;
       it.increment(error)) {
    const std::string name = "stages/" + it->path().filename().string();
    if (!scaffold.files.contains(name) &&
        read_file(it->path().string()).value_or("").starts_with(k_import_heading)) {
      diagnostics.warning({name},
                          "the pipeline no longer has the stages of this earlier import; delete the file");
    }
  }
}

std::string folder_for_new_stages(const Project& project, const Config& config) {
  const auto folder = std::ranges::find_if(config.project.stages, [&](const ConfiguredPath& place) {
    std::error_code error;
    return !place.where || std::filesystem::is_directory(project.path(place.path), error);
  });
  return folder == config.project.stages.end() ? "" : folder->path;
}

// Returns the files that hold a stage or a mistake. Mistakes do not stop the import here, because a list that
// the pipeline has removed must not keep its stage from being removed.
std::set<std::string> own_stage_files(const Project& project, const Config& config) {
  Diagnostics mistakes;
  const Catalog catalog =
      load_catalog(project, {.project = {.test_lists = {}, .stages = config.project.stages}}, mistakes);
  std::set<std::string> names;
  for (const StageDefinition& stage : catalog.definitions) {
    names.insert(stage.where.file);
  }
  for (const Diagnostic& mistake : mistakes.all()) {
    if (const std::string name = lower(mistake.where.file);
        name.ends_with(".yml") || name.ends_with(".yaml")) {
      names.insert(mistake.where.file);
    }
  }
  return names;
}

}  // namespace

Scaffold scaffold_import(const std::string& checkout, const std::string& root, Diagnostics& diagnostics) {
  CheckoutImporter importer(checkout, root, diagnostics);
  Scaffold scaffold = importer.translate("stages");
  if (!diagnostics.has_errors()) {
    // The record is made first, because the inputs and what `check` ignores are the team's to decide from now
    // on.
    std::string record = format_import_record(make_import_record(scaffold.files, diagnostics));
    scaffold.files[k_config_file] += importer.accepted_findings(scaffold);
    scaffold.files[k_config_file] +=
        format_default_inputs({root, checkout, true, {trtllm::k_models_variable}});
    scaffold.files[k_import_record] = std::move(record);
    warn_of_stale_files(scaffold, diagnostics);
  }
  return scaffold;
}

bool has_earlier_import(const std::string& root) {
  std::error_code error;
  return std::filesystem::exists(root + "/" + k_import_record, error) &&
         std::filesystem::exists(root + "/" + k_config_file, error);
}

RepeatedImport repeat_import(const std::string& checkout, const std::string& root, bool prefer_pipeline,
                             Diagnostics& diagnostics) {
  const Project project{root};
  const Config config = load_config(project, diagnostics);
  const std::string folder = folder_for_new_stages(project, config);
  if (folder.empty()) {
    diagnostics.error({k_config_file}, "'stages' names no folder for the pipeline's new stages; add one");
  }
  ImportVersions versions;
  Scaffold scaffold = CheckoutImporter(checkout, root, versions.warnings).translate(folder);
  if (versions.warnings.has_errors()) {
    diagnostics.append(versions.warnings);
  }
  versions.today = std::exchange(scaffold.files, {});
  const auto record = read_source(project.path(k_import_record), k_import_record, diagnostics);
  assign(versions.last, record ? parse_import_record(*record, diagnostics) : std::nullopt);
  std::set<std::string> names = own_stage_files(project, config);
  for (const auto& [name, text] : versions.today) {
    if (std::error_code error; std::filesystem::exists(project.path(name), error)) {
      names.insert(name);
    }
  }
  for (const std::string& name : names) {
    assign(versions.project[name], read_text_file(project.path(name), name, diagnostics));
  }
  auto update =
      diagnostics.has_errors() ? std::nullopt : merge_import(versions, prefer_pipeline, diagnostics);
  if (!update || !record) {
    return {std::move(scaffold)};
  }
  scaffold.files = std::move(update->files);
  scaffold.removed = std::move(update->removed);
  if (std::string text = format_import_record(update->record); text != record->text) {
    scaffold.files[k_import_record] = std::move(text);
  }
  return {std::move(scaffold), std::move(update->differences), std::move(versions.warnings)};
}

}  // namespace proctor
