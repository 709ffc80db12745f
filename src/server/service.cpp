#include "server/service.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <thread>

#include "agent/agent_binary.hpp"
#include "base/file_lock.hpp"
#include "base/text.hpp"
#include "forge/forges.hpp"
#include "forge/web_token.hpp"
#include "inputs/source_file.hpp"
#include "process/interrupts.hpp"
#include "process/secret_variables.hpp"
#include "report/webhook/body_template.hpp"
#include "report/webhook/sender.hpp"
#include "server/checkout/workspace.hpp"
#include "server/commands/bot_command.hpp"
#include "server/readiness.hpp"
#include "server/state/repository_ids.hpp"
#include "server/state/service_log.hpp"
#include "server/state/store_origin.hpp"
#include "server/waivers/automatic_requests.hpp"
#include "server/waivers/request_worker.hpp"
#include "server/watch/branch_watcher.hpp"
#include "server/watch/tip_follower.hpp"
#include "server/web/private_paths.hpp"
#include "server/web/routes.hpp"
#include "server/workers/catch_up.hpp"
#include "server/workers/event_handler.hpp"
#include "server/workers/mirror_upkeep.hpp"
#include "server/workers/reconcile.hpp"
#include "server/workers/run_launcher.hpp"
#include "server/workers/run_process.hpp"
#include "server/workers/schedule_starter.hpp"
#include "server/workers/waiting_kills.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr int k_event_threads = 4;
constexpr Seconds k_poll_interval{0.1};
constexpr Seconds k_error_pause{5};
constexpr Seconds k_cleanup_interval{2};
constexpr Seconds k_schedule_interval{1};
constexpr Seconds k_runs_stop_within{60};
constexpr Seconds k_last_messages_within{5};

