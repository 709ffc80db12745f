#include "catalog/stage_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/architecture.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

using Kind = YamlNode::Kind;

constexpr int k_most_devices = 100'000;

void read_phase(const YamlValue& value, StageDefinition& stage) {
  const auto phase = value.text();
  if (phase == "pre_merge" || phase == "post_merge") {
    stage.phase = phase == "pre_merge" ? Phase::pre_merge : Phase::post_merge;
  } else if (phase) {
    value.error(fmt::format("unknown phase '{}'{}", *phase, suggestion(*phase, {"pre_merge", "post_merge"})));
  }
}

void read_tasks(const YamlValue& value, StageDefinition& stage) {
  const auto name = value.text();
  if (name == "per_gpu") {
    stage.tasks = Tasks::per_gpu;
  } else if (name == "per_node") {
    stage.tasks = Tasks::per_node;
  } else if (name == "once") {
    stage.tasks = Tasks::once;
  } else if (name == "leader") {
    stage.tasks = Tasks::leader;
  } else if (name) {
    value.error(fmt::format("unknown value '{}' of 'tasks'{}", *name,
                            suggestion(*name, {"per_gpu", "per_node", "once", "leader"})));
  }
}

void read_disabled(const YamlValue& value, StageDefinition& stage) {
  const auto reason = value.text();
  const std::string word = lower(reason.value_or("no"));
  if (word != "false" && word != "no" && word != "off") {
    stage.disabled = word == "true" || word == "yes" || word == "on" ? "no reason given" : *reason;
  }
}

void read_key(const YamlValue& value, StageDefinition& stage) {
  const std::string& key = value.key();
  if (key == "list") {
    assign(stage.list, value.text());
    stage.list_where = value.where();
  } else if (key == "run") {
    stage.step = value.command();
  } else if (key == "shards") {
    stage.shards = value.integer(1, k_max_stages);
  } else if (key == "needs") {
    for (const YamlValue& item : value.one_or_more()) {
      if (auto name = item.text()) {
        stage.needs.push_back({std::move(*name), item.where()});
      }
    }
  } else if (key == "inputs") {
    stage.inputs = read_input_rules(value);
  } else if (key == "outputs") {
    stage.outputs = read_outputs(value);
  } else if (key == "nodes") {
    assign(stage.nodes, value.integer(1, k_most_devices));
  } else if (key == "backend") {
    stage.backend = lower(value.text().value_or(""));
  } else if (key == "phase") {
    read_phase(value, stage);
  } else if (key == "on_demand") {
    assign(stage.on_demand, value.boolean());
  } else if (key == "facts") {
    for (auto& [name, fact] : value.pairs()) {
      stage.facts[name] = std::move(fact);
    }
  } else if (key == "env") {
    for (auto& [name, text] : read_variables(value)) {
      stage.env[name] = std::move(text);
    }
  } else if (key == "timeout_s") {
    assign(stage.timeout, value.seconds());
  } else if (key == "silence_s") {
    stage.silence = value.seconds();
  } else if (key == "retry") {
    stage.retry = read_retry(value, stage.retry);
  } else if (key == "parallel") {
    assign(stage.parallel, value.boolean());
  } else if (key == "slurm") {
    stage.slurm = read_job_options(value, stage.slurm);
  } else if (key == "image") {
    stage.image = read_image(value);
  } else if (key == "tasks") {
    read_tasks(value, stage);
  } else if (key == "disabled") {
    read_disabled(value, stage);
  }
}

void read_hardware(const YamlValue& value, const GpuTypes& types, StageDefinition& stage) {
  const auto gpu = value.find("gpu");
  const auto gpus = value.find("gpus");
  if (gpu) {
    assign(stage.gpu, gpu->text());
    stage.gpus = stage.gpu == k_no_gpu ? 0 : std::max(stage.gpus, 1);
  }
  if (stage.takes_all_gpus()) {
    if (gpus || stage.nodes > 1) {
      value.error(fmt::format(
          R"(the stage '{}' takes all GPUs of one machine; remove 'gpus' and 'nodes', or write gpu: "*")",
          stage.name));
    }
    stage.gpus = 0;
    return;
  }
  if (gpus) {
    assign(stage.gpus, gpus->integer(0, k_most_devices));
  }
  if (stage.gpus > 0 && stage.gpu == k_no_gpu) {
    value.error(fmt::format(R"(the CPU stage '{}' asks for GPUs; add gpu: "*" or a type, or remove 'gpus')",
                            stage.name));
  } else if (stage.gpus > 0 && stage.gpu != k_any_gpu) {
    const GpuType* type = types.resolve(stage.gpu);
    stage.known_gpu_type = type != nullptr;
    stage.gpu_type = type != nullptr ? *type : plain_gpu_type(stage.gpu);
  }
}

