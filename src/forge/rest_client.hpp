#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "forge/forge_type.hpp"

namespace proctor {

// Returns how long the response asks the client to wait, or nothing if it reports no rate limit.
std::optional<Seconds> rate_limit_pause(const HttpResponse& response, WallTime now);

// Sends requests to a forge's REST API, one at a time, and respects its rate limits. Threads may share it.
class RestClient {
 public:
  // `headers` are sent with every request.
  RestClient(ForgeAccess access, std::vector<std::string> headers, Seconds write_gap);

  ForgeResult<HttpResponse> get(const std::string& url) { return send("GET", url, ""); }
  // Waits until the write gap has passed since the previous write.
  ForgeResult<HttpResponse> write(const std::string& method, const std::string& url, const std::string& body);

  size_t failed_requests() const { return m_failures; }

 private:
  ForgeResult<HttpResponse> send(const std::string& method, const std::string& url, const std::string& body);

  ForgeAccess m_access;
  std::vector<std::string> m_headers;
  Seconds m_write_gap;
  std::atomic<size_t> m_failures = 0;
  std::mutex m_requests;
  Seconds m_paused_until{};
  std::mutex m_writes;
  Seconds m_next_write{};
};

}  // namespace proctor
