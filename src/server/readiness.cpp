#include "server/readiness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/forges.hpp"
#include "server/checkout/workspace.hpp"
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

}  // namespace

// With a remote executor the wrapper runs on other machines, so it cannot be tried here.
Result<> try_confinement(const ServerConfig& config) {
  Result<> tried;
  const size_t slots = config.executor->info().remote || !config.tests.is_set()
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
    log_line(answer ? "ok: " + what : fmt::format("failed: {}: {}", what, answer.error().message));
    ready = ready && answer;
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
  if (!config.tests.is_set()) {
    log_line(
        "note: tests run with the server's own rights, so pull requests from forks are refused by default");
  } else if (!config.executor->info().remote) {
    say("tests can be confined", try_confinement(config));
  }
  return ready;
}

}  // namespace proctor
