#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  // "Name: value"
  std::string body;
  Seconds timeout{};  // for the whole exchange
  std::string method = "POST";
};

struct HttpResponse {
  int status = 0;
  std::optional<Seconds> retry_after;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;                            // its first 64 MiB

  std::string header(const std::string& name) const;
};

// Fails unless `url` is an absolute http or https address.
Result<> check_http_url(const std::string& url);
// Scheme, host and port only: the rest of a webhook's address is often its secret.
std::string url_origin(const std::string& url);
// Every byte but letters, digits and -._~ as %XX.
std::string url_encoded(std::string_view text);

// Fails only when no response came. Follows no redirect. Gives up soon after `abandon` is set.
Result<HttpResponse> http_send(const HttpRequest& request, const std::atomic<bool>& abandon);

}  // namespace proctor
