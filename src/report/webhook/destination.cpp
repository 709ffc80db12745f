#include "report/webhook/destination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/secret_mask.hpp"
#include "base/text.hpp"
#include "http/client.hpp"

namespace proctor {
namespace {

// Adds the parts of a value that look like tokens. Ordinary words stay, because an answer needs them.
void add_tokens(std::string_view value, std::vector<std::string>& secrets) {
  constexpr size_t k_shortest_with_digit = 6;
  constexpr size_t k_longest_word = 12;
  while (!value.empty()) {
    const std::string_view part = value.substr(0, value.find_first_of("/?&=:@ "));
    if (part.size() > k_longest_word ||
        (part.size() >= k_shortest_with_digit && std::ranges::any_of(part, is_digit))) {
      secrets.emplace_back(part);
    }
    value.remove_prefix(std::min(part.size() + 1, value.size()));
  }
}

}  // namespace

std::string WebhookDestination::name() const {
  return config.url_env.empty() ? "the webhook at " + url_origin(url) : "the webhook " + config.url_env;
}

std::string WebhookDestination::without_secrets(std::string text) const {
  std::vector<std::string> secrets{url};
  const std::string target = url.substr(std::min(url.find_first_of("/?", url.find("//") + 2), url.size()));
  for (const std::string_view part : split(target, '?')) {
    secrets.emplace_back(part);
  }
  add_tokens(url, secrets);
  // libcurl sends the address's user and password in a header, which the receiver may echo.
  constexpr std::string_view k_scheme = "Basic ";
  if (const size_t at = text.find(k_scheme);
      at != std::string::npos && url.find('@') < url.size() - target.size()) {
    const size_t start = at + k_scheme.size();
    secrets.push_back(text.substr(start, text.find_first_of(" \"'<\r\n", start) - start));
  }
  for (const std::string& header : headers) {
    const std::string value(trim(std::string_view(header).substr(header.find(':') + 1)));
    secrets.insert(secrets.end(), {value, value.substr(value.rfind(' ') + 1)});
    add_tokens(value, secrets);
  }
  std::ranges::sort(secrets, std::greater<>(), &std::string::size);
  for (const std::string& secret : secrets) {
    if (secret.size() > 2) {
      text = replace_all(text, secret, k_masked);
    }
  }
  return text;
}

std::optional<WebhookDestination> resolve_destination(const WebhookConfig& config,
                                                      const VariableLookup& variable,
                                                      Diagnostics& diagnostics) {
  // A CI system sets a secret that it withholds to the empty text.
  const auto value_of = [&](const std::string& name) {
    return std::string(trim(variable(name.c_str()).value_or("")));
  };
  WebhookDestination destination{config, value_of(config.url_env)};
  const auto refuse = [&](const std::string& problem) {
    if (destination.decides_exit_status()) {
      diagnostics.error(config.where, problem);
    } else {
      diagnostics.warning(config.where, problem + "; this webhook is left out");
    }
    return std::nullopt;
  };
  for (const std::string& name : config.variables()) {
    const std::string value = value_of(name);
    if (value.empty()) {
      diagnostics.warning(config.where, fmt::format("{} is not set, so this webhook is left out", name));
      return std::nullopt;
    }
    if (printable_line(value) != value) {
      return refuse(fmt::format("{} holds a line break or another control character", name));
    }
  }
  if (const auto valid = check_http_url(destination.url); !valid) {
    return refuse(fmt::format("{}: {}", config.url_env, valid.error().message));
  }
  for (const auto& [header, name] : config.headers_env) {
    destination.headers.push_back(header + ": " + value_of(name));
  }
  return destination;
}

}  // namespace proctor
