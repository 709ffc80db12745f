#include "server/enter_workspace.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "app/debug_shell.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "inputs/source_file.hpp"
#include "server/checkout/preparation.hpp"
#include "server/checkout/run_settings.hpp"
#include "server/checkout/run_workspace.hpp"
#include "server/checkout/workspace.hpp"
#include "server/state/repository_ids.hpp"
#include "server/workers/run_launcher.hpp"

namespace proctor {
namespace {

void tell_user(const std::string& line) {
  write_all(STDERR_FILENO, "proctor: " + line + "\n");
}

// Root becomes the server's user. It keeps a way back only if it must start the shell as a user of
// tests.user.
Result<> become_server_user(const ServerConfig& config) {
  const std::string store = config.private_folder() + "/bot.db";
  struct stat status {};
  if (::stat(store.c_str(), &status) != 0) {
    return fail(
        ErrorKind::not_found,
        fmt::format("cannot read '{}': {}; run this on the server's machine, as root or the server's user",
                    store, system_error_text()));
  }
  if (status.st_uid == ::geteuid()) {
    return {};
  }
  const passwd* owner = ::getpwuid(status.st_uid);
  if (owner == nullptr || ::initgroups(owner->pw_name, owner->pw_gid) != 0 || ::setgid(owner->pw_gid) != 0 ||
      ::setresuid(status.st_uid, status.st_uid, config.tests.users.empty() ? status.st_uid : 0) != 0) {
    return fail(ErrorKind::system,
                fmt::format("cannot become the owner of '{}'; run this as that user", store));
  }
  return {};
}

// The shell gets nothing from the caller's environment but the terminal's type and the choice of shell. A
// wrapper may start a container that lacks that shell.
void adopt_environment(Environment variables, const TestConfinement& tests) {
  if (const auto terminal = environment_value("TERM")) {
    variables["TERM"] = *terminal;
  }
  if (const auto shell = environment_value("SHELL"); shell && tests.wrapper.empty()) {
    variables["SHELL"] = *shell;
  }
  ::clearenv();
  for (const auto& [name, value] : variables) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
}

struct KeptRun {
  BotRun run;
  std::string folder;
};

Result<KeptRun> find_kept_run(ServerConfig& config, const std::string& id) {
  try {
    BotStore store(config.private_folder(), system_clock());
    if (const auto named = use_stored_names(config, store); !named) {
      return fail(named.error());
    }
    const auto run = store.run(parse_integer(id).value_or(0));
    if (!run || !run->request || config.find(run->thread.repository) == nullptr) {
      return fail(
          ErrorKind::not_found,
          fmt::format("--enter: this server has no run '{}'; give the number from a run's comment", id));
    }
    const std::string folder = run_workspace(store, run->id);
    if (run->state != RunState::ended || folder.empty() || run->keep_until < system_clock().wall_time()) {
      return fail(
          ErrorKind::not_found,
          fmt::format("--enter: run {} has no kept workspace; only a run with --debug has one, from its "
                      "end until limits.debug_hours have passed",
                      run->id));
    }
    return KeptRun{*run, folder};
  } catch (const DatabaseError& error) {
    return fail(ErrorKind::system,
                fmt::format("cannot use the store {}/bot.db: {}", config.private_folder(), error.what()));
  }
}

// Two processes of one user could rewrite each other's checkouts, so the shell and a run exclude each other.
Result<Descriptor> reserve_test_user(const ServerConfig& config, int slot) {
  if (config.tests.users.empty()) {
    return Descriptor();
  }
  auto lock = lock_slot(config, slot, false);
  if (lock || lock.error().kind != ErrorKind::conflict) {
    return lock;
  }
  tell_user(
      fmt::format("waiting until no run and no other shell uses the user {}", test_user(config.tests, slot)));
  return lock_slot(config, slot, true);
}

Result<ExitStatus> open_shell(const ServerConfig& config, const KeptRun& kept) {
  const BotRun& run = kept.run;
  const auto sandbox = sandbox_command(config.tests, run.slot, kept.folder);
  const auto workspace =
      sandbox.and_then([&](const auto& words) { return open_kept_workspace(kept.folder, words); });
  if (!workspace) {
    return fail(workspace.error());
  }
  Environment variables = cluster_credentials(config);
  variables.insert(workspace->environment.begin(), workspace->environment.end());
  adopt_environment(std::move(variables), config.tests);
  protect_cluster_credentials(config);
  const Repository& repository = *config.find(run.thread.repository);
  auto prepared =
      prepare_plan_only(config, repository, Mirror(config, repository), run.revision, *run.request, {});
  if (!prepared) {
    return fail(prepared.error());
  }
  if (!prepared->planning || prepared->planning->plan.empty()) {
    return fail(ErrorKind::invalid_input,
                "the run's stage can no longer be planned\n" + prepared->diagnostics.text());
  }
  const auto reserved = reserve_test_user(config, run.slot);
  if (!reserved) {
    return fail(reserved.error());
  }
  if (!config.tests.users.empty() && ::setresuid(0, 0, 0) != 0) {
    return fail(ErrorKind::system,
                "with tests.user, only root can enter a workspace; put sudo before the command");
  }
  prepared->project.root = checkout_in(kept.folder);
  prepared->planning->catalog->config.operator_settings.sandbox =
      operator_settings(config, kept.folder, *sandbox).sandbox;
  return run_debug_shell(prepared->project, *prepared->planning, *config.executor, run.high_priority,
                         tell_user);
}

}  // namespace

ExitCode enter_workspace(const std::string& config_path, const std::string& run) {
  ::umask(022);  // as in a run
  Diagnostics diagnostics;
  const auto source = read_source(config_path, config_path, diagnostics);
  const std::string folder = std::filesystem::absolute(config_path).parent_path().string();
  ServerConfig config = source ? parse_server_config(*source, folder, diagnostics) : ServerConfig{};
  write_all(STDERR_FILENO, diagnostics.text());
  if (diagnostics.has_errors()) {
    return ExitCode::bad_input;
  }
  const auto status = become_server_user(config)
                          .and_then([&] { return find_kept_run(config, run); })
                          .and_then([&](const KeptRun& kept) { return open_shell(config, kept); });
  if (!status) {
    tell_user("error: " + status.error().message);
    return ExitCode::bad_input;
  }
  return status->is(0) ? ExitCode::ok : ExitCode::failed;
}

}  // namespace proctor
