#pragma once

#include <atomic>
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
};

struct HttpResponse {
  int status = 0;
  std::optional<Seconds> retry_after;
};

// Fails unless `url` is an absolute http or https address.
Result<> check_http_url(const std::string& url);
// Scheme, host and port only: the rest of a webhook's address is often its secret.
std::string url_origin(const std::string& url);

// Fails only when no response came. Follows no redirect. Gives up soon after `abandon` is set.
Result<HttpResponse> http_post(const HttpRequest& request, const std::atomic<bool>& abandon);

}  // namespace proctor
