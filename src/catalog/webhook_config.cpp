#include "catalog/webhook_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

std::vector<std::string> webhook_event_names() {
  return {"run.started", "stage.finished", "run.finished", "run.refused",
          "branch.red",  "branch.culprit", "branch.green"};
}

bool is_about_branch(WebhookEvent event) {
  return to_string(event).starts_with("branch.");
}

// Returns the position of the value among `names`.
std::optional<size_t> read_webhook_word(const YamlValue& value, const std::vector<std::string>& names) {
  const auto word = value.text();
  if (!word) {
    return std::nullopt;
  }
  const auto found = std::ranges::find(names, *word);
  if (found == names.end()) {
    value.error(fmt::format("unknown value '{}' of '{}'{}", *word, value.key(), suggestion(*word, names)));
    return std::nullopt;
  }
  return static_cast<size_t>(found - names.begin());
}

// The message does not quote the value, because a wrong one is most likely the secret itself.
std::string read_variable_name(const YamlValue& value) {
  std::string name = value.text().value_or("");
  if (!std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_'; })) {
    value.error(
        fmt::format("'{}' takes the name of an environment variable, without a $; put the value itself "
                    "into that variable",
                    value.key()));
    return "";
  }
  return name;
}

void read_webhook_headers(const YamlValue& value, WebhookConfig& webhook) {
  for (const YamlValue& header : value.fields()) {
    const std::string& name = header.key();
    if (name.empty() ||
        !std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '-' || c == '_'; })) {
      header.error(fmt::format("'{}' is not the name of an HTTP header", name));
    } else {
      webhook.headers_env[name] = read_variable_name(header);
    }
  }
}

void read_webhook_events(const YamlValue& value, WebhookConfig& webhook) {
  const auto items = value.one_or_more();
  if (items.empty()) {
    value.error("'events' is empty; list an event, or leave the key out");
  }
  for (const YamlValue& item : items) {
    if (const auto index = read_webhook_word(item, webhook_event_names())) {
      webhook.events.push_back(static_cast<WebhookEvent>(*index));
    }
  }
}

void read_webhook_key(const YamlValue& field, WebhookConfig& webhook) {
  const std::string& key = field.key();
  if (key == "url_env") {
    webhook.url_env = read_variable_name(field);
  } else if (key == "headers_env") {
    read_webhook_headers(field, webhook);
  } else if (key == "format") {
    webhook.format = static_cast<WebhookFormat>(read_webhook_word(field, webhook_format_names()).value_or(0));
  } else if (key == "template") {
    webhook.format = WebhookFormat::from_template;
    assign(webhook.template_path, field.text());
  } else if (key == "events") {
    read_webhook_events(field, webhook);
  } else if (key == "when") {
    webhook.only_failures = read_webhook_word(field, {"always", "failure"}).value_or(0) != 0;
  } else if (key == "context") {
    assign(webhook.context, field.text());
  }
}

}  // namespace

std::vector<std::string> webhook_format_names() {
  return {"proctor", "slack", "teams", "github-status"};
}

std::optional<WebhookFormat> parse_webhook_format(std::string_view name) {
  const auto names = webhook_format_names();
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<WebhookFormat>(found - names.begin()));
}

std::string to_string(WebhookEvent event) {
  return webhook_event_names().at(static_cast<size_t>(event));
}

std::vector<std::string> WebhookConfig::variables() const {
  std::vector<std::string> names{url_env};
  for (const auto& [header, variable] : headers_env) {
    names.push_back(variable);
  }
  std::erase(names, "");
  return names;
}

std::vector<WebhookConfig> read_webhooks(const YamlValue& value, WebhookOwner owner) {
  std::vector<WebhookConfig> webhooks;
  for (const YamlValue& item : value.items()) {
    if (item.is(YamlNode::Kind::scalar) || (item.is(YamlNode::Kind::mapping) && item.find("url"))) {
      item.error(
          "an address is a secret, so it does not stand in this file; put it into an environment "
          "variable, and write {url_env: NAME}");
      continue;
    }
    if (!item.has_only({"url_env", "headers_env", "format", "template", "events", "when", "context"})) {
      continue;
    }
    WebhookConfig webhook{.where = item.where()};
    item.require("url_env");
    for (const YamlValue& field : item.fields()) {
      read_webhook_key(field, webhook);
    }
    if (item.find("format") && item.find("template")) {
      item.error("a template takes the place of a format; keep 'format' or 'template'");
    } else if (item.find("context") && webhook.format != WebhookFormat::github_status) {
      item.error("'context' names a commit status, so it needs 'format: github-status'");
    } else if (owner == WebhookOwner::project && std::ranges::any_of(webhook.events, is_about_branch)) {
      item.error("only the server watches branches; put a webhook for their events into the server's file");
    } else if (!webhook.url_env.empty()) {
      webhooks.push_back(std::move(webhook));
    }
  }
  return webhooks;
}

}  // namespace proctor
