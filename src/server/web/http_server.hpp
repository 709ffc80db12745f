#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/clock.hpp"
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
  std::string file;  // if this file can be read, it is sent in place of `body`
  // If set, the file passes through this in pieces. A piece ends with a line, unless the line is very long.
  std::function<void(std::string&)> edit_lines;
};

// Calls the handler for each complete request. Each connection has its own thread. The server limits the size
// of a body, the memory of all bodies together, and the time that a client may take.
class HttpServer {
 public:
  using Handler = std::function<WebResponse(const WebRequest&)>;

  // Port 0 chooses any free port.
  static Result<std::unique_ptr<HttpServer>> start(const std::string& host, int port, const Clock& clock,
                                                   Handler handler);
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
  // Call this about once a second.
  virtual void drop_slow_clients() = 0;
};

}  // namespace proctor
