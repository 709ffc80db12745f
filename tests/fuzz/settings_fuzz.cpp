// proctor.yml, stage files and names, inventories and durations.
// The input's sections are proctor.yml, a stage file, an inventory and a durations file.
// Links: agent_frameworks

#include <algorithm>
#include <set>

#include "agent/frameworks/frameworks.hpp"
#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "catalog/inventory.hpp"
#include "catalog/yaml_text.hpp"
#include "catalog/yaml_tree.hpp"
#include "fuzz/harness.hpp"

namespace proctor::fuzz {
namespace {

// The operating system takes these as C strings, so they must not hold a NUL.
bool can_be_arguments(const std::vector<std::string>& words) {
  return std::ranges::none_of(words, [](const std::string& word) { return contains(word, {"\0", 1}); });
}

void check_scalar(const std::string& text) {
  Diagnostics diagnostics;
  const std::string scalar = yaml_scalar(text);
  const auto document = parse_yaml({"scalar", "a: " + scalar + "\nb: [" + scalar + "]\n"}, diagnostics);
  PROPERTY(document && diagnostics.all().empty());
  PROPERTY(document->root->fields.at(0).value->text == text);
  PROPERTY(document->root->fields.at(1).value->items.at(0)->text == text);
}

Config checked_config(const Source& source) {
  Diagnostics diagnostics;
  Config config = parse_config(source, runner_kinds(), diagnostics);
  check_places(diagnostics, source);
  if (diagnostics.has_errors()) {
    return {};
  }
  for (const Runner& runner : config.project.runners) {
    PROPERTY(lies_in(runner.where, source) && !runner.dir.empty() && can_be_arguments(runner.command));
    PROPERTY(!runner.kind.has_node_ids || !runner.command.empty());
  }
  for (const std::string& name : config.project.gpu_types.names()) {
    PROPERTY(config.project.gpu_types.resolve(name)->name == name);
  }
  PROPERTY(config.project.retry.times >= 0 && config.operator_settings.webhook.attempts >= 1 &&
           config.operator_settings.keep.runs >= 1);
  PROPERTY(config.operator_settings.cluster.poll > Seconds(0) && config.policy.gpu_release > Seconds(0));
  PROPERTY(config.operator_settings.launcher.nodes == 1 ||
           !config.operator_settings.launcher.command.empty());
  return config;
}

void check_stage(const StageDefinition& stage) {
  PROPERTY(stage.gpus >= 0 && stage.nodes >= 1 && stage.shard_count() >= 1 && stage.task_count() >= 1);
  PROPERTY(stage.gpu != k_no_gpu || stage.gpus == 0);
  PROPERTY(stage.timeout > Seconds(0) && can_be_arguments(stage.step));
}

void check_stages(const Source& source, Config config) {
  config.project.floors.clear();  // their errors would be reported against proctor.yml
  Diagnostics diagnostics;
  const Catalog catalog =
      build_catalog(std::move(config), {.lists = {{"plain.txt", "true\n"}}, .stages = {source}}, diagnostics);
  check_places(diagnostics, source);
  if (diagnostics.has_errors()) {
    return;
  }
  for (const StageDefinition& stage : catalog.definitions) {
    check_stage(stage);
    PROPERTY(lies_in(stage.where, source) && stage.is_step() == stage.list.empty());
    // The name is used for a folder of logs.
    PROPERTY(!contains(stage.name, "/") && !stage.name.starts_with('.'));
    for (const auto& [name, value] : stage.env) {
      PROPERTY(!name.empty() && !contains(name, "=") && can_be_arguments({name, value}));
    }
  }
  std::set<std::string_view> names;
  for (const Stage& stage : catalog.stages) {
    PROPERTY(names.insert(stage.name).second);
  }
  PROPERTY(names.size() <= k_max_stages && catalog.needs.size() == catalog.definitions.size());
}

void check_inventory(const Source& source) {
  Diagnostics diagnostics;
  const std::vector<Gpu> gpus = parse_inventory(source, diagnostics).gpus;
  check_places(diagnostics, source);
  PROPERTY(gpus.size() <= k_max_gpus);
  for (size_t i = 0; i < gpus.size(); ++i) {
    PROPERTY(gpus[i].token == std::to_string(i) && (diagnostics.has_errors() || !gpus[i].name.empty()));
    PROPERTY(!gpus[i].capability ||
             parse_compute_capability(to_string(*gpus[i].capability)) == gpus[i].capability);
  }
}

void check_durations(const Source& source) {
  Diagnostics diagnostics;
  const std::string written = parse_durations(source, diagnostics).to_json();
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    // The JSON parser does not keep line numbers, so some errors are reported for the whole file.
    PROPERTY(diagnostic.where == source.at(0) || lies_in(diagnostic.where, source));
  }
  Diagnostics again;
  PROPERTY(parse_durations(as_source(written).value(), again).to_json() == written && again.all().empty());
}

void check_settings(std::string_view bytes) {
  const auto texts = sections<4>(bytes);
  const auto settings = as_source(texts[0]);
  Config config = settings ? checked_config(*settings) : Config{};
  if (const auto stages = as_source(texts[1])) {
    check_stages(*stages, std::move(config));
  }
  if (const auto inventory = as_source(texts[2])) {
    check_inventory(*inventory);
  }
  if (const auto durations = as_source(texts[3])) {
    check_durations(*durations);
  }
  if (settings) {
    const std::string start = std::string(split(settings->text, '\n').front());
    check_scalar(start);
    check_stage(stage_from_name(start));
  }
}

const Target k_settings("settings", check_settings);

}  // namespace
}  // namespace proctor::fuzz
