#include "server/state/server_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <regex>
#include <set>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "base/wildcard.hpp"
#include "catalog/yaml_value.hpp"
#include "executor/common/machine_use.hpp"
#include "forge/forges.hpp"
#include "http/client.hpp"
#include "server/state/waiver_request.hpp"

namespace proctor {
namespace {

std::string read_path(const YamlValue& value, const std::string& folder) {
  std::error_code ignored;
  const auto path =
      std::filesystem::weakly_canonical(folder / std::filesystem::path(value.text().value_or(".")), ignored);
  return (path.has_filename() ? path : path.parent_path()).string();
}

std::string read_address(const YamlValue& value) {
  const auto url = value.text();
  if (const auto valid = url ? check_http_url(*url) : Result<>{}; !valid) {
    value.error(fmt::format("'{}': {}", value.key(), valid.error().message));
  }
  return url.value_or("");
}

std::string without_final_slash(std::string url) {
  url.resize(url.find_last_not_of('/') + 1);
  return url;
}

// After a mistake, returns the first choice.
std::string read_choice(const YamlValue& value, const std::vector<std::string>& choices) {
  std::string word = value.text().value_or(choices.front());
  if (std::ranges::find(choices, word) == choices.end()) {
    value.error(fmt::format("'{}' is '{}', not '{}'", value.key(), join(choices, "' or '"), word));
    return choices.front();
  }
  return word;
}

std::optional<Seconds> read_hours(const YamlValue& value) {
  const auto hours = value.number();
  if (hours && (*hours <= 0 || *hours > 1e6)) {
    value.error(fmt::format("'{}' takes a number of hours above 0 and up to a million", value.key()));
  }
  return hours ? std::optional(Seconds(*hours * 3600)) : std::nullopt;
}

void read_listen(const YamlValue& value, ServerConfig& config) {
  const std::string text = value.text().value_or("x:0");
  const size_t colon = text.rfind(':');
  const auto port = colon == std::string::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  if (colon == 0 || !port || *port < 0 || *port > 65535) {
    value.error(fmt::format("'{}' is not an address and a port, such as 127.0.0.1:8080", text));
    return;
  }
  config.host = replace_all(replace_all(text.substr(0, colon), "[", ""), "]", "");
  config.port = static_cast<int>(*port);
}

ForgeConfig read_forge(const YamlValue& value) {
  ForgeConfig forge;
  value.has_only({"kind", "api_url", "login", "app_id", "poll_s", "write_gap_s", "writes_per_hour"});
  const auto kind = value.find("kind");
  forge.type = find_forge_type(kind ? read_choice(*kind, forge_names()) : forge_names().front());
  forge.api_url = forge.type->default_api_url;
  if (const auto url = forge.api_url.empty() ? value.require("api_url") : value.find("api_url")) {
    forge.api_url = without_final_slash(read_address(*url));
    forge.api_url += forge.api_url.ends_with(forge.type->api_path) ? "" : forge.type->api_path;
  }
  forge.write_gap = forge.type->write_gap;
  forge.writes_per_hour = forge.type->writes_per_hour;
  for (const YamlValue& field : value.fields()) {
    if (field.key() == "login") {
      assign(forge.login, field.text());
    } else if (field.key() == "app_id") {
      assign(forge.app_id, field.text());
      if (!forge.type->has_apps) {
        field.error(
            fmt::format("{} has no Apps; remove 'app_id', and set {}", forge.type->name, k_token_variable));
      }
    } else if (field.key() == "writes_per_hour") {
      forge.writes_per_hour = field.integer(1, 1'000'000);
    } else if (field.key().ends_with("_s")) {
      assign(field.key() == "poll_s" ? forge.poll : forge.write_gap, field.seconds());
    }
  }
  if (!forge.app_id.empty() && !forge.login.empty() && !forge.login.ends_with("[bot]")) {
    forge.login += "[bot]";
  }
  return forge;
}

void read_limits(const YamlValue& value, ServerConfig& config) {
  value.has_only({"runs", "jobs", "gpu_hours", "debug_hours"});
  for (const YamlValue& field : value.fields()) {
    if (field.key() == "runs") {
      assign(config.limits.runs, field.integer(1, 1000));
    } else if (field.key() == "jobs") {
      config.limits.jobs = field.integer(1, 4096);
    } else if (field.key() == "gpu_hours") {
      config.limits.gpu_time = read_hours(field);
    } else if (field.key() == "debug_hours") {
      assign(config.limits.debug_time, read_hours(field));
    }
  }
}

void read_confinement(const YamlValue& value, ServerConfig& config) {
  value.has_only({"user", "wrapper", "env"});
  for (const YamlValue& field : value.fields()) {
    if (field.key() == "wrapper") {
      config.tests.wrapper = field.command();
    } else {
      (field.key() == "user" ? config.tests.users : config.tests.env) = field.texts();
    }
    const auto& users = config.tests.users;
    if (field.key() == "user" && std::set(users.begin(), users.end()).size() < users.size()) {
      field.error("a user is listed twice; each run needs its own");
    }
    if (field.key() == "user" && config.executor->info().remote) {
      field.error(fmt::format("a {} job cannot change its user; set tests.wrapper to a container instead",
                              config.executor->info().name == "slurm" ? "Slurm" : "cluster's"));
    }
  }
}

void refuse_own_slurm_keys(const YamlValue& value) {
  for (const auto& [key, fix] : {std::pair{"wrapper", "set tests.wrapper"}, {"journals", "set workspace"}}) {
    if (const auto field = value.find(key)) {
      field->error(fmt::format("the server has no slurm.{}; {} instead", key, fix));
    }
  }
}

void read_server_clusters(const YamlValue& root, const std::string& folder, ServerConfig& config) {
  read_cluster_sections(root, config.operator_settings);
  if (const auto slurm = root.find("slurm")) {
    refuse_own_slurm_keys(*slurm);
  }
  const auto clusters = root.find("clusters");
  for (const YamlValue& cluster :
       clusters && clusters->is(YamlNode::Kind::sequence) ? clusters->items() : std::vector<YamlValue>{}) {
    if (const auto slurm = cluster.find("slurm")) {
      refuse_own_slurm_keys(*slurm);
    }
  }
  for (auto& [architecture, path] : config.operator_settings.agents) {
    path = (folder / std::filesystem::path(path)).string();
  }
  const ExecutorInfo& executor = config.executor->info();
  if (executor.remote && config.executor->clusters(config.operator_settings).empty()) {
    root.find("executor")
        ->error(fmt::format("'executor: {}' has no cluster; list them under 'clusters'", executor.name));
  } else if (config.inventory && !uses_this_machine(*config.executor, config.operator_settings)) {
    root.find("inventory")
        ->error(fmt::format("'inventory' is about this machine, so it contradicts 'executor: {}'",
                            executor.name));
  }
}

void read_stage_keys(const YamlValue& value, ServerConfig& config) {
  config.stage_slurm_keys = value.texts();
  for (const std::string& key : config.stage_slurm_keys) {
    if (const auto known = check_job_key(key); !known) {
      value.error(known.error().message);
    }
  }
}

void read_title_check(const YamlValue& value, PullChecks& checks) {
  const auto pattern = value.has_only({"pattern", "example"}) ? value.require("pattern") : std::nullopt;
  checks.title_pattern = pattern ? pattern->text().value_or("") : "";
  if (const auto example = value.find("example")) {
    assign(checks.title_example, example->text());
  }
  try {
    const std::regex compiled(checks.title_pattern);
  } catch (const std::regex_error& error) {
    pattern->error(fmt::format("'pattern' is not a regular expression: {}", error.what()));
  }
}

void read_repository_part(const YamlValue& part, Repository& repository) {
  const std::string& name = part.key();
  name == "allow"   ? part.has_only({"run", "skip", "high_priority"})
  : name == "forks" ? part.has_only({"unconfined", "require_commit"})
                    : part.has_only({"title", "sections", "waiver_note"});
  for (const YamlValue& field : part.fields()) {
    const std::string& key = field.key();
    if (name == "allow") {
      AllowLists& allow = repository.allow;
      auto& logins = key == "run" ? allow.run : key == "skip" ? allow.skip : allow.high_priority;
      for (const std::string& login : field.texts()) {
        logins.push_back(login.substr(login.starts_with('@') ? 1 : 0));
      }
    } else if (name == "forks") {
      assign(key == "unconfined" ? repository.unconfined_forks : repository.forks_need_commit,
             field.boolean());
    } else if (key == "title") {
      read_title_check(field, repository.checks);
    } else if (key == "sections") {
      repository.checks.sections = field.texts();
    } else if (key == "waiver_note") {
      assign(repository.checks.waiver_note, field.boolean());
    }
  }
}

void read_checkout_key(const YamlValue& field, Repository& repository) {
  const std::string& key = field.key();
  if (key == "test") {
    const std::string tested = field.text().value_or("merge");
    if (tested != "merge" && tested != "head") {
      field.error(fmt::format("'test' must be merge or head, not '{}'", tested));
    }
    repository.test = tested == "head" ? TestedCommit::head : TestedCommit::merge;
  } else if (key == "submodules" && field.is(YamlNode::Kind::sequence)) {
    repository.submodules.allowed = field.texts();
  } else if (key == "submodules") {
    assign(repository.submodules.enabled, field.boolean());
  } else if (key == "lfs" && contains(field.node().text, "://")) {
    repository.lfs.url = read_address(field);
  } else if (key == "lfs") {
    assign(repository.lfs.enabled, field.boolean());
  }
}

void read_automation_key(const YamlValue& field, Repository& repository) {
  const std::string& key = field.key();
  if (key == "post_merge" || key == "auto_run") {
    assign(key == "post_merge" ? repository.post_merge : repository.auto_run, field.boolean());
  } else if (key == "branches") {
    repository.branches = read_branch_patterns(field);
  } else if (key == "on_failure") {
    repository.on_failure = read_on_failure(field);
  } else if (key == "schedules") {
    repository.schedules = read_schedules(field);
  }
}

// The name becomes part of URLs and of paths, so it must be safe in both.
bool is_repository_name(const std::string& name) {
  const auto parts = split(name, '/');
  return parts.size() == 2 && std::ranges::all_of(parts, [](std::string_view part) {
           return part.find_first_not_of('.') != std::string_view::npos && url_encoded(part) == part;
         });
}

void read_repository(const YamlValue& value, const std::string& folder, ServerConfig& config) {
  if (!value.has_only({"name", "id", "clone_url", "allow", "post_merge", "forks", "checks", "test",
                       "submodules", "lfs", "branches", "on_failure", "auto_run", "schedules", "bug_url"})) {
    return;
  }
  Repository repository;
  if (const auto name = value.require("name"); name && name->text()) {
    repository.name = *name->text();
    if (!is_repository_name(repository.name)) {
      name->error(fmt::format("'{}' is not a repository's name; write OWNER/NAME", repository.name));
    } else if (config.find(repository.name) != nullptr) {
      name->error(fmt::format("'{}' is listed twice; keep one", repository.name));
    }
  }
  if (const auto url = value.require("clone_url"); url && url->text()) {
    repository.clone_url = contains(*url->text(), ":") ? *url->text() : read_path(*url, folder);
  }
  for (const YamlValue& field : value.fields()) {
    if (field.key() == "id") {
      repository.id = parse_integer(field.node().text).value_or(0);
      if (repository.id <= 0) {
        field.error("'id' takes the number by which the forge's API knows the repository");
      }
    } else if (field.key() == "bug_url") {
      repository.bug_url = read_address(field);
    } else if (field.key() == "allow" || field.key() == "forks" || field.key() == "checks") {
      read_repository_part(field, repository);
    } else {
      read_checkout_key(field, repository);
      read_automation_key(field, repository);
    }
  }
  config.repositories.push_back(std::move(repository));
}

void read_server_webhooks(const YamlValue& value, const std::string& folder, ServerConfig& config) {
  for (WebhookConfig& webhook : read_webhooks(value, WebhookOwner::server)) {
    std::string key = webhook.url_env;
    for (int number = 2; config.webhooks.contains(key); ++number) {
      key = fmt::format("{}#{}", webhook.url_env, number);
    }
    if (!webhook.template_path.empty()) {
      webhook.template_path = (folder / std::filesystem::path(webhook.template_path)).string();
    }
    // The status of that name is the gate, which a run's verdict alone must not set.
    if (webhook.context == WebhookConfig{}.context) {
      webhook.context += "/run";
    }
    config.webhooks.emplace(key, std::move(webhook));
  }
}

void read_server_key(const YamlValue& field, const std::string& folder, ServerConfig& config) {
  const std::string& key = field.key();
  if (key == "listen") {
    read_listen(field, config);
  } else if (key == "public_url") {
    config.public_url = without_final_slash(read_address(field));
  } else if (key == "webhook") {
    config.webhook = read_address(field);
    config.webhooks[""] = {};
  } else if (key == "webhooks") {
    read_server_webhooks(field, folder, config);
  } else if (key == "state" || key == "workspace") {
    (key == "state" ? config.state : config.workspace) = read_path(field, folder);
  } else if (key == "inventory") {
    config.inventory = read_path(field, folder);
  } else if (key == "pages") {
    config.public_pages = read_choice(field, {"private", "public"}) == "public";
  } else if (key == "forge") {
    config.forge = read_forge(field);
  } else if (key == "limits") {
    read_limits(field, config);
  } else if (key == "tests") {
    read_confinement(field, config);
  } else if (key == "stage_images") {
    config.stage_images = field.texts();
  } else if (key == "stage_slurm_keys") {
    read_stage_keys(field, config);
  } else if (key == "launcher") {
    config.operator_settings.launcher = read_launcher(field);
  } else if (key == "keep") {
    config.operator_settings.keep = read_keep(field);
  } else if (key == "repositories") {
    std::ranges::for_each(field.items(),
                          [&](const YamlValue& item) { read_repository(item, folder, config); });
  }
}

// Text that is pasted from a web page often has these, and they look like spaces in every other message.
void warn_of_no_break_spaces(const Source& source, Diagnostics& diagnostics) {
  size_t number = 0;
  for (const std::string_view line : lines(source.text)) {
    ++number;
    if (contains(line.substr(0, line.find('#')), "\u00A0")) {
      diagnostics.warning(source.at(number),
                          "this line has a no-break space (U+00A0), which YAML does not read as a space; "
                          "replace each one in the file with a plain space");
      return;
    }
  }
}

}  // namespace

const Repository* ServerConfig::find(std::string_view repository) const {
  for (const auto name : {&Repository::name, &Repository::name_in_file}) {
    const auto found = std::ranges::find_if(
        repositories, [&](const Repository& known) { return equal_ignoring_case(known.*name, repository); });
    if (found != repositories.end() && !repository.empty()) {
      return &*found;
    }
  }
  return nullptr;
}

bool Repository::watches(std::string_view branch, bool is_default) const {
  return post_merge && !branch.starts_with(k_bot_branch_prefix) &&
         (branches.empty() ? is_default : any_wildcard_matches(branches, branch));
}

bool AllowLists::has(std::string_view login) const {
  return is_listed(run, login) || is_listed(skip, login) || is_listed(high_priority, login);
}

std::string store_folder_in(const std::string& private_folder, const std::string& repository) {
  return private_folder + "/stores/" + lower(repository);
}

std::string ServerConfig::store_folder(const std::string& repository) const {
  return store_folder_in(private_folder(), repository);
}

std::string ServerConfig::run_folder(long long run) const {
  return fmt::format("{}/run-{}", workspace, run);
}

std::string ServerConfig::run_url(long long run) const {
  return public_url.empty() ? "" : fmt::format("{}/runs/{}", public_url, run);
}

bool is_listed(const std::vector<std::string>& logins, std::string_view login) {
  return std::ranges::any_of(logins,
                             [&](const std::string& known) { return equal_ignoring_case(known, login); });
}

ServerConfig parse_server_config(const Source& source, const std::string& folder, Diagnostics& diagnostics) {
  ServerConfig config;
  warn_of_no_break_spaces(source, diagnostics);
  const auto document = parse_yaml(source, diagnostics);
  if (!document) {
    return config;
  }
  const YamlValue root(*document, source, diagnostics);
  if (!root.has_only({"version",  "listen",      "public_url",   "state",      "workspace",
                      "executor", "inventory",   "pages",        "webhook",    "webhooks",
                      "forge",    "limits",      "tests",        "slurm",      "stage_slurm_keys",
                      "launcher", "keep",        "repositories", "kubernetes", "clusters",
                      "agents",   "stage_images"})) {
    return config;
  }
  root.check_version();
  root.require("state");
  root.require("forge");
  if (const auto executor = root.find("executor")) {
    config.executor = find_executor(read_choice(*executor, executor_names()));
  }
  config.limits.runs = config.executor->info().remote ? 8 : 2;
  std::ranges::for_each(root.fields(),
                        [&](const YamlValue& field) { read_server_key(field, folder, config); });
  read_server_clusters(root, folder, config);
  // Two runs of the same user at once could rewrite each other's checkouts.
  if (const auto users = static_cast<int>(config.tests.users.size()); users > 0) {
    const auto limits = root.find("limits");
    if (const auto runs = limits ? limits->find("runs") : std::nullopt; !runs) {
      config.limits.runs = users;
    } else if (config.limits.runs > users) {
      runs->error(fmt::format("{} runs at once need as many users in tests.user, which lists {}",
                              config.limits.runs, users));
    }
  }
  if (const auto listed = root.require("repositories"); listed && config.repositories.empty()) {
    listed->error("'repositories' is empty; list one, with its name and clone_url");
  }
  config.workspace = config.workspace.empty() ? config.state + "/work" : config.workspace;
  return config;
}

}  // namespace proctor
