#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/webhook_config.hpp"

namespace proctor {

// A webhook with its address and headers, which are secrets.
struct WebhookDestination {
  WebhookConfig config;
  std::string url;
  std::vector<std::string> headers;  // "Name: value"

  // Returns a text such as "the webhook CHAT_URL", which gives no secret away.
  std::string name() const;
  // A chat or a status is a convenience, whereas a results receiver may be the only record of the run.
  bool decides_exit_status() const { return config.format == WebhookFormat::proctor; }
  // For a receiver's answer, which may quote the request.
  std::string without_secrets(std::string text) const;
};

using VariableLookup = std::function<std::optional<std::string>(const char* name)>;

// Returns nothing if a variable is unset or unusable, and reports why.
std::optional<WebhookDestination> resolve_destination(const WebhookConfig& config,
                                                      const VariableLookup& variable,
                                                      Diagnostics& diagnostics);

}  // namespace proctor