// Without the key, the fact `cpu` counts, because the stage's tests were chosen for that architecture.
void read_architecture(const YamlValue& value, StageDefinition& stage) {
  const auto key = value.find("arch");
  if (!key) {
    stage.arch = stage.facts.contains("cpu") ? parse_architecture(stage.facts.at("cpu")).value_or("") : "";
  } else if (const auto name = key->text(); name && *name != "any") {
    stage.arch = parse_architecture(*name).value_or("");
    if (stage.arch.empty()) {
      key->error(fmt::format("unknown architecture '{}'{}", *name,
                             suggestion(*name, {k_x86_cpu, k_arm_cpu, "any"})));
    }
  }
}

void check_list_or_step(const YamlValue& value, const std::string& name) {
  const bool has_list = value.find("list").has_value();
  const bool has_step = value.find("run").has_value();
  if (has_list && has_step) {
    value.error(fmt::format("the stage '{}' has both 'list' and 'run'; keep one", name));
  } else if (!has_list && !has_step) {
    value.error(fmt::format("the stage '{}' has nothing to do; give it a 'list' or a 'run' command", name));
  } else if (has_step && value.find("shards")) {
    value.error(fmt::format("the step '{}' is one command and cannot be sharded; remove 'shards'", name));
  } else if (const auto outputs = has_list ? value.find("outputs") : std::nullopt) {
    outputs->error(
        fmt::format("the stage '{}' has a list, and only a step has outputs; remove 'outputs'", name));
  }
}

std::optional<StageDefinition> read_stage(const YamlValue& value, const Config& config) {
  if (!value.has_only({"name",  "list",      "run",       "shards", "needs",     "gpu",
                       "gpus",  "nodes",     "backend",   "phase",  "on_demand", "facts",
                       "env",   "timeout_s", "silence_s", "retry",  "parallel",  "slurm",
                       "tasks", "disabled",  "arch",      "inputs", "outputs",   "image"})) {
    return std::nullopt;
  }
  const auto name_value = value.require("name");
  const auto name = name_value ? name_value->text() : std::nullopt;
  if (!name) {
    return std::nullopt;
  }
  if (!is_valid_stage_name(*name)) {
    name_value->error(
        fmt::format("'{}' cannot name a stage; start with a letter or digit, and use only "
                    "letters, digits and - + _ . [ ]",
                    *name));
  }
  StageDefinition stage = stage_from_name(*name);
  stage.where = value.where();
  stage.retry = config.project.retry;
  stage.slurm = config.operator_settings.cluster.job;
  if (value.find("run")) {
    stage.tasks = Tasks::once;
  }
  stage.silence = config.project.hang.silence;
  for (const YamlValue& field : value.fields()) {
    read_key(field, stage);
  }
  read_hardware(value, config.project.gpu_types, stage);
  read_architecture(value, stage);
  check_list_or_step(value, *name);
  stage.has_launcher = stage.nodes <= config.operator_settings.launcher.nodes;
  return stage;
}

}  // namespace

std::vector<StageDefinition> parse_stages(const Source& source, const Config& config,
                                          Diagnostics& diagnostics) {
  std::vector<StageDefinition> stages;
  const auto document = parse_yaml(source, diagnostics);
  if (!document) {
    return stages;
  }
  const YamlValue root(*document, source, diagnostics);
  root.has_only({"version", "stages"});
  root.check_version();
  if (const auto items = root.find("stages")) {
    for (const YamlValue& item : items->items()) {
      if (auto stage = read_stage(item, config)) {
        stages.push_back(std::move(*stage));
      }
    }
  }
  return stages;
}

}  // namespace proctor
