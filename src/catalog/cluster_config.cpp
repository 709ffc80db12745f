#include "catalog/cluster_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

const std::vector<std::string> k_sbatch_keys{
    "partition",     "account", "qos",  "constraint", "reservation", "time",    "mem",
    "cpus_per_task", "gres",    "nice", "exclusive",  "nodelist",    "exclude", "licenses"};
const std::vector<std::string> k_job_keys{"options", "srun_options", "preflight", "wrapper"};
const std::vector<std::string> k_cluster_keys{"high_priority", "journals", "proctor",   "retries",
                                              "share_work",    "poll_s",   "patience_s"};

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
  const bool none = field.is(YamlNode::Kind::sequence) && field.node().items.empty();
  auto& words = key == "options"        ? job.options
                : key == "srun_options" ? job.srun_options
                : key == "preflight"    ? job.preflight
                                        : job.wrapper;
  // Options are no command, and a constraint such as a|b is Slurm's own syntax.
  words = none ? std::vector<std::string>{} : key.ends_with("options") ? field.words() : field.command();
  // Slurm would take a word that is not an option for the script to run.
  if (key.ends_with("options") &&
      !std::ranges::all_of(words, [](const std::string& word) { return word.starts_with('-'); })) {
    field.error(fmt::format("each of '{}' is one word, such as --switches=1", key));
  }
  return true;
}

}  // namespace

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
  }
  return inherited;
}

ClusterConfig read_cluster_config(const YamlValue& value) {
  ClusterConfig cluster;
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
    } else if (key == "retries") {
      assign(cluster.retries, field.integer(0, 100));
    } else if (key == "share_work") {
      assign(cluster.share_work, field.boolean());
    } else if (key == "poll_s" || key == "patience_s") {
      assign(key == "poll_s" ? cluster.poll : cluster.patience, field.seconds());
    } else if (!read_job_key(field, cluster.job)) {
      report_unknown(field, {&k_sbatch_keys, &k_job_keys, &k_cluster_keys});
    }
  }
  return cluster;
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
