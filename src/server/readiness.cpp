#include "server/readiness.hpp"

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/forges.hpp"
#include "server/checkout/workspace.hpp"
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
  const auto forge = make_forge(config.forge, {secrets.token, system_clock(), never});
  const auto login = forge->login();
  say("the token's account" + (login ? ", " + *login : ""), login);
  for (const Repository& repository : config.repositories) {
    const auto writes =
        login.and_then([&](const std::string& own) { return forge->can_write(repository.name, own); });
    say(repository.name + ": the bot may set statuses", writes.and_then([](bool may) {
      return may ? ForgeResult<>{} : tl::unexpected(ForgeError{"give its account write permission"});
    }));
    say(repository.name + ": git can fetch it",
        Mirror(config, repository, forge->git_authorization(repository.clone_url)).check_access());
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
