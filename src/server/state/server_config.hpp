#pragma once

// The operator's file. Nothing in a pull request can change what it says.

#include <optional>
#include <string>
#include <vector>

#include "catalog/config.hpp"
#include "executor/executors.hpp"

namespace proctor {

inline constexpr const char* k_token_variable = "PROCTOR_FORGE_TOKEN";
inline constexpr const char* k_forge_secret_variable = "PROCTOR_FORGE_SECRET";
inline constexpr const char* k_password_variable = "PROCTOR_PAGES_PASSWORD";

enum class ForgeKind { github, gitea };

struct ForgeConfig {
  ForgeKind kind = ForgeKind::github;
  std::string api_url = "https://api.github.com";
  std::string login;  // of the token's account; by default the forge is asked
  Seconds poll{300};
  Seconds write_gap{};
};

struct AllowLists {
  std::vector<std::string> run;
  std::vector<std::string> skip;
  std::vector<std::string> high_priority;
};

struct PullChecks {
  std::string title_pattern;  // a regular expression
  std::string title_example;
  std::vector<std::string> sections;
  bool waiver_note = false;

  bool gate() const { return !title_pattern.empty() || !sections.empty(); }
};

struct Repository {
  std::string name;
  std::string clone_url;
  AllowLists allow;
  bool post_merge = true;
  bool unconfined_forks = false;
  bool forks_need_commit = false;
  PullChecks checks;
};

struct RunLimits {
  int runs = 1;             // at once
  std::optional<int> jobs;  // as `run -j`
  std::optional<Seconds> gpu_time;
  Seconds debug_time{4 * 3600};
};

struct TestConfinement {
  std::vector<std::string> users;  // one for each run at once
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
  std::string webhook;
  ForgeConfig forge;
  RunLimits limits;
  TestConfinement tests;
  ClusterConfig cluster;
  std::vector<std::string> stage_slurm_keys;  // those that a project may set
  Launcher launcher;
  KeepPolicy keep;
  std::vector<Repository> repositories;

  // Forges ignore case in names.
  const Repository* find(std::string_view repository) const;
  // Closed to every other user, and so to tests.
  std::string private_folder() const { return state + "/private"; }
  std::string store_folder(const std::string& repository) const;
  std::string run_folder(long long run) const;
  // Empty without a public_url.
  std::string run_url(long long run) const;
};

bool is_listed(const std::vector<std::string>& logins, std::string_view login);

// Relative paths start from `folder`.
ServerConfig parse_server_config(const Source& source, const std::string& folder, Diagnostics& diagnostics);

}  // namespace proctor
