#include "server/web/http_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <tuple>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr unsigned k_most_connections = 512;
constexpr unsigned k_idle_seconds = 10;
constexpr size_t k_most_buffered = 8 * k_max_request_bytes;
// The time for a whole request, even one that keeps arriving slowly. No forge waits longer for its answer.
constexpr Seconds k_request_time{15};
constexpr Seconds k_crowded_request_time{2};
constexpr Seconds k_response_time{120};

using Fields = std::map<std::string, std::string>;

// Edits a file while it is sent, so that a large one takes little memory.
class EditedFile {
 public:
  static MHD_Response* response(Descriptor file, std::function<void(std::string&)> edit) {
    std::unique_ptr<EditedFile> self(new EditedFile(std::move(file), std::move(edit)));
    MHD_Response* made = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, k_piece_bytes,
        [](void* edited, uint64_t /*position*/, char* out, size_t most) {
          return static_cast<EditedFile*>(edited)->read(out, most);
        },
        self.get(),
        [](void* edited) { std::default_delete<EditedFile>()(static_cast<EditedFile*>(edited)); });
    if (made != nullptr) {
      std::ignore = self.release();
    }
    return made;
  }

 private:
  static constexpr size_t k_piece_bytes = size_t{64} << 10U;
  static constexpr size_t k_longest_line = size_t{4} << 20U;

  EditedFile(Descriptor file, std::function<void(std::string&)> edit)
      : m_file(std::move(file)), m_edit(std::move(edit)) {}

  ssize_t read(char* out, size_t most) {
    while (m_edited.empty()) {
      const ssize_t count = ::read(m_file.get(), out, most);
      if (count < 0 || (count == 0 && m_unedited.empty())) {
        return count < 0 ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
      }
      m_unedited.append(out, static_cast<size_t>(count));
      const bool takes_all = count == 0 || m_unedited.size() > k_longest_line;
      m_edited = m_unedited.substr(0, takes_all ? m_unedited.size() : m_unedited.find_last_of("\r\n") + 1);
      m_unedited.erase(0, m_edited.size());
      m_edit(m_edited);
    }
    const size_t count = m_edited.copy(out, most);
    m_edited.erase(0, count);
    return static_cast<ssize_t>(count);
  }

  Descriptor m_file;
  std::function<void(std::string&)> m_edit;
  std::string m_unedited;
  std::string m_edited;
};

