#include "catalog/cluster_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/architecture.hpp"
#include "catalog/yaml_text.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

const std::vector<std::string> k_sbatch_keys{
    "partition",     "account", "qos",  "constraint", "reservation", "time",    "mem",
    "cpus_per_task", "gres",    "nice", "exclusive",  "nodelist",    "exclude", "licenses"};
const std::vector<std::string> k_job_keys{"options", "srun_options", "preflight", "wrapper"};
const std::vector<std::string> k_cluster_keys{"high_priority", "journals",   "proctor",
                                              "ssh",           "remote_dir", "container"};
const std::vector<std::string> k_kubernetes_keys{"context", "namespace",     "loader_image", "node_selectors",
                                                 "pod",     "high_priority", "pending_s",    "lease_s"};
const std::vector<std::string> k_common_keys{"image", "retries", "share_work", "poll_s", "patience_s"};

bool is_empty_list(const YamlValue& value) {
  return value.is(YamlNode::Kind::sequence) && value.node().items.empty();
}

bool among(const std::vector<std::string>& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

void report_unknown(const YamlValue& field, std::initializer_list<const std::vector<std::string>*> groups) {
  std::vector<std::string> known;
  for (const auto* group : groups) {
    known.insert(known.end(), group->begin(), group->end());
  }
  field.error(fmt::format("unknown key '{}'{}", field.key(), suggestion(field.key(), known)));
}

// An empty value cancels an inherited one.
void read_sbatch_key(const YamlValue& field, std::map<std::string, std::string>& sbatch) {
  const std::string& text = field.node().text;
  if (!field.is(YamlNode::Kind::scalar)) {
    field.error(fmt::format(R"('{}' takes one value; write "" for none)", field.key()));
  } else if (field.key() == "time" && !text.empty() && !parse_slurm_time(text)) {
    field.error(fmt::format("'{}' is not a time limit; write minutes, or \"H:M:S\"", text));
  }
  sbatch[replace_all(field.key(), "_", "-")] = text;
}

// Returns false if the key is not a job option.
bool read_job_key(const YamlValue& field, JobOptions& job) {
  const std::string& key = field.key();
  if (among(k_sbatch_keys, key)) {
    read_sbatch_key(field, job.sbatch);
    return true;
  }
  if (!among(k_job_keys, key)) {
    return false;
  }
  auto& words = key == "options"        ? job.options
                : key == "srun_options" ? job.srun_options
                : key == "preflight"    ? job.preflight
                                        : job.wrapper;
  // Options are no command, and a constraint such as a|b is Slurm's own syntax.
  words = is_empty_list(field)       ? std::vector<std::string>{}
          : key.ends_with("options") ? field.words()
                                     : field.command();
  // Slurm would take a word that is not an option for the script to run.
  if (key.ends_with("options") &&
      !std::ranges::all_of(words, [](const std::string& word) { return word.starts_with('-'); })) {
    field.error(fmt::format("each of '{}' is one word, such as --switches=1", key));
  }
  return true;
}

// Returns false if the key is not one that every kind of cluster has.
bool read_common_key(const YamlValue& field, ClusterConfig& cluster) {
  const std::string& key = field.key();
  if (key == "image") {
    cluster.image = read_image(field);
  } else if (key == "retries") {
    assign(cluster.retries, field.integer(0, 100));
  } else if (key == "share_work") {
    assign(cluster.share_work, field.boolean());
  } else if (key == "poll_s" || key == "patience_s") {
    assign(key == "poll_s" ? cluster.poll : cluster.patience, field.seconds());
  }
  return among(k_common_keys, key);
}

std::vector<std::string> read_ssh(const YamlValue& value) {
  if (is_empty_list(value)) {
    return {};
  }
  auto words = value.words();
  if (words.size() > 1 && words.front() == "ssh") {
    words.erase(words.begin());
  }
  if (!words.empty() && (words.back().empty() || words.back().starts_with('-'))) {
    value.error("'ssh' must end with the destination, as in [-p, 2222, ci@login.example]");
  }
  return words;
}

std::vector<std::string> read_container(const YamlValue& value) {
  if (is_empty_list(value)) {
    return {};
  }
  auto words = value.command();
  if (!words.empty() && !contains(join(words, " "), "{image}")) {
    value.error(R"('container' must say where the image goes, as in [apptainer, exec, "docker://{image}"])");
  }
  return words;
}

void read_slurm_keys(const YamlValue& value, ClusterConfig& cluster) {
  for (const YamlValue& field : value.fields()) {
    const std::string& key = field.key();
    if (key == "high_priority") {
      if (field.has_only({"qos", "nice", "partition"})) {
        for (const YamlValue& inner : field.fields()) {
          read_sbatch_key(inner, cluster.high_priority);
        }
      }
    } else if (key == "journals" || key == "proctor") {
      assign(key == "journals" ? cluster.journals : cluster.proctor, field.text());
    } else if (key == "ssh") {
      cluster.ssh = read_ssh(field);
    } else if (key == "remote_dir") {
      assign(cluster.remote_dir, field.text());
    } else if (key == "container") {
      cluster.container = read_container(field);
    } else if (!read_common_key(field, cluster) && !read_job_key(field, cluster.job)) {
      report_unknown(field, {&k_sbatch_keys, &k_job_keys, &k_cluster_keys, &k_common_keys});
    }
  }
}

void read_pod(const YamlValue& value, KubernetesConfig& kubernetes) {
  if (value.is(YamlNode::Kind::mapping)) {
    kubernetes.pod = yaml_as_json(value.node());
  } else if (!value.is(YamlNode::Kind::null)) {
    value.error("'pod' takes a part of a pod, such as {spec: {priorityClassName: ci}}");
  }
}

// A selector without labels allows every node, so that must not come from a forgotten line.
void read_node_selectors(const YamlValue& value, KubernetesConfig& kubernetes) {
  for (const YamlValue& type : value.fields()) {
    if (type.is(YamlNode::Kind::null)) {
      type.error(fmt::format("'{}' has no labels; give those of its nodes, or write {{}} if any node will do",
                             type.key()));
    }
    kubernetes.node_selectors[type.key()] = type.pairs();
  }
}

void read_kubernetes_keys(const YamlValue& value, ClusterSpec& cluster) {
  KubernetesConfig& kubernetes = cluster.kubernetes;
  for (const YamlValue& field : value.fields()) {
    const std::string& key = field.key();
    if (key == "context" || key == "namespace") {
      assign(key == "context" ? kubernetes.context : kubernetes.name_space, field.text());
    } else if (key == "loader_image") {
      kubernetes.loader_image = read_image(field);
    } else if (key == "node_selectors") {
      read_node_selectors(field, kubernetes);
    } else if (key == "pod") {
      read_pod(field, kubernetes);
    } else if (key == "high_priority") {
      assign(kubernetes.high_priority, field.text());
    } else if (key == "pending_s" || key == "lease_s") {
      assign(key == "pending_s" ? kubernetes.pending : kubernetes.lease, field.seconds());
    } else if (!read_common_key(field, cluster.config)) {
      report_unknown(field, {&k_kubernetes_keys, &k_common_keys});
    }
  }
}

std::optional<ClusterKind> read_cluster_kind(const YamlValue& value) {
  const auto name = value.text();
  for (const ClusterKind kind : {ClusterKind::local, ClusterKind::slurm, ClusterKind::kubernetes}) {
    if (name == to_string(kind)) {
      return kind;
    }
  }
  if (name) {
    value.error(fmt::format("unknown cluster kind '{}'; write local, slurm or kubernetes", *name));
  }
  return std::nullopt;
}

// The name becomes the name of a folder.
std::string read_cluster_name(const YamlValue& value, const std::vector<ClusterSpec>& earlier) {
  std::string name = value.text().value_or("x");
  const auto allowed = [](char c) { return is_alphanumeric(c) || contains("-_.", {&c, 1}); };
  if (!is_alphanumeric(name.front()) || !std::ranges::all_of(name, allowed)) {
    value.error(fmt::format(
        "'{}' cannot name a cluster; start with a letter or digit, and use only letters, digits and - _ .",
        name));
  } else if (std::ranges::count(earlier, name, &ClusterSpec::name) > 0) {
    value.error(fmt::format("two clusters are named '{}'; rename one", name));
  }
  return name;
}

void read_cluster_key(const YamlValue& field, ClusterSpec& cluster) {
  const std::string& key = field.key();
  const bool is_of_slurm = key == "slurm" || key == "ssh";
  if ((is_of_slurm && cluster.kind != ClusterKind::slurm) ||
      (key == "kubernetes" && cluster.kind != ClusterKind::kubernetes)) {
    field.error(fmt::format("a cluster of kind {} has no '{}'; remove it, or change the kind",
                            to_string(cluster.kind), key));
  } else if (key == "gpu_types") {
    cluster.gpu_types = field.texts();
    if (is_empty_list(field)) {
      field.error("'gpu_types' is empty, so no stage would go to this cluster; list its types, or CPU");
    }
  } else if (key == "spill_after_s") {
    assign(cluster.spill_after, field.node().text == "0" ? Seconds(0) : field.seconds());
  } else if (key == "ssh") {
    cluster.config.ssh = read_ssh(field);
  } else if (key == "kubernetes") {
    read_kubernetes_keys(field, cluster);
  } else if (key == "slurm") {
    read_slurm_keys(field, cluster.config);
    if (const auto journals = field.find("journals")) {
      journals->error("all clusters keep their journals in one folder; set it in the top-level 'slurm'");
    }
  }
}

}  // namespace

std::string_view to_string(ClusterKind kind) {
  return kind == ClusterKind::local ? "local" : kind == ClusterKind::slurm ? "slurm" : "kubernetes";
}

Result<> check_job_key(const std::string& key) {
  auto known = k_sbatch_keys;
  known.insert(known.end(), k_job_keys.begin(), k_job_keys.end());
  return among(known, key)
             ? Result<>{}
             : fail(ErrorKind::invalid_input, fmt::format("unknown key '{}'{}", key, suggestion(key, known)));
}

JobOptions read_job_options(const YamlValue& value, JobOptions inherited) {
  for (const YamlValue& field : value.fields()) {
    if (!read_job_key(field, inherited)) {
      field.error(check_job_key(field.key()).error().message);
    }
    inherited.own_keys.insert(field.key());
  }
  return inherited;
}

JobOptions override_job_options(JobOptions cluster, const JobOptions& stage) {
  for (const auto& [name, value] : stage.sbatch) {
    if (stage.own_keys.contains(replace_all(name, "-", "_"))) {
      cluster.sbatch[name] = value;
    }
  }
  for (const auto& [key, words] : {std::pair{"options", &JobOptions::options},
                                   {"srun_options", &JobOptions::srun_options},
                                   {"preflight", &JobOptions::preflight},
                                   {"wrapper", &JobOptions::wrapper}}) {
    if (stage.own_keys.contains(key)) {
      cluster.*words = stage.*words;
    }
  }
  return cluster;
}

ClusterConfig read_cluster_config(const YamlValue& value) {
  ClusterConfig cluster;
  read_slurm_keys(value, cluster);
  return cluster;
}

ClusterSpec default_kubernetes() {
  return {.kind = ClusterKind::kubernetes, .config = {.poll = Seconds(2)}};
}

ClusterSpec read_kubernetes(const YamlValue& value) {
  ClusterSpec cluster = default_kubernetes();
  cluster.where = value.where();
  read_kubernetes_keys(value, cluster);
  return cluster;
}

std::vector<ClusterSpec> read_clusters(const YamlValue& value, const ClusterConfig& slurm,
                                       const ClusterSpec& kubernetes) {
  std::vector<ClusterSpec> clusters;
  for (const YamlValue& item : value.items()) {
    if (!item.has_only({"name", "kind", "gpu_types", "spill_after_s", "ssh", "slurm", "kubernetes"})) {
      continue;
    }
    const auto name = item.require("name");
    const auto kind_value = item.require("kind");
    const auto kind = kind_value ? read_cluster_kind(*kind_value) : std::nullopt;
    if (!item.require("gpu_types") || !name || !kind) {
      continue;
    }
    ClusterSpec cluster{.kind = *kind};
    if (cluster.kind == ClusterKind::kubernetes) {
      cluster = kubernetes;
    } else if (cluster.kind == ClusterKind::slurm) {
      cluster.config = slurm;
    } else if (std::ranges::count(clusters, ClusterKind::local, &ClusterSpec::kind) > 0) {
      kind_value->error("this machine is listed twice; keep one cluster of kind local");
    }
    cluster.name = read_cluster_name(*name, clusters);
    cluster.where = item.where();
    for (const YamlValue& field : item.fields()) {
      read_cluster_key(field, cluster);
    }
    clusters.push_back(std::move(cluster));
  }
  return clusters;
}

std::map<std::string, std::string> read_agents(const YamlValue& value) {
  std::map<std::string, std::string> agents;
  for (const YamlValue& field : value.fields()) {
    if (const auto architecture = parse_architecture(field.key())) {
      assign(agents[*architecture], field.text());
    } else {
      field.error(
          fmt::format("unknown architecture '{}'; write {} or {}", field.key(), k_x86_cpu, k_arm_cpu));
    }
  }
  return agents;
}

// The name becomes one argument of a container command, where a leading dash would make it an option.
std::string read_image(const YamlValue& value) {
  std::string image = value.text().value_or("");
  if (image.starts_with('-') || std::ranges::any_of(image, [](unsigned char c) { return c <= ' '; })) {
    value.error(fmt::format("'{}' takes the name of an image, such as registry.example/ci:12", value.key()));
  }
  return image;
}

Launcher read_launcher(const YamlValue& value) {
  Launcher launcher;
  if (!value.has_only({"command", "nodes"})) {
    return launcher;
  }
  if (const auto command = value.require("command")) {
    launcher.command = command->command();
  }
  if (const auto nodes = value.require("nodes")) {
    assign(launcher.nodes, nodes->integer(2, 1000));
  }
  return launcher;
}

std::optional<Seconds> parse_slurm_time(std::string_view text) {
  constexpr Seconds k_longest_limit = std::chrono::days(10'000);
  const size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  auto parts = split(text.substr(has_days ? dash + 1 : 0), ':');
  std::vector<double> units =
      has_days || parts.size() == 3 ? std::vector<double>{3600, 60, 1} : std::vector<double>{60, 1};
  if (has_days) {
    parts.insert(parts.begin(), text.substr(0, dash));
    units.insert(units.begin(), 86400);
  }
  Seconds total{};
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto count = parse_integer(parts[i]);
    if (!count || !is_digit(parts[i].front()) || i >= units.size()) {
      return std::nullopt;
    }
    total += Seconds(static_cast<double>(*count) * units[i]);
  }
  return total > Seconds(0) && total <= k_longest_limit ? std::optional(total) : std::nullopt;
}

}  // namespace proctor
