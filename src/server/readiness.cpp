#include "server/readiness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "executor/common/machine_use.hpp"
#include "executor/drivers.hpp"
#include "forge/forges.hpp"
#include "server/checkout/run_settings.hpp"
#include "server/checkout/workspace.hpp"
#include "server/cluster_trial.hpp"
#include "server/state/repository_ids.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

Result<> try_slot(const ServerConfig& config, int slot, const std::string& folder) {
  const std::string user = test_user(config.tests, slot);
  return make_workspace(folder)
      .and_then([&] { return write_file_atomically(checkout_in(folder) + "/probe", ""); })
      .and_then([&] { return user.empty() ? Result<>{} : give_to_user(folder, user); })
      .and_then([&] { return sandbox_command(config.tests, slot, folder); })
      .and_then([&](const std::vector<std::string>& sandbox) {
        return capture({{"test", "-w", checkout_in(folder) + "/probe"},
                        checkout_in(folder),
                        {},
                        withheld_variables(config.tests),
                        sandbox},
                       Seconds(300));
      })
      .and_then([&](const Captured& answer) -> Result<> {
        if (answer.succeeded()) {
          return {};
        }
        return fail(ErrorKind::invalid_input,
                    fmt::format("a test cannot write to its checkout under {}{}", config.workspace,
                                trim(answer.err).empty() ? "" : fmt::format(" ({})", trim(answer.err))));
      });
}

Result<> check_git_can_merge() {
  const auto usage = capture({{"git", "merge-tree", "-h"}, "/"}, Seconds(30));
  return usage && contains(usage->out + usage->err, "--write-tree")
             ? Result<>{}
             : fail(ErrorKind::unavailable,
                    "install git 2.38 or newer, or give each repository 'test: head'");
}

// An App is no collaborator, so only an account has a role to ask for.
ForgeResult<WritesTried> try_writing_as(const std::string& login, const ServerConfig& config,
                                        const Repository& repository, Forge& forge) {
  const auto has_role = config.forge.app_id.empty() ? forge.can_write(repository.name, login) : true;
  return has_role.and_then([&](bool may) {
    return may ? forge.try_writing(repository.name)
               : tl::unexpected(ForgeError{"give its account write permission"});
  });
}

// Logs the line, and returns true if the thing works.
bool log_trial(const std::string& what, const auto& answer) {
  log_line(answer ? "ok: " + what : fmt::format("failed: {}: {}", what, answer.error().message));
  return answer.has_value();
}

bool check_cluster(const ServerConfig& config, const ClusterSpec& cluster) {
  const ClusterDriver& driver = driver_of(cluster.kind);
  const std::string name = cluster.name.empty() ? driver.info().title : cluster.name;
  if (cluster.kind == ClusterKind::local) {
    return log_trial(name + ": this machine has its GPU types", check_machine_gpus(config, cluster));
  }
  if (!log_trial(name + ": it answers, and would accept a job", driver.try_cluster(cluster))) {
    return false;
  }
  const bool gets_wrapper = cluster.kind == ClusterKind::slurm && cluster.config.ssh.empty();
  if (!config.tests.wrapper.empty() && !gets_wrapper) {
    log_line(fmt::format("note: {}: tests.wrapper is not used there, because it names this machine's paths",
                         name));
  }
  if (const auto reason = why_no_trial(cluster)) {
    log_line(fmt::format("note: {}: no test could be tried, because {}", name, *reason));
    return true;
  }
  const auto place = try_test_on(config, cluster);
  return log_trial(fmt::format("{}: a test runs there{}{}", name,
                               gets_wrapper && !config.tests.wrapper.empty() ? " through tests.wrapper" : "",
                               place ? " (" + *place + ")" : ""),
                   place);
}

// A cluster's commands must work with the variables that a run has, which are fewer than the server's.
void take_environment_of_a_run(const ServerConfig& config) {
  const Environment credentials = cluster_credentials(config);
  for (const std::string& name : withheld_variables(config.tests)) {
    if (!credentials.contains(name)) {
      ::unsetenv(name.c_str());
    }
  }
  protect_cluster_credentials(config);
}

bool check_clusters(const ServerConfig& config) {
  take_environment_of_a_run(config);
  bool ready = true;
  for (const auto& [architecture, path] : config.operator_settings.agents) {
    ready = log_trial("the agent for " + architecture + " can be read", read_file_tail(path, 1)) && ready;
  }
  for (const ClusterSpec& cluster : config.executor->clusters(config.operator_settings)) {
    ready = check_cluster(config, cluster) && ready;
  }
  return ready;
}

}  // namespace

// The wrapper may exist only on the nodes of a cluster, so it is tried here only if tests run here.
Result<> try_confinement(const ServerConfig& config) {
  Result<> tried;
  const size_t slots =
      !uses_this_machine(*config.executor, config.operator_settings) || !config.tests.is_set()
          ? 0
          : std::max<size_t>(config.tests.users.size(), 1);
  for (size_t slot = 0; tried && slot < slots; ++slot) {
    const std::string folder = config.workspace + "/probe-" + random_token();
    tried = try_slot(config, static_cast<int>(slot), folder);
    (void)remove_workspace(folder);
  }
  return tried.map_error([](const Error& error) {
    return Error{
        error.kind,
        error.message +
            ". tests.user needs a server with root's rights and a workspace that the user can reach; "
            "tests.wrapper must run the words after it, with {workspace} at the same path"};
  });
}

bool check_readiness(const ServerConfig& config, const Secrets& secrets) {
  bool ready = true;
  const auto say = [&](const std::string& what, const auto& answer) {
    ready = log_trial(what, answer) && ready;
  };
  const std::atomic<bool> never = false;
  const auto forge = make_forge(config.forge, {secrets.credential, system_clock(), never});
  pin_repositories(config, *forge);
  const auto login = forge->login();
  say((config.forge.app_id.empty() ? "the token's account" : "the App's account") +
          (login ? ", " + *login : ""),
      login);
  for (Repository repository : config.repositories) {
    const auto tried = login.and_then(
        [&](const std::string& own) { return try_writing_as(own, config, repository, *forge); });
    say(repository.name + ": the bot may set statuses" +
            (tried == WritesTried::statuses ? "" : " and write comments"),
        tried);
    if (tried == WritesTried::statuses) {
      log_line(
          fmt::format("note: {} has no pull request yet, so comments could not be tried", repository.name));
    }
    say(repository.name + ": git can fetch it",
        forge->git_access(repository.name, repository.clone_url)
            .map_error([](const ForgeError& error) {
              return Error{ErrorKind::unavailable, error.message};
            })
            .and_then([&](const GitAccess& access) {
              repository.clone_url = access.url;
              return Mirror(config, repository, access.authorization).check_access();
            }));
  }
  if (std::ranges::count(config.repositories, TestedCommit::merge, &Repository::test) > 0) {
    say("git can merge without a checkout", check_git_can_merge());
  }
  if (std::ranges::any_of(config.repositories, &LfsSettings::enabled, &Repository::lfs) &&
      !find_program({{"git-lfs"}})) {
    log_line("note: git-lfs is not installed, so a commit with LFS files cannot be tested");
  }
  if (!confines_tests(config)) {
    log_line(fmt::format("note: {}, so pull requests from forks are refused by default",
                         config.tests.is_set() ? "behind ssh, tests run with all rights of the account there"
                                               : "tests run with the server's own rights"));
  }
  if (config.tests.is_set() && uses_this_machine(*config.executor, config.operator_settings)) {
    say("tests can be confined", try_confinement(config));
  }
  return check_clusters(config) && ready;
}

}  // namespace proctor
