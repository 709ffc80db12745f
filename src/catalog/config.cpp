#include "catalog/config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/stage.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

std::vector<ConfiguredPath> read_paths(const YamlValue& value) {
  std::vector<ConfiguredPath> paths;
  for (const YamlValue& item : value.one_or_more()) {
    if (auto path = item.text()) {
      paths.push_back({std::move(*path), item.where()});
    }
  }
  return paths;
}

void read_split(const YamlValue& value, Runner& runner) {
  const auto name = value.text();
  if (!name || name == "none") {
    return;
  }
  if (name != "file" && name != "case") {
    value.error(
        fmt::format("unknown value '{}' of 'split'{}", *name, suggestion(*name, {"none", "file", "case"})));
  } else if (!runner.kind.has_node_ids && runner.kind.name != k_ctest_kind) {
    value.error("only a runner of kind pytest or ctest can split its entries; remove 'split'");
  } else {
    runner.split = name == "file" ? Split::by_file : Split::by_case;
  }
}

GpuIds read_gpu_ids(const YamlValue& value) {
  const auto name = value.text();
  if (name && name != "uuid" && name != "index") {
    value.error(fmt::format("unknown value '{}' of 'gpu_ids'; write 'uuid' or 'index'", *name));
  }
  return name == "index" ? GpuIds::index : GpuIds::uuid;
}

void read_isolate(const YamlValue& value, Runner& runner) {
  const auto name = value.text();
  if (name == "entry") {
    runner.isolate = Isolate::entry;
  } else if (name && name != "none") {
    value.error(
        fmt::format("unknown value '{}' of 'isolate'{}", *name, suggestion(*name, {"none", "entry"})));
  }
}

Runner read_runner(const YamlValue& value, std::span<const RunnerKind> kinds) {
  Runner runner{.where = value.where()};
  if (!value.has_only({"match", "kind", "dir", "command", "stages", "split", "isolate", "env"})) {
    return runner;
  }
  if (const auto match = value.require("match")) {
    runner.match = match->texts();
  }
  if (const auto stages = value.find("stages")) {
    runner.stages = stages->texts();
  }
  const auto kind = value.require("kind");
  if (const auto name = kind ? kind->text() : std::nullopt) {
    const auto found = std::ranges::find(kinds, *name, &RunnerKind::name);
    if (found == kinds.end()) {
      std::vector<std::string> names;
      std::ranges::transform(kinds, std::back_inserter(names), &RunnerKind::name);
      kind->error(fmt::format("unknown runner kind '{}'{}", *name, suggestion(*name, names)));
    } else {
      runner.kind = *found;
    }
  }
  if (const auto dir = value.find("dir")) {
    assign(runner.dir, dir->text());
  }
  if (const auto command = value.find("command")) {
    runner.command = command->command();
  } else {
    runner.command = runner.kind.default_command;
  }
  if (const auto split = value.find("split")) {
    read_split(*split, runner);
  }
  if (const auto isolate = value.find("isolate")) {
    read_isolate(*isolate, runner);
  }
  if (const auto env = value.find("env")) {
    runner.env = read_variables(*env);
  }
  return runner;
}

void read_gpu_type(const YamlValue& value, GpuTypes& types) {
  if (value.key() == k_all_gpus) {
    value.error("'gpu: all' means every GPU of the machine; give this type another name");
    return;
  }
  const GpuType* built_in = types.named(value.key());
  GpuType type = built_in != nullptr ? *built_in : plain_gpu_type(value.key());
  value.has_only({"device", "compute_capability", "gres", "names"});
  if (const auto device = value.find("device")) {
    type.devices = device->texts();
  }
  if (const auto capability = value.find("compute_capability")) {
    type.capability = read_compute_capability(*capability);
  }
  if (const auto gres = value.find("gres")) {
    assign(type.gres, gres->text());
  }
  if (const auto names = value.find("names")) {
    type.names = names->texts();
  }
  types.add(std::move(type));
}

std::vector<std::string> required_texts(const YamlValue& value, std::string_view key) {
  const auto found = value.require(key);
  return found ? found->texts() : std::vector<std::string>{};
}

ChangeRules::Only read_only_rule(const YamlValue& value) {
  ChangeRules::Only rule{.paths = required_texts(value, "paths"), .where = value.where()};
  const auto keep = value.find("keep");
  const auto drop = value.find("drop");
  if (keep) {
    rule.keep = keep->texts();
  }
  if (drop) {
    rule.drop = drop->texts();
  }
  if (!keep && !drop) {
    value.error("an 'only' rule needs 'keep' or 'drop' with stage patterns");
  }
  return rule;
}

ChangeRules read_changes(const YamlValue& value) {
  ChangeRules rules;
  value.has_only({"multi_gpu", "add", "only"});
  if (const auto multi_gpu = value.find("multi_gpu")) {
    rules.multi_gpu = multi_gpu->texts();
  }
  if (const auto add = value.find("add")) {
    for (const YamlValue& item : add->items()) {
      if (item.has_only({"paths", "stages"})) {
        rules.add.push_back({required_texts(item, "paths"), required_texts(item, "stages"), item.where()});
      }
    }
  }
  if (const auto only = value.find("only")) {
    for (const YamlValue& item : only->items()) {
      if (item.has_only({"paths", "keep", "drop"})) {
        rules.only.push_back(read_only_rule(item));
      }
    }
  }
  return rules;
}