// Calls `step` until the thread is asked to stop. Each call returns how long to pause. The pause does not use
// Clock, because a request to stop must end it at once.
std::jthread repeat_on_thread(std::function<Seconds()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    while (!stop.stop_requested()) {
      Seconds pause = k_error_pause;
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
  const std::string& app_id = config.forge.app_id;
  Secrets secrets{read(app_id.empty() ? k_token_variable : k_app_key_variable), read(k_forge_secret_variable),
                  read(k_webhook_secret_variable), read(k_password_variable)};
  if (!app_id.empty()) {
    if (const auto signs = app_web_token(app_id, secrets.credential, {}); !signs) {
      diagnostics.error({}, fmt::format("set {} to the text of the App's .pem file, with its line breaks{}",
                                        k_app_key_variable,
                                        secrets.credential.empty() ? "" : "; " + signs.error().message));
    }
  } else if (secrets.credential.empty() || printable_line(secrets.credential) != secrets.credential) {
    diagnostics.error(
        {}, fmt::format("set {} to an access token of the bot's account{}", k_token_variable,
                        read(k_app_key_variable).empty() ? "" : ", or forge.app_id to the App's id"));
  }
  if (secrets.forge_secret.empty()) {
    diagnostics.error({},
                      fmt::format("set {} to the secret of the forge's webhook", k_forge_secret_variable));
  }
  for (const auto& [key, webhook] : config.webhooks) {
    add_own_secrets(webhook.variables());
    if (key.empty()) {
      secrets.webhooks[key] = {webhook, config.webhook};
    } else if (auto destination = resolve_destination(webhook, environment_value, diagnostics)) {
      secrets.webhooks[key] = std::move(*destination);
    }
  }
  if (secrets.webhook_secret.empty() && std::ranges::any_of(secrets.webhooks, [](const auto& entry) {
        return entry.second.decides_exit_status();
      })) {
    diagnostics.warning(
        {}, fmt::format("{} is not set, so the results are not signed", k_webhook_secret_variable));
  }
  return secrets;
}

// Creates the server's folders, and returns the lock that keeps a second server out of them.
Result<Descriptor> claim_state(const ServerConfig& config) {
  try {
    fs::create_directories(config.workspace);
    fs::create_directories(config.private_folder());
    fs::permissions(config.private_folder(), fs::perms::owner_all);
  } catch (const fs::filesystem_error& error) {
    return fail(
        ErrorKind::system,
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
  remove_planning_folders(config);
  return lock;
}

Seconds catch_up_on_all(const Bot& bot) {
  Seconds pause = bot.config.forge.poll;
  for (const Repository& repository : bot.config.repositories) {
    if (const auto done = catch_up(bot, repository); !done) {
      log_line(fmt::format("{}: cannot look for missed events: {}", repository.name, done.error().message));
      pause = done.error().transient ? std::min(pause, 2 * k_error_pause) : pause;
    }
  }
  return pause;
}

// Holds the server's work back until its store agrees with the forge.
class Startup {
 public:
  explicit Startup(const Bot& bot) : m_bot(bot) {}

  // Returns true once the store agrees. Until then, only `/bot kill` is carried out.
  bool advance() {
    if (m_is_done) {
      return true;
    }
    const auto reconciled = reconcile(m_bot);
    m_is_done = reconciled.has_value();
    m_may_launch = m_is_done || !is_copy(m_bot.store, m_bot.config.private_folder());
    if (!reconciled) {
      log_line("events and messages wait until the bot can read its comments: " + reconciled.error().message);
      for (const BotRun& run : m_may_launch ? m_bot.store.open_runs() : std::vector<BotRun>{}) {
        carry_out_waiting_kills(m_bot, run.thread);
      }
    }
    return m_is_done;
  }
  bool is_done() const { return m_is_done; }
  // Runs need no forge, so only those of a copied store wait for it.
  bool may_launch() const { return m_may_launch; }

 private:
  const Bot& m_bot;
  std::atomic<bool> m_is_done = false;
  std::atomic<bool> m_may_launch = false;
};

void wait_until(Clock& clock, Seconds longest, const std::function<bool()>& done) {
  const int interrupts = interrupt_count();
  for (const Seconds deadline = clock.now() + longest;
       !done() && clock.now() < deadline && interrupt_count() == interrupts;) {
    clock.sleep(k_poll_interval);
  }
}

// A name that is new in the file may be the new name of a known repository. Nothing may be stored under it
// until the forge has said which it is.
Result<> identify_repositories(ServerConfig& config, BotStore& store, Forge& forge, Clock& clock) {
  return use_stored_names(config, store).and_then([&] {
    const bool may_be_renamed = has_unlisted_repository(config, store);
    for (const Repository& repository : config.repositories) {
      while (may_be_renamed && repository.id == 0) {
        const auto found = forge.locate(repository.name);
        if (found && found->id != 0) {
          remember_id(config, store, repository, found->id);
        }
        if (found || !found.error().transient) {
          break;
        }
        log_line(fmt::format("{}: waiting to learn its id: {}", repository.name, found.error().message));
        clock.sleep(k_error_pause);
      }
    }
    return use_stored_names(config, store);
  });
}

// The stores must exist before run numbers can be reserved in them. A run reports one that cannot be opened.
void create_stores(const ServerConfig& config) {
  for (const Repository& repository : config.repositories) {
    if (const std::string folder = config.store_folder(repository.name); !Store::exists(folder)) {
      (void)Store::open(folder);
    }
  }
}

Result<> run_service(ServerConfig config, const Secrets& secrets, BotStore& store, Clock& clock) {
  auto stopping = make_pipe();
  if (!stopping) {
    return fail(stopping.error());
  }
  std::atomic<bool> abandon = false;
  const auto forge = make_forge(config.forge, {secrets.credential, clock, abandon});
  if (auto identified = identify_repositories(config, store, *forge, clock); !identified) {
    return identified;
  }
  pin_repositories(config, *forge);
  create_stores(config);
  GitSources sources(config, *forge, stopping->read.get());
  const Bot bot{config, secrets, store, *forge, sources, clock, stopping->read.get()};
  const EventHandler handler(bot);
  std::ranges::for_each(config.repositories, std::bind_front(record_first_start, std::cref(bot)));
  OutboxSender to_forge(bot, Recipient::forge, abandon);
  OutboxSender to_webhook(bot, Recipient::webhook, abandon);
  Routes routes(bot, sources, {&to_forge, &to_webhook});
  RunLauncher launcher(bot);
  GitBranchHistory history(config, stopping->read.get());
  BranchWatcher watcher(bot, history, request_waiver);
  TipFollower tips(bot);
  ScheduleStarter schedules(bot);
  Startup startup(bot);
  catch_interrupts();
  auto server = HttpServer::start(config.host, config.port, clock, std::bind_front(&Routes::answer, &routes));
  if (!server) {
    return fail(server.error());
  }
  log_line(fmt::format("listening on {}:{}", config.host, (*server)->port()));

  std::vector<std::jthread> senders;
  std::vector<std::jthread> workers;
  workers.reserve(k_event_threads + 7);
  senders.push_back(
      repeat_on_thread([&] { return startup.is_done() ? to_forge.deliver_next() : k_poll_interval; }));
  senders.push_back(repeat_on_thread([&] { return to_webhook.deliver_next(); }));
  for (int thread = 0; thread < k_event_threads; ++thread) {
    workers.push_back(repeat_on_thread(
        [&] { return startup.is_done() && handler.handle_next() ? Seconds(0) : k_poll_interval; }));
  }
  workers.push_back(
      repeat_on_thread([&] { return startup.advance() ? catch_up_on_all(bot) : k_error_pause; }));
  workers.push_back(repeat_on_thread([&] {
    return startup.is_done() && handle_next_waiver_request(bot, sources) ? Seconds(0) : k_poll_interval;
  }));
  workers.push_back(repeat_on_thread(
      [&] { return startup.is_done() && watcher.advance() ? Seconds(0) : k_poll_interval; }));
  workers.push_back(repeat_on_thread([&] { return tips.advance(), k_poll_interval; }));
  workers.push_back(repeat_on_thread([&] { return remove_expired(bot), k_cleanup_interval; }));
  workers.push_back(repeat_on_thread([&] { return collect_mirror_garbage(bot); }));
  workers.push_back(repeat_on_thread([&] {
    if (!startup.is_done()) {
      return k_poll_interval;
    }
    schedules.queue_due_runs();
    return k_schedule_interval;
  }));
  std::jthread starter = repeat_on_thread([&] {
    if (startup.may_launch()) {
      launcher.poll(true);
    }
    return k_poll_interval;
  });
  for (; interrupt_count() == 0; clock.sleep(k_poll_interval)) {
    (*server)->drop_slow_clients();
  }

  log_line("stopping; the runs go on after the next start");
  std::ranges::for_each(workers, &std::jthread::request_stop);
  write_all(stopping->write.get(), "!");
  starter = {};
  server->reset();
  try {
    store.transaction([&] { bot.queue().pause_all(); });
    wait_until(clock, k_runs_stop_within, [&] {
      return (!startup.may_launch() && is_copy(store, config.private_folder())) || launcher.poll(false) == 0;
    });
    wait_until(clock, k_last_messages_within, [&] {
      return !store.next_message(Recipient::forge) && !store.next_message(Recipient::webhook);
    });
  } catch (const DatabaseError& error) {
    log_line(std::string("error: ") + error.what());
  }
  std::ranges::for_each(senders, &std::jthread::request_stop);
  abandon = true;
  return {};
}

}  // namespace

ExitCode serve(const std::string& config_path, bool only_check) {
  // This keeps a test that runs as the same user from reading the secrets in this process's memory or
  // environment.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::umask(022);
  Diagnostics diagnostics;
  const auto source = read_source(config_path, config_path, diagnostics);
  const std::string folder = fs::absolute(config_path).parent_path().string();
  ServerConfig config = source ? parse_server_config(*source, folder, diagnostics) : ServerConfig{};
  for (auto& [key, webhook] : config.webhooks) {
    if (const std::string& path = webhook.template_path; !path.empty()) {
      set_body_template(webhook, read_source(path, path, diagnostics), diagnostics);
    }
  }
  const Secrets secrets = read_secrets(config, diagnostics);
  if (config.inventory) {
    if (const auto declared = read_source(*config.inventory, *config.inventory, diagnostics)) {
      parse_inventory(*declared, diagnostics);
    }
  }
  if (const auto checked = check_agent_binary(); !checked) {
    diagnostics.error({}, checked.error().message);
  }
  write_all(STDERR_FILENO, diagnostics.text());
  if (diagnostics.has_errors()) {
    return ExitCode::bad_input;
  }
  if (only_check) {
    return check_readiness(config, secrets) ? ExitCode::ok : ExitCode::failed;
  }
  set_server_paths(private_paths_of(config, fs::absolute(config_path).string()));
  const auto served = claim_state(config).and_then([&](const Descriptor&) {
    return try_confinement(config).and_then([&]() -> Result<> {
      try {
        BotStore store(config.private_folder(), system_clock());
        store.add_missing_requests(parse_run_request);
        store.transaction([&] {
          store.set_value(k_config_text_key, source->text);
          store.set_value(k_config_folder_key, folder);
          for (const auto& [key, webhook] : config.webhooks) {
            store.set_value(k_template_key_prefix + key, webhook.template_text);
          }
          store.set_value(k_config_path_key, fs::absolute(config_path).string());
        });
        return run_service(config, secrets, store, system_clock());
      } catch (const DatabaseError& error) {
        return fail(ErrorKind::system,
                    fmt::format("cannot use the store {}/bot.db: {}", config.private_folder(), error.what()));
      }
    });
  });
  if (!served) {
    log_line("error: " + served.error().message);
  }
  return served ? ExitCode::ok : ExitCode::bad_input;
}

}  // namespace proctor
