#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/clock.hpp"
#include "forge/forge.hpp"
#include "report/webhook/destination.hpp"
#include "server/checkout/sources.hpp"
#include "server/gate/group_keeper.hpp"
#include "server/queue/run_queue.hpp"

namespace proctor {

struct Secrets {
  std::string credential;  // the personal token, or the App's private key
  std::string forge_secret;
  std::string webhook_secret;
  std::string pages_password;
  std::map<std::string, WebhookDestination> webhooks;  // as in ServerConfig, less those that are left out
};

// What the server's parts share.
struct Bot {
  const ServerConfig& config;
  const Secrets& secrets;
  BotStore& store;
  Forge& forge;
  Sources& sources;
  Clock& clock;
  int stop_fd = -1;  // readable once the server is stopping

  RunQueue queue() const { return {config, store, clock}; }
  GateKeeper gate() const { return {config, store, clock}; }
  GroupKeeper groups(const std::string& repository) const { return {store, clock, repository}; }
};

// The effect of an event. All calls to the forge and to git come before it. It only writes to the store, in
// the transaction that also completes the event.
using Decision = std::function<void()>;

// A failure of git is retried a few times, like a request that the forge refuses.
inline tl::unexpected<ForgeError> git_failure(const Error& error) {
  return tl::unexpected(ForgeError{"git: " + error.message});
}

}  // namespace proctor
