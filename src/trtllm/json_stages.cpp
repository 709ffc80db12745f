#include "trtllm/json_stages.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

JenkinsStage read_json_stage(const YamlValue& item) {
  JenkinsStage stage{.where = item.where()};
  bool sbatch = false;
  bool arm = false;
  item.require("name");
  item.require("testDB");
  for (const YamlValue& field : item.fields()) {
    const std::string& key = field.key();
    if (key == "name" || key == "platform" || key == "testDB") {
      assign(key == "name" ? stage.name : key == "testDB" ? stage.list : stage.platform, field.text());
    } else if (field.is(YamlNode::Kind::null)) {
      continue;
    } else if (key == "splits" || key == "gpuCount" || key == "nodeCount") {
      assign(key == "splits"     ? stage.shards
             : key == "gpuCount" ? stage.gpus
                                 : stage.nodes,
             field.integer(key == "gpuCount" ? 0 : 1, k_most_pipeline_count));
    } else if (key == "runWithSbatch") {
      assign(sbatch, field.boolean());
    } else if (key == "arch") {
      arm = equal_ignoring_case(field.node().text, "SBSA");
      if (!arm && !equal_ignoring_case(field.node().text, "x86")) {
        field.error(fmt::format("'arch' is x86 or SBSA, not '{}'", field.node().text));
      }
    } else if (key != "slurm" && field.node().text != "false") {
      stage.extras.push_back("'" + key + "'");
    }
  }
  stage.arch = arm ? k_arm_cpu : k_x86_cpu;
  stage.batch = sbatch || stage.nodes > 1;
  return stage;
}

}  // namespace

std::vector<JenkinsStage> parse_json_stages(const Source& source, Diagnostics& diagnostics) {
  std::vector<JenkinsStage> stages;
  // JSON may be indented with tabs, which the YAML parser rejects.
  const Source spaced{source.name, replace_all(source.text, "\t", " ")};
  const auto document = parse_yaml(spaced, diagnostics);
  Diagnostics mistakes;
  const auto configs = document ? YamlValue(*document, source, mistakes).require("configs") : std::nullopt;
  const auto items = configs ? configs->items() : std::vector<YamlValue>{};
  diagnostics.append(std::exchange(mistakes, {}));
  for (const YamlValue& item : items) {
    const JenkinsStage stage = read_json_stage(item);
    if (!mistakes.has_errors()) {
      add_all_shards(stage, stages, diagnostics);
    }
    for (const Diagnostics found = std::exchange(mistakes, {}); const Diagnostic& mistake : found.all()) {
      diagnostics.warning(mistake.where, "not imported: " + mistake.message);
    }
  }
  return stages;
}

}  // namespace proctor
