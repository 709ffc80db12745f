#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/result.hpp"

namespace proctor {

inline constexpr size_t k_max_request_bytes = 25'000'000;

struct WebRequest {
  std::string method;
  std::string path;  // decoded
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;

  std::string header(const std::string& name) const;
};

struct WebResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
  std::string file;  // is sent in place of `body`, which is for when it cannot be read
};

// Calls the handler for each whole request, on a thread of that connection's own. Bounds a body's size, the
// memory of all bodies together, and the time that a client may take.
class HttpServer {
 public:
  using Handler = std::function<WebResponse(const WebRequest&)>;

  // Port 0 takes any that is free.
  static Result<std::unique_ptr<HttpServer>> start(const std::string& host, int port, Handler handler);
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
  // To be called every second or so.
  virtual void drop_slow_clients() = 0;
};

}  // namespace proctor
