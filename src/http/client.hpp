#pragma once

#include <atomic>
#include <functional>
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
  // If true, a status is a response, whatever happens to the body after it. Only the start of the body is
  // read, and only for about a second.
  bool status_suffices = false;
};

struct HttpResponse {
  int status = 0;
  std::optional<Seconds> retry_after;
  std::map<std::string, std::string> headers;  // the names are in lower case
  std::string body;                            // cut off after 64 MiB

  // `name` must be in lower case. The result is empty if there is no such header.
  std::string header(const std::string& name) const;
};

// Fails unless `url` is an absolute http or https address.
Result<> check_http_url(const std::string& url);
// Returns only the scheme, host and port. Messages show this, because the rest of a webhook's address is
// often a secret.
std::string url_origin(const std::string& url);

// Fails only if no response arrives; an HTTP error status is a response. Redirects are not followed. If
// another thread sets `abandon`, the call fails soon afterwards. CURL_CA_BUNDLE, SSL_CERT_FILE and
// SSL_CERT_DIR name the trusted certificates, as they do for curl.
Result<HttpResponse> http_send(const HttpRequest& request, const std::atomic<bool>& abandon);

// The type of `http_send`, so that tests can pass a fake in its place.
using HttpSend =
    std::function<Result<HttpResponse>(const HttpRequest& request, const std::atomic<bool>& abandon)>;

}  // namespace proctor