HangPolicy read_hang(const YamlValue& value) {
  HangPolicy hang;
  value.has_only({"silence_s", "diagnostic", "diagnostic_timeout_s"});
  if (const auto silence = value.find("silence_s")) {
    hang.silence = silence->seconds();
  }
  if (const auto diagnostic = value.find("diagnostic")) {
    hang.diagnostic = diagnostic->command();
  }
  if (const auto timeout = value.find("diagnostic_timeout_s")) {
    assign(hang.diagnostic_timeout, timeout->seconds());
  }
  return hang;
}

void read_regression(const YamlValue& value, Floor& floor) {
  const auto percent = value.find("regression_percent");
  floor.regression_percent = percent ? percent->number() : std::nullopt;
  if (floor.regression_percent.value_or(1) <= 0) {
    percent->error("'regression_percent' must be above 0; write 5 to allow a metric to get 5% worse");
  }
  const auto better = value.find("better");
  if (const auto word = better ? better->text() : std::nullopt) {
    floor.better = *word == "lower" ? Better::lower : Better::higher;
    if (*word != "lower" && *word != "higher") {
      better->error(fmt::format("'better' must be higher or lower, not '{}'", *word));
    } else if (!percent) {
      better->error("'better' has no effect without 'regression_percent'; add that, or remove 'better'");
    }
  }
}

Floor read_floor(const YamlValue& value) {
  Floor floor{.where = value.where()};
  if (!value.has_only({"test", "metric", "gpu", "min", "max", "regression_percent", "better"})) {
    return floor;
  }
  for (const auto& [key, target] :
       {std::pair{"test", &floor.test}, {"metric", &floor.metric}, {"gpu", &floor.gpu}}) {
    if (const auto text = value.require(key)) {
      assign(*target, text->text());
    }
  }
  const auto least = value.find("min");
  const auto most = value.find("max");
  floor.least = least ? least->number() : std::nullopt;
  floor.most = most ? most->number() : std::nullopt;
  if (!least && !most && !value.find("regression_percent")) {
    value.error("this floor has no limit; give it 'min', 'max' or 'regression_percent'");
  } else if (floor.least && floor.most && *floor.least > *floor.most) {
    most->error(fmt::format("'max' is {}, which is below the 'min' of {}, so no value could pass",
                            *floor.most, *floor.least));
  }
  read_regression(value, floor);
  return floor;
}

std::vector<IgnoredRule> read_check(const YamlValue& value) {
  std::vector<IgnoredRule> rules;
  const auto ignore = value.has_only({"ignore"}) ? value.find("ignore") : std::nullopt;
  for (const YamlValue& item : ignore ? ignore->one_or_more() : std::vector<YamlValue>{}) {
    IgnoredRule rule{.where = item.where()};
    if (item.is(YamlNode::Kind::mapping) && item.has_only({"rule", "files"})) {
      const auto name = item.require("rule");
      assign(rule.rule, name ? name->text() : std::nullopt);
      rule.files = required_texts(item, "files");
    } else {
      assign(rule.rule, item.text());
    }
    if (!rule.rule.empty()) {
      rules.push_back(std::move(rule));
    }
  }
  return rules;
}

WebhookPolicy read_webhook(const YamlValue& value) {
  WebhookPolicy webhook;
  value.has_only({"attempts", "timeout_s", "backoff_s"});
  if (const auto attempts = value.find("attempts")) {
    assign(webhook.attempts, attempts->integer(1, 20));
  }
  if (const auto timeout = value.find("timeout_s")) {
    assign(webhook.timeout, timeout->seconds());
  }
  if (const auto backoff = value.find("backoff_s")) {
    assign(webhook.backoff, backoff->seconds());
  }
  return webhook;
}

GatePolicy read_gate(const YamlValue& value) {
  GatePolicy gate;
  value.has_only({"repeat_changed"});
  if (const auto repeat = value.find("repeat_changed")) {
    assign(gate.repeat_changed, repeat->integer(1, 100));
  }
  return gate;
}

