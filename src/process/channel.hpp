#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

// One end of a socket that carries a message on each line.
class Channel {
 public:
  explicit Channel(Descriptor socket) : m_socket(std::move(socket)) {}

  // Our channel, and the other end for a child.
  static Result<std::pair<Channel, Descriptor>> open();

  // For a child that cannot inherit a descriptor: a channel that begins when someone connects to `path`.
  static Result<Channel> listen(const std::string& path, bool for_any_user);

  // -1 once it is closed, which poll ignores.
  int fd() const { return m_socket.get(); }
  bool closed() const { return !m_socket; }
  void close() { m_socket.reset(); }

  // A failure to send shows as the channel closing when it is next read.
  void send(std::string line) const;
  // Takes in what has arrived, without waiting.
  void receive();
  bool has_line() const;
  std::optional<std::string> take_line();

 private:
  Descriptor m_socket;
  std::string m_buffer;
  bool m_listening = false;
};

}  // namespace proctor
