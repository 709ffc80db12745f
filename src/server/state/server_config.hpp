#pragma once

// The operator's file. Nothing in a pull request can change what it says.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/config.hpp"
#include "catalog/webhook_config.hpp"
#include "executor/executors.hpp"
#include "forge/forge_type.hpp"
#include "server/state/branch_config.hpp"

namespace proctor {

inline constexpr const char* k_forge_secret_variable = "PROCTOR_FORGE_SECRET";
inline constexpr const char* k_password_variable = "PROCTOR_PAGES_PASSWORD";

struct AllowLists {
  std::vector<std::string> run;
  std::vector<std::string> skip;
  std::vector<std::string> high_priority;

  // Anyone on any of the lists may give commands.
  bool has(std::string_view login) const;
};

struct PullChecks {
  std::string title_pattern;  // a regular expression
  std::string title_example;
  std::vector<std::string> sections;
  bool waiver_note = false;

  bool sets_status() const { return !title_pattern.empty() || !sections.empty(); }
};

enum class TestedCommit { merge, head };

struct SubmoduleSettings {
  bool enabled = true;
  // Patterns of those that may be fetched with the server's own rights. Others are fetched anonymously.
  std::vector<std::string> allowed;
};

struct LfsSettings {
  bool enabled = true;
  std::string url;  // empty for the LFS server that belongs to the clone_url
};

struct Repository {
  std::string name;          // under which its data is stored; see repository_ids.hpp
  std::string name_in_file;  // set when `name` is looked up in the store
  std::int64_t id = 0;       // the forge's; 0 if it is not known yet
  std::string clone_url;
  std::string bug_url;  // followed by a bug's number; empty if bugs are the forge's issues
  AllowLists allow;
  bool post_merge = true;
  std::vector<std::string> branches;  // patterns; empty for the default branch alone
  OnFailure on_failure;
  bool auto_run = false;
  std::vector<Schedule> schedules;
  bool unconfined_forks = false;
  bool forks_need_commit = false;
  PullChecks checks;
  TestedCommit test = TestedCommit::merge;
  SubmoduleSettings submodules;
  LfsSettings lfs;

  const std::string& listed_name() const { return name_in_file.empty() ? name : name_in_file; }
  // True if a push to the branch gets a post-merge run.
  bool watches(std::string_view branch, bool is_default) const;
};

struct RunLimits {
  int runs = 1;             // how many may run at once
  std::optional<int> jobs;  // as `run -j`
  std::optional<Seconds> gpu_time;
  Seconds debug_time{4 * 3600};
};

struct TestConfinement {
  std::vector<std::string> users;  // one for each run that may be running at once
  std::vector<std::string> wrapper;
  std::vector<std::string> env;  // patterns of further variables that tests get

  bool is_set() const { return !users.empty() || !wrapper.empty(); }
};

struct ServerConfig {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::string public_url;  // without a final slash
  std::string state;       // absolute, like the other paths
  std::string workspace;
  std::optional<std::string> inventory;
  const ExecutorType* executor = &default_executor();
  bool public_pages = false;
  std::string webhook;  // the address of the destination whose key is empty
  // Waiting messages name their destination by these keys, which do not change when the list is reordered.
  std::map<std::string, WebhookConfig> webhooks;
  ForgeConfig forge;
  RunLimits limits;
  TestConfinement tests;
  OperatorSettings operator_settings;         // for every run
  std::vector<std::string> stage_slurm_keys;  // the `slurm` keys that a project may set
  std::vector<std::string> stage_images;      // patterns of the images that a stage may name
  std::vector<Repository> repositories;

  // Ignores case, as forges do. Returns null for a repository that is not listed.
  const Repository* find(std::string_view repository) const;
  // No other user can enter this folder, so confined tests cannot read it.
  std::string private_folder() const { return state + "/private"; }
  std::string store_folder(const std::string& repository) const;
  std::string run_folder(long long run) const;
  // Returns an empty text if there is no public_url.
  std::string run_url(long long run) const;
};

std::string store_folder_in(const std::string& private_folder, const std::string& repository);
bool is_listed(const std::vector<std::string>& logins, std::string_view login);

// Relative paths start from `folder`.
ServerConfig parse_server_config(const Source& source, const std::string& folder, Diagnostics& diagnostics);

}  // namespace proctor