void read_key(const YamlValue& value, std::span<const RunnerKind> kinds, Config& config) {
  const std::string& key = value.key();
  if (key == "project") {
    assign(config.project.name, value.text());
  } else if (key == "test_lists" || key == "stages") {
    (key == "stages" ? config.project.stages : config.project.test_lists) = read_paths(value);
  } else if (key == "waives" || key == "durations") {
    if (auto path = value.text()) {
      // The target of the assignment is a named reference. If it were a conditional expression, GCC 12 would
      // build the braced value for only one of its branches.
      ConfiguredPath& target = key == "waives" ? config.project.waives : config.project.durations;
      target = {std::move(*path), value.where()};
    }
  } else if (key == "runners") {
    for (const YamlValue& item : value.items()) {
      config.project.runners.push_back(read_runner(item, kinds));
    }
  } else if (key == "retry") {
    config.project.retry = read_retry(value, {});
  } else if (key == "gpu_types") {
    for (const YamlValue& type : value.fields()) {
      read_gpu_type(type, config.project.gpu_types);
    }
  } else if (key == "changes") {
    config.policy.changes = read_changes(value);
  } else if (key == "hang") {
    config.project.hang = read_hang(value);
  } else if (key == "gpu_ids") {
    config.project.gpu_ids = read_gpu_ids(value);
  } else if (key == "gpu_release_s") {
    assign(config.policy.gpu_release, value.seconds());
  } else if (key == "share_gpus_with") {
    std::ranges::move(value.texts(), std::back_inserter(config.policy.share_gpus_with));
  } else if (key == "secrets") {
    config.policy.secrets = value.texts();
  } else if (key == "floors") {
    std::ranges::transform(value.items(), std::back_inserter(config.project.floors), read_floor);
  } else if (key == "resources") {
    config.project.resources = read_resources(value);
  } else if (key == "check") {
    config.project.ignored_rules = read_check(value);
  } else if (key == "inputs") {
    config.project.inputs = read_input_rules(value);
  } else if (key == "reuse_days") {
    assign(config.project.reuse_days, value.integer(0, 3650));
  } else if (key == "gate") {
    config.policy.gate = read_gate(value);
  } else if (key == "webhook") {
    config.operator_settings.webhook = read_webhook(value);
  } else if (key == "webhooks") {
    config.operator_settings.webhooks = read_webhooks(value);
  } else if (key == "launcher") {
    config.operator_settings.launcher = read_launcher(value);
  } else if (key == "keep") {
    config.operator_settings.keep = read_keep(value);
  }
}

}  // namespace

void read_cluster_sections(const YamlValue& root, OperatorSettings& settings) {
  if (const auto slurm = root.find("slurm")) {
    settings.cluster = read_cluster_config(*slurm);
  }
  if (const auto kubernetes = root.find("kubernetes")) {
    settings.kubernetes = read_kubernetes(*kubernetes);
  }
  if (const auto clusters = root.find("clusters")) {
    settings.clusters = read_clusters(*clusters, settings.cluster, settings.kubernetes);
  }
  if (const auto agents = root.find("agents")) {
    settings.agents = read_agents(*agents);
  }
}

KeepPolicy read_keep(const YamlValue& value) {
  constexpr int k_most = 1'000'000'000;
  KeepPolicy keep;
  value.has_only({"runs", "logs"});
  if (const auto runs = value.find("runs")) {
    assign(keep.runs, runs->integer(1, k_most));
  }
  if (const auto logs = value.find("logs")) {
    assign(keep.logs, logs->integer(1, k_most));
  }
  return keep;
}

std::map<std::string, std::string> read_variables(const YamlValue& value) {
  auto variables = value.pairs();
  for (const YamlValue& field :
       value.is(YamlNode::Kind::mapping) ? value.fields() : std::vector<YamlValue>{}) {
    if (field.key() == "CUDA_VISIBLE_DEVICES") {
      field.error("Proctor sets CUDA_VISIBLE_DEVICES for each test; ask for GPUs with 'gpu' and 'gpus'");
    } else if (field.key().empty() || contains(field.key(), "=")) {
      field.error(fmt::format("'{}' is not a variable's name; write NAME: value", field.key()));
    }
  }
  return variables;
}

RetryPolicy read_retry(const YamlValue& value, RetryPolicy inherited) {
  value.has_only({"times", "within_s"});
  if (const auto times = value.find("times")) {
    assign(inherited.times, times->integer(0, 100));
  }
  if (const auto within = value.find("within_s")) {
    assign(inherited.within, within->node().text == "0" ? Seconds(0) : within->seconds());
  }
  return inherited;
}

std::optional<ComputeCapability> read_compute_capability(const YamlValue& value) {
  const auto capability = parse_compute_capability(value.node().text);
  if (!capability) {
    value.error(fmt::format(R"('{}' is not a compute capability; write it like "9.0")", value.node().text));
  }
  return capability;
}

Config parse_config(const Source& source, std::span<const RunnerKind> kinds, Diagnostics& diagnostics) {
  Config config;
  const auto document = parse_yaml(source, diagnostics);
  if (!document) {
    return config;
  }
  const YamlValue root(*document, source, diagnostics);
  if (root.has_only({"version",       "project",         "test_lists", "waives",   "stages",  "durations",
                     "runners",       "retry",           "gpu_types",  "changes",  "hang",    "gpu_ids",
                     "gpu_release_s", "share_gpus_with", "secrets",    "floors",   "webhook", "webhooks",
                     "keep",          "slurm",           "launcher",   "check",    "inputs",  "reuse_days",
                     "gate",          "resources",       "kubernetes", "clusters", "agents"})) {
    root.check_version();
    for (const YamlValue& value : root.fields()) {
      read_key(value, kinds, config);
    }
    read_cluster_sections(root, config.operator_settings);
  }
  return config;
}

}  // namespace proctor
