#pragma once

// The key `webhooks`, in proctor.yml and in the server's file.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

class YamlValue;

enum class WebhookFormat { proctor, slack, teams, github_status, from_template };
// The formats that a user can name, in the order of their declaration.
std::vector<std::string> webhook_format_names();
std::optional<WebhookFormat> parse_webhook_format(std::string_view name);

enum class WebhookEvent {
  run_started,
  stage_finished,
  run_finished,
  run_refused,
  branch_red,
  branch_culprit,
  branch_green
};
std::string to_string(WebhookEvent event);

// What one destination is sent. It names the variables that hold the address and the headers, and holds none
// of their values.
struct WebhookConfig {
  std::string url_env;                             // empty for an address that is given directly
  std::map<std::string, std::string> headers_env;  // variables, by the header's name
  WebhookFormat format = WebhookFormat::proctor;
  std::string template_path;
  std::string template_text;         // filled in by whoever reads the file
  std::vector<WebhookEvent> events;  // if empty, the format decides
  bool only_failures = false;
  std::string context = "proctor";  // the name of a commit status
  Location where;

  std::vector<std::string> variables() const;
};

// Only the server watches branches, so only its webhooks may ask for their events.
enum class WebhookOwner { project, server };

std::vector<WebhookConfig> read_webhooks(const YamlValue& value, WebhookOwner owner = WebhookOwner::project);

}  // namespace proctor
