#include "app/import_project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "catalog/yaml_text.hpp"
#include "inputs/source_file.hpp"
#include "trtllm/stage_import.hpp"

namespace proctor {
namespace {

constexpr const char* k_groovy_stages = "jenkins/L0_Test.groovy";
constexpr const char* k_json_stages = "jenkins/scripts/test_stage_configs.json";
constexpr const char* k_groovy_rules = "jenkins/L0_MergeRequest.groovy";
constexpr const char* k_ci_lists = "tests/integration/test_lists/test-db";
constexpr const char* k_qa_lists = "tests/integration/test_lists/qa";

constexpr std::string_view k_imported_runners = R"(runners:
  - {{match: "unittest/*", stages: "CPU-*", kind: pytest, dir: {0}, command: [python3, -m, pytest, -m, cpu_only]}}
  - {{match: "unittest/*", stages: "*PackageSanityCheck*", kind: pytest, dir: {0}}}
  - {{match: "unittest/*", kind: pytest, dir: {0}, command: [python3, -m, pytest, -m, not cpu_only]}}
  - {{match: "*", kind: pytest, dir: {1}, command: [python3, -m, pytest, "--test-list={{list}}"]}}
)";

class CheckoutImporter {
 public:
  CheckoutImporter(const std::string& checkout, const std::string& root, Diagnostics& diagnostics)
      : m_checkout(checkout), m_diagnostics(diagnostics), m_scaffold{root} {}

  Scaffold translate() && {
    if (!has(k_ci_lists) || (!has(k_groovy_stages) && !has(k_json_stages))) {
      m_diagnostics.error(
          {}, fmt::format(
                  "'{}' is no TensorRT-LLM checkout: it has no {}; 'proctor init' starts any other project",
                  m_checkout.string(), has(k_ci_lists) ? k_groovy_stages : k_ci_lists));
      return std::move(m_scaffold);
    }
    std::string& config = m_scaffold.files[k_config_file] = "version: 1\ntest_lists:\n";
    add_lists(k_ci_lists, config);
    add_lists(k_qa_lists, config);
    for (const auto& [key, path] : {std::pair{"waives", "tests/integration/test_lists/waives.txt"},
                                    {"durations", "tests/integration/defs/.test_durations"}}) {
      config += has(path) ? fmt::format("{}: {}\n", key, from_root(path)) : "";
    }
    config += fmt::format(k_imported_runners, from_root("tests"), from_root("tests/integration/defs")) +
              change_rules();
    const ImportedStages imported = translate_stages(pipeline_stages(), m_lists, m_diagnostics);
    if (imported.stages == 0) {
      m_diagnostics.error({has(k_json_stages) ? k_json_stages : k_groovy_stages},
                          "no stage map could be read, so nothing was written");
    }
    for (const auto& [name, text] : imported.files) {
      m_scaffold.files["stages/" + name] = text;
    }
    for (const auto& [path, advice] :
         {std::pair{"jenkins/config/rerun_policy.yml", "set 'retry' in proctor.yml"},
          {"jenkins/config/maintenance_stages.txt", "give such stages 'disabled: reason'"}}) {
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

  std::string relative(const std::string& path) const {
    return (m_checkout / path).lexically_relative(m_scaffold.root).string();
  }
  std::string from_root(const std::string& path) const { return yaml_scalar(relative(path)); }

  std::vector<JenkinsStage> pipeline_stages() {
    std::vector<JenkinsStage> stages;
    if (const auto source = read(k_json_stages, m_diagnostics)) {
      stages = parse_json_stages(*source, m_diagnostics);
    }
    if (const auto source = read(k_groovy_stages, m_diagnostics)) {
      std::ranges::move(parse_groovy_stages(*source, m_diagnostics), std::back_inserter(stages));
    }
    return stages;
  }

  bool take_list_file(const std::string& path) {
    Diagnostics mistakes;
    CatalogSources sources;
    if (auto source = read(path, mistakes)) {
      sources.lists.push_back(std::move(*source));
    }
    const Catalog catalog = build_catalog({}, sources, mistakes);
    for (const auto& [name, list] : catalog.lists) {
      if (m_lists.contains(name)) {
        mistakes.error(list.where, fmt::format("another file also holds a list '{}'", name));
      }
    }
    if (mistakes.has_errors()) {
      m_diagnostics.warning(mistakes.all().front().where,
                            "this file is left out of test_lists: " + mistakes.all().front().message);
      return false;
    }
    std::ranges::copy(catalog.list_names(), std::inserter(m_lists, m_lists.end()));
    return true;
  }

  // The folder, or where one bad file would stop every command, its good files.
  void add_lists(const std::string& folder, std::string& config) {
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
      config += fmt::format("  - {}\n", from_root(path));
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

  std::string change_rules() {
    const auto source = read(k_groovy_rules, m_diagnostics);
    if (!source) {
      return "";
    }
    const auto paths = parse_multi_gpu_paths(*source);
    m_diagnostics.warning(
        {k_groovy_rules},
        fmt::format("not imported: the rules that add or drop stages by changed path{}; write them under "
                    "'changes' in proctor.yml",
                    paths.empty() ? "" : ", other than the multi-GPU list"));
    std::string text;
    for (const std::string& path : paths) {
      text += fmt::format("    - {}\n", yaml_scalar("*" + path + "*"));
    }
    return text.empty() ? "" : "changes:\n  multi_gpu:\n" + text;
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
