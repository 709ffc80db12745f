#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "forge/forge_type.hpp"
#include "forge/request_pause.hpp"

namespace proctor {

struct RestRequest {
  std::string method;
  std::string url;
  std::string body;
  std::string token;
  RequestKind kind = RequestKind::read;
  bool is_renewable = false;  // the caller can get a new token, so a 401 starts no pause
};

// Sends requests to a forge's REST API, one at a time, and respects its rate limits. Threads may share it.
class RestClient {
 public:
  // `scheme` is the word before the token in the Authorization header. `headers` go with every request.
  RestClient(ForgeAccess access, std::string scheme, std::vector<std::string> headers, Seconds write_gap);

  // Follows redirects within the request's origin. A write first waits until the write gap has passed since
  // the previous one.
  ForgeResult<HttpResponse> send(const RestRequest& request);

  size_t failed_requests() const { return m_failures; }
  ForgeHealth health() const;

 private:
  ForgeResult<HttpResponse> send_now(const RestRequest& request);
  Result<HttpResponse> follow_redirects(const RestRequest& request) const;

  ForgeAccess m_access;
  std::string m_scheme;
  std::vector<std::string> m_headers;
  Seconds m_write_gap;
  std::atomic<size_t> m_failures = 0;
  std::mutex m_requests;
  mutable std::mutex m_pause_mutex;  // never held during a request, so that `health` answers at once
  RequestPause m_pause;
  std::mutex m_writes;
  Seconds m_next_write{};
};

}  // namespace proctor
