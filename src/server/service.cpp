#include "server/service.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <thread>

#include "base/file_lock.hpp"
#include "base/text.hpp"
#include "inputs/source_file.hpp"
#include "process/interrupts.hpp"
#include "server/checkout/workspace.hpp"
#include "server/state/service_log.hpp"
#include "server/web/routes.hpp"
#include "server/workers/catch_up.hpp"
#include "server/workers/desk.hpp"
#include "server/workers/foreman.hpp"
#include "server/workers/readiness.hpp"
#include "server/workers/run_process.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr int k_desks = 4;
constexpr Seconds k_beat{0.1};
constexpr Seconds k_trouble_pause{5};
constexpr Seconds k_tidy_interval{2};
constexpr Seconds k_runs_stop_within{60};
constexpr Seconds k_last_letters_within{5};

// Calls `step` until it is stopped, pausing for as long as each call says.
std::jthread keep_doing(std::function<Seconds()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    while (!stop.stop_requested()) {
      Seconds pause = k_trouble_pause;
      try {
        pause = step();
      } catch (const std::exception& error) {
        log_line(std::string("error: ") + error.what());
      }
      std::unique_lock lock(mutex);
      never.wait_for(lock, stop, pause, [] { return false; });
    }
  });
}

Secrets read_secrets(const ServerConfig& config, Diagnostics& diagnostics) {
  const auto read = [](const char* name) { return std::string(trim(environment_value(name).value_or(""))); };
  Secrets secrets{read(k_token_variable), read(k_forge_secret_variable), read(k_webhook_secret_variable),
                  read(k_password_variable)};
  if (secrets.token.empty() || printable_line(secrets.token) != secrets.token) {
    diagnostics.error({}, fmt::format("set {} to an access token of the bot's account", k_token_variable));
  }
  if (secrets.forge_secret.empty()) {
    diagnostics.error({},
                      fmt::format("set {} to the secret of the forge's webhook", k_forge_secret_variable));
  }
  if (!config.webhook.empty() && secrets.webhook_secret.empty()) {
    diagnostics.warning(
        {}, fmt::format("{} is not set, so the results are not signed", k_webhook_secret_variable));
  }
  return secrets;
}

// The lock that keeps a second server away.
Result<Descriptor> claim_state(const ServerConfig& config) {
  try {
    fs::create_directories(config.workspace);
    fs::create_directories(config.private_folder());
    fs::permissions(config.private_folder(), fs::perms::owner_all);
  } catch (const fs::filesystem_error& error) {
    return fail(
        fmt::format("cannot use '{}': {}; 'state' and 'workspace' must be folders that the server can write",
                    error.path1().string(), error.code().message()));
  }
  auto lock = lock_file(config.private_folder() + "/server.lock", {.create = 0600});
  if (!lock && lock.error().kind == ErrorKind::conflict) {
    return fail(ErrorKind::conflict,
                fmt::format("cannot lock the state in '{}': another server is using it", config.state));
  }
  if (!lock) {
    return lock;
  }
  (void)remove_workspace(config.private_folder() + "/reading");
  return lock;
}

Seconds catch_up_on_all(const Bot& bot) {
  Seconds pause = bot.config.forge.poll;
  for (const Repository& repository : bot.config.repositories) {
    if (const auto done = catch_up(bot, repository); !done) {
      log_line(fmt::format("{}: cannot look for missed events: {}", repository.name, done.error().message));
      pause = done.error().passing ? std::min(pause, 2 * k_trouble_pause) : pause;
    }
  }
  return pause;
}

void wait_until(Seconds longest, const std::function<bool()>& done) {
  const int interrupts = interrupt_count();
  for (const Seconds deadline = steady_now() + longest;
       !done() && steady_now() < deadline && interrupt_count() == interrupts;) {
    std::this_thread::sleep_for(k_beat);
  }
}

