#include "trtllm/config_import.hpp"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "catalog/catalog.hpp"
#include "catalog/conventions.hpp"
#include "catalog/yaml_text.hpp"
#include "trtllm/groovy_values.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_imported_runners = R"(runners:
  - {{match: "{unittest}*", stages: "{cpu}-*", kind: pytest, dir: {unittest_dir}, command: [python3, -m, pytest, -m, cpu_only]}}
  - {{match: "{unittest}*", stages: "*{sanity_check}*", kind: pytest, dir: {unittest_dir}}}
  - {{match: "{unittest}*", kind: pytest, dir: {unittest_dir}, command: [python3, -m, pytest, -m, not cpu_only]}}
  - {{match: "*", kind: pytest, dir: {integration_dir}, command: [python3, -m, pytest, "--test-list={{list}}"]}}
)";

// Returns the first list of strings that the pipeline's function `getMultiGpuFileChanged` assigns.
std::vector<std::string> parse_multi_gpu_paths(const Source& source) {
  const auto tokens = groovy_tokens(source.text);
  GroovyContext context;
  bool in_function = false;
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i - 1].is("def") && tokens[i + 1].is("(")) {
      in_function = tokens[i].is("getMultiGpuFileChanged");
    }
    if (in_function && tokens[i - 1].is("=") && tokens[i].is("[")) {
      size_t position = i;
      std::vector<std::string> paths;
      for (const GroovyValue list = read_groovy_value(tokens, position, context);
           const GroovyValue& item : list.items) {
        if (item.is(GroovyValue::Kind::text)) {
          paths.push_back(item.text);
        }
      }
      if (!paths.empty()) {
        return paths;
      }
    }
  }
  return {};
}

}  // namespace

std::string format_imported_config(const ImportedConfig& config) {
  std::string text = "version: 1\ntest_lists:\n";
  for (const std::string& path : config.test_lists) {
    text += fmt::format("  - {}\n", yaml_scalar(path));
  }
  if (config.waives) {
    text += fmt::format("waives: {}\n", yaml_scalar(*config.waives));
  }
  if (config.durations) {
    text += fmt::format("durations: {}\n", yaml_scalar(*config.durations));
  }
  text += fmt::format(k_imported_runners, fmt::arg("unittest", k_unittest_prefix), fmt::arg("cpu", k_no_gpu),
                      fmt::arg("sanity_check", k_sanity_check_keyword),
                      fmt::arg("unittest_dir", yaml_scalar(config.unittest_dir)),
                      fmt::arg("integration_dir", yaml_scalar(config.integration_dir)));
  if (!config.multi_gpu_patterns.empty()) {
    text += "changes:\n  multi_gpu:\n";
  }
  for (const std::string& pattern : config.multi_gpu_patterns) {
    text += fmt::format("    - {}\n", yaml_scalar(pattern));
  }
  return text;
}

std::vector<std::string> importable_list_names(Source source, const std::set<std::string>& taken,
                                               Diagnostics& diagnostics) {
  CatalogSources sources;
  sources.lists.push_back(std::move(source));
  const Config defaults;
  const Catalog catalog = build_catalog(defaults, sources, diagnostics);
  for (const auto& [name, list] : catalog.lists) {
    if (taken.contains(name)) {
      diagnostics.error(list.where, fmt::format("another file also holds a list '{}'", name));
    }
  }
  return catalog.list_names();
}

std::vector<std::string> import_multi_gpu_patterns(const Source& source, Diagnostics& diagnostics) {
  std::vector<std::string> patterns;
  // The pipeline looks for each of these anywhere in a changed path.
  for (const std::string& path : parse_multi_gpu_paths(source)) {
    patterns.push_back("*" + path + "*");
  }
  diagnostics.warning(
      {source.name},
      fmt::format("not imported: the rules that add or drop stages by changed path{}; write them under "
                  "'changes' in proctor.yml",
                  patterns.empty() ? "" : ", other than the multi-GPU list"));
  return patterns;
}

}  // namespace proctor
