#include "app/import_project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "catalog/config.hpp"
#include "inputs/source_file.hpp"
#include "trtllm/checkout_paths.hpp"
#include "trtllm/config_import.hpp"
#include "trtllm/groovy_stages.hpp"
#include "trtllm/json_stages.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor {
namespace {

class CheckoutImporter {
 public:
  CheckoutImporter(const std::string& checkout, const std::string& root, Diagnostics& diagnostics)
      : m_checkout(checkout), m_diagnostics(diagnostics), m_scaffold{root} {}

  Scaffold translate() && {
    if (!has(trtllm::k_ci_lists) || (!has(trtllm::k_groovy_stages) && !has(trtllm::k_json_stages))) {
      m_diagnostics.error(
          {},
          fmt::format(
              "'{}' is no TensorRT-LLM checkout: it has no {}; 'proctor init' starts any other project",
              m_checkout.string(), has(trtllm::k_ci_lists) ? trtllm::k_groovy_stages : trtllm::k_ci_lists));
      return std::move(m_scaffold);
    }
    m_scaffold.files[k_config_file] = format_imported_config(import_config());
    const ImportedStages imported = translate_stages(pipeline_stages(), m_lists, m_diagnostics);
    if (imported.stages == 0) {
      m_diagnostics.error({has(trtllm::k_json_stages) ? trtllm::k_json_stages : trtllm::k_groovy_stages},
                          "no stage map could be read, so nothing was written");
    }
    for (const auto& [name, text] : imported.files) {
      m_scaffold.files["stages/" + name] = text;
    }
    for (const auto& [path, advice] : trtllm::k_unsupported_files) {
      if (has(path)) {
        m_diagnostics.warning({path}, fmt::format("not imported; {}", advice));
      }
    }
    warn_of_stale_files();
    m_scaffold.summary =
        fmt::format("{} and {}", counted(imported.stages, "stage"), counted(m_lists.size(), "list"));
    return std::move(m_scaffold);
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
    return (m_checkout / path).lexically_relative(m_scaffold.root).string();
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
    config.unittest_dir = from_root(trtllm::k_unittest_dir);
    config.integration_dir = from_root(trtllm::k_integration_dir);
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
    }
    return stages;
  }

  // Returns false, with a warning, if the file has errors.
  bool take_list_file(const std::string& path) {
    Diagnostics mistakes;
    auto source = read(path, mistakes);
    const auto names =
        source ? importable_list_names(std::move(*source), m_lists, mistakes) : std::vector<std::string>{};
    if (mistakes.has_errors()) {
      m_diagnostics.warning(mistakes.all().front().where,
                            "this file is left out of test_lists: " + mistakes.all().front().message);
      return false;
    }
    m_lists.insert(names.begin(), names.end());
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

  void warn_of_stale_files() {
    std::error_code error;
    for (std::filesystem::directory_iterator it(m_scaffold.root + "/stages", error), end; it != end;
         it.increment(error)) {
      const std::string name = "stages/" + it->path().filename().string();
      if (!m_scaffold.files.contains(name) &&
          read_file(it->path().string()).value_or("").starts_with(k_import_heading)) {
        m_diagnostics.warning(
            {name}, "the pipeline no longer has the stages of this earlier import; delete the file");
      }
    }
  }

  std::filesystem::path m_checkout;
  Diagnostics& m_diagnostics;
  Scaffold m_scaffold;
  std::set<std::string> m_lists;
};

}  // namespace

Scaffold scaffold_import(const std::string& checkout, const std::string& root, Diagnostics& diagnostics) {
  return CheckoutImporter(checkout, root, diagnostics).translate();
}

}  // namespace proctor