Result<> run_service(const ServerConfig& config, const Secrets& secrets, BotStore& store) {
  auto stopping = make_pipe();
  if (!stopping) {
    return fail(stopping.error());
  }
  std::atomic<bool> abandon = false;
  Forge forge(config.forge, secrets.token, abandon);
  const Bot bot{config, secrets, store, forge, stopping->read.get()};
  std::ranges::for_each(config.repositories, std::bind_front(note_first_start, std::cref(bot)));
  Courier to_forge(bot, Recipient::forge, abandon);
  Courier to_webhook(bot, Recipient::webhook, abandon);
  Routes routes(bot, {&to_forge, &to_webhook});
  Foreman foreman(bot);
  catch_interrupts();
  auto server = HttpServer::start(config.host, config.port, std::bind_front(&Routes::answer, &routes));
  if (!server) {
    return fail(server.error());
  }
  log_line(fmt::format("listening on {}:{}", config.host, (*server)->port()));

  std::vector<std::jthread> couriers;
  std::vector<std::jthread> workers;
  workers.reserve(k_desks + 2);
  for (Courier* courier : {&to_forge, &to_webhook}) {
    couriers.push_back(keep_doing(std::bind_front(&Courier::deliver_next, courier)));
  }
  for (int desk = 0; desk < k_desks; ++desk) {
    workers.push_back(keep_doing([&] { return handle_next_event(bot) ? Seconds(0) : k_beat; }));
  }
  workers.push_back(keep_doing([&] { return catch_up_on_all(bot); }));
  workers.push_back(keep_doing([&] { return tidy_up(bot), k_tidy_interval; }));
  std::jthread starter = keep_doing([&] { return foreman.look(true), k_beat; });
  for (; interrupt_count() == 0; std::this_thread::sleep_for(k_beat)) {
    (*server)->drop_slow_clients();
  }

  log_line("stopping; the runs go on after the next start");
  std::ranges::for_each(workers, &std::jthread::request_stop);
  write_all(stopping->write.get(), "!");
  starter = {};
  server->reset();
  try {
    store.transaction([&] { bot.queue().pause_all(); });
    wait_until(k_runs_stop_within, [&] { return foreman.look(false) == 0; });
    wait_until(k_last_letters_within, [&] {
      return !store.next_letter(Recipient::forge) && !store.next_letter(Recipient::webhook);
    });
  } catch (const DatabaseError& error) {
    log_line(std::string("error: ") + error.what());
  }
  std::ranges::for_each(couriers, &std::jthread::request_stop);
  abandon = true;
  return {};
}

}  // namespace

ExitCode serve(const std::string& config_path, bool only_check) {
  // A test that runs as this user then cannot read the secrets from this process's memory or environment.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::umask(022);
  Diagnostics diagnostics;
  const auto source = read_source(config_path, config_path, diagnostics);
  const std::string folder = fs::absolute(config_path).parent_path().string();
  const ServerConfig config = source ? parse_server_config(*source, folder, diagnostics) : ServerConfig{};
  const Secrets secrets = read_secrets(config, diagnostics);
  if (config.inventory) {
    if (const auto declared = read_source(*config.inventory, *config.inventory, diagnostics)) {
      parse_inventory(*declared, diagnostics);
    }
  }
  write_all(STDERR_FILENO, diagnostics.text());
  if (diagnostics.has_errors()) {
    return ExitCode::bad_input;
  }
  if (only_check) {
    return check_readiness(config, secrets) ? ExitCode::ok : ExitCode::failed;
  }
  const auto served = claim_state(config).and_then([&](const Descriptor&) {
    return try_confinement(config).and_then([&]() -> Result<> {
      try {
        BotStore store(config.private_folder());
        store.transaction([&] {
          store.set_fact(k_config_text_fact, source->text);
          store.set_fact(k_config_folder_fact, folder);
        });
        return run_service(config, secrets, store);
      } catch (const DatabaseError& error) {
        return fail(fmt::format("cannot use the store {}/bot.db: {}", config.private_folder(), error.what()));
      }
    });
  });
  if (!served) {
    log_line("error: " + served.error().message);
  }
  return served ? ExitCode::ok : ExitCode::bad_input;
}

}  // namespace proctor
