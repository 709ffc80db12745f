#include "trtllm/config_import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "catalog/catalog.hpp"
#include "catalog/yaml_text.hpp"
#include "trtllm/groovy_values.hpp"

namespace proctor {
namespace {

// Returns the first list of strings that the pipeline's function `getMultiGpuFileChanged` assigns.
GroovyValue parse_multi_gpu_paths(const std::vector<GroovyToken>& tokens) {
  GroovyContext context;
  const auto function = function_tokens(tokens, "getMultiGpuFileChanged");
  for (size_t i = 1; i < function.size(); ++i) {
    if (function[i - 1].is("=") && function[i].is("[")) {
      auto position = static_cast<size_t>(&function[i] - tokens.data());
      GroovyValue list = read_groovy_value(tokens, position, context);
      if (std::ranges::find(list.items, GroovyValue::Kind::text, &GroovyValue::kind) != list.items.end()) {
        return list;
      }
    }
  }
  return {};
}

int line_of_other_rules(const std::vector<GroovyToken>& tokens) {
  for (const char* name : {"getAutoTriggerTagList", "getOnlyOneGroupChanged", "getMultiGpuFileChanged"}) {
    if (const auto function = function_tokens(tokens, name); !function.empty()) {
      return function.front().line;
    }
  }
  return 1;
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
  text += config.runners;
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
  std::set<std::string> seen;
  const auto tokens = groovy_tokens(source.text);
  for (const GroovyValue list = parse_multi_gpu_paths(tokens); const GroovyValue& path : list.items) {
    if (path.is(GroovyValue::Kind::text)) {
      // The pipeline looks for it anywhere in a changed path.
      if (std::string pattern = "*" + path.text + "*"; seen.insert(pattern).second) {
        patterns.push_back(std::move(pattern));
      }
    } else {
      diagnostics.warning({source.name, path.line},
                          "not imported: this multi-GPU path is computed; add it to 'changes.multi_gpu'");
    }
  }
  diagnostics.warning(
      {source.name, line_of_other_rules(tokens)},
      fmt::format("not imported: the rules that add or drop stages by changed path{}; write them under "
                  "'changes' in proctor.yml",
                  patterns.empty() ? "" : ", other than the multi-GPU list"));
  return patterns;
}

}  // namespace proctor
