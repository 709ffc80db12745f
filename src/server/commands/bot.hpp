#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "forge/forge.hpp"
#include "server/checkout/mirror.hpp"
#include "server/queue/run_queue.hpp"

namespace proctor {

struct Secrets {
  std::string token;
  std::string forge_secret;
  std::string webhook_secret;
  std::string pages_password;
};

// What the server's parts share.
struct Bot {
  const ServerConfig& config;
  const Secrets& secrets;
  BotStore& store;
  Forge& forge;
  int stop_fd = -1;  // readable once the server is stopping

  RunQueue queue() const { return {config, store}; }
  Mirror mirror(const Repository& repository) const { return {config, repository, secrets.token, stop_fd}; }
};

// What an event comes to. Asking the forge and git is over by then; this only writes to the store, in the
// transaction that also settles the event.
using Decision = std::function<void()>;

// Git's failures are tried again a few times, like a forge's refusals.
inline tl::unexpected<ForgeError> git_trouble(const Error& error) {
  return tl::unexpected(ForgeError{"git: " + error.message});
}

}  // namespace proctor
