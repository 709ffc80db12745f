#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "forge/forge.hpp"
#include "http/client.hpp"

namespace proctor {

struct ForgeType;

// The `forge` key of the operator's file.
struct ForgeConfig {
  const ForgeType* type = nullptr;
  std::string api_url;
  std::string login;    // the token's account; if it is empty, the forge is asked
  Seconds poll{300};    // how often the server looks for events that the webhook missed
  Seconds write_gap{};  // the least time between two requests that change something
  std::optional<int> writes_per_hour;
  std::string app_id;  // of a GitHub App; empty if the bot has a personal token
};

// What a Forge needs in order to make requests.
struct ForgeAccess {
  std::string credential;  // the personal token, or the App's private key
  Clock& clock;
  const std::atomic<bool>& abandon;  // once it is set, requests and waits end early
  HttpSend send = http_send;
};

// One kind of forge, with its defaults for the operator's file.
struct ForgeType {
  std::string name;             // the value of `forge.kind`
  std::string default_api_url;  // empty if the operator must give one
  std::string api_path;         // is appended to an `api_url` that lacks it
  std::string pull_path;  // in the address of a pull request's page, between the repository and the number
  Seconds write_gap{};
  std::optional<int> writes_per_hour;
  bool has_apps = false;
  std::unique_ptr<Forge> (*create)(const ForgeConfig& config, const ForgeAccess& access) = nullptr;
};

}  // namespace proctor