MHD_Response* body_of(const WebResponse& response) {
  Descriptor file(::open(response.file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    return MHD_create_response_from_buffer(response.body.size(), const_cast<char*>(response.body.data()),
                                           MHD_RESPMEM_MUST_COPY);
  }
  if (response.edit_lines) {
    return EditedFile::response(std::move(file), response.edit_lines);
  }
  return MHD_create_response_from_fd64(static_cast<uint64_t>(::lseek(file.get(), 0, SEEK_END)),
                                       ::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
}

Result<Descriptor> listen_on(const std::string& host, int port) {
  const auto refusal = [&](const std::string& why) {
    return fail(ErrorKind::system,
                fmt::format("cannot listen on {}:{}: {}; change 'listen'", host, port, why));
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
      error != 0) {
    return refusal(::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> address(found, ::freeaddrinfo);
  Descriptor socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(socket.get(), address->ai_addr, address->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return refusal(system_error_text());
  }
  return socket;
}

Fields fields_of(MHD_Connection* connection, MHD_ValueKind kind) {
  Fields fields;
  const auto take = [](void* into, MHD_ValueKind of, const char* name, const char* value) {
    static_cast<Fields*>(into)->emplace(of == MHD_HEADER_KIND ? lower(name) : name,
                                        value != nullptr ? value : "");
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, take, &fields);
  return fields;
}

WebResponse too_large() {
  return {413, "The body is over the limit of 25 MB.\n"};
}

class MicroHttpServer final : public HttpServer {
 public:
  MicroHttpServer(Descriptor socket, const Clock& clock, Handler handler)
      : m_socket(std::move(socket)), m_clock(clock), m_handler(std::move(handler)) {
    m_daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL | MHD_USE_ITC, 0,
        nullptr, nullptr, on_request, this,                 //
        MHD_OPTION_LISTEN_SOCKET, m_socket.get(),           //
        MHD_OPTION_CONNECTION_LIMIT, k_most_connections,    //
        MHD_OPTION_CONNECTION_TIMEOUT, k_idle_seconds,      //
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,  //
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, this, MHD_OPTION_END);
  }
  ~MicroHttpServer() override {
    if (m_daemon != nullptr) {
      MHD_quiesce_daemon(m_daemon);  // this keeps the library from closing the socket
      MHD_stop_daemon(m_daemon);
    }
  }

  bool runs() const { return m_daemon != nullptr; }

  int port() const override {
    sockaddr_in6 address{};  // the port has the same place in both families
    socklen_t size = sizeof address;
    ::getsockname(m_socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin6_port);
  }

  void drop_slow_clients() override {
    const std::scoped_lock lock(m_mutex);
    const Seconds request_time =
        m_clients.size() > k_most_connections / 2 ? k_crowded_request_time : k_request_time;
    for (const auto& [connection, client] : m_clients) {
      if (m_clock.now() - client.since > (client.answered ? k_response_time : request_time)) {
        ::shutdown(client.socket, SHUT_RDWR);
      }
    }
  }

 private:
  struct Client {
    int socket = -1;
    Seconds since{};
    bool answered = false;
  };
  struct Upload {
    std::string body;
    std::optional<WebResponse> refusal;
  };

  static void on_connection(void* server, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode code) {
    auto& self = *static_cast<MicroHttpServer*>(server);
    const std::scoped_lock lock(self.m_mutex);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      self.m_clients[connection] = {
          MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
          self.m_clock.now()};
    } else {
      self.m_clients.erase(connection);
    }
  }

  static void on_completed(void* server, MHD_Connection* connection, void** context,
                           MHD_RequestTerminationCode /*code*/) {
    auto& self = *static_cast<MicroHttpServer*>(server);
    if (const std::unique_ptr<Upload> upload(static_cast<Upload*>(std::exchange(*context, nullptr)));
        upload) {
      self.m_buffered -= upload->body.size();
    }
    self.note_phase(connection, false);
  }

  static MHD_Result on_request(void* server, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* data, size_t* size, void** context) {
    auto& self = *static_cast<MicroHttpServer*>(server);
    if (*context == nullptr) {
      *context = std::make_unique<Upload>().release();
      const char* length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
      const bool fits = length == nullptr || parse_number(length) <= static_cast<double>(k_max_request_bytes);
      return fits ? MHD_YES : send(connection, too_large());
    }
    auto& upload = *static_cast<Upload*>(*context);
    if (*size > 0) {
      self.take(upload, {data, std::exchange(*size, 0)});
      return MHD_YES;
    }
    self.note_phase(connection, true);
    if (upload.refusal) {
      return send(connection, *upload.refusal);
    }
    self.m_buffered -= upload.body.size();
    return send(connection,
                self.answer({method, path, fields_of(connection, MHD_GET_ARGUMENT_KIND),
                             fields_of(connection, MHD_HEADER_KIND), std::exchange(upload.body, {})}));
  }

  // No response can be sent in the middle of a body, so the rest of a refused body is read and discarded.
  void take(Upload& upload, std::string_view bytes) {
    if (upload.body.size() + bytes.size() > k_max_request_bytes) {
      upload.refusal = too_large();
    } else if (!upload.refusal && upload.body.size() > k_max_request_bytes / 100 &&
               m_buffered > k_most_buffered) {
      upload.refusal = {503, "Too many large bodies are arriving at once.\n"};
    }
    if (upload.refusal) {
      m_buffered -= std::exchange(upload.body, {}).size();
    } else {
      upload.body += bytes;
      m_buffered += bytes.size();
    }
  }

  WebResponse answer(const WebRequest& request) const {
    try {
      return m_handler(request);
    } catch (const std::exception& error) {
      log_line(fmt::format("{} {}: {}", request.method, abridged(request.path, 200), error.what()));
      return {503, "The server cannot do this now; its log says why.\n"};
    }
  }

  static MHD_Result send(MHD_Connection* connection, const WebResponse& response) {
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> reply(body_of(response),
                                                                               MHD_destroy_response);
    if (!reply) {
      return MHD_NO;
    }
    Fields headers = response.headers;
    headers.insert({{"Content-Type", response.type},
                    {"X-Content-Type-Options", "nosniff"},
                    {"Cache-Control", "no-store"},
                    {"X-Frame-Options", "DENY"}});
    for (const auto& [name, value] : headers) {
      MHD_add_response_header(reply.get(), name.c_str(), value.c_str());
    }
    return MHD_queue_response(connection, static_cast<unsigned>(response.status), reply.get());
  }

  void note_phase(MHD_Connection* connection, bool answered) {
    const std::scoped_lock lock(m_mutex);
    if (const auto found = m_clients.find(connection); found != m_clients.end()) {
      found->second = {found->second.socket, m_clock.now(), answered};
    }
  }

  Descriptor m_socket;
  const Clock& m_clock;
  Handler m_handler;
  std::mutex m_mutex;
  std::map<MHD_Connection*, Client> m_clients;
  std::atomic<size_t> m_buffered = 0;
  MHD_Daemon* m_daemon = nullptr;
};

}  // namespace

std::string WebRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Result<std::unique_ptr<HttpServer>> HttpServer::start(const std::string& host, int port, const Clock& clock,
                                                      Handler handler) {
  return listen_on(host, port).and_then([&](Descriptor&& socket) -> Result<std::unique_ptr<HttpServer>> {
    auto server = std::make_unique<MicroHttpServer>(std::move(socket), clock, std::move(handler));
    if (!server->runs()) {
      return fail(ErrorKind::system, "libmicrohttpd could not start: " + system_error_text());
    }
    return server;
  });
}

}  // namespace proctor
