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

  // Returns this process's end, and the other end for a child to inherit.
  static Result<std::pair<Channel, Descriptor>> open();

  // Use this for a child that cannot inherit a descriptor. The channel opens when the child connects to
  // `path`.
  static Result<Channel> listen(const std::string& path, bool for_any_user);

  // After the channel is closed this is -1, which `poll` ignores.
  int fd() const { return m_socket.get(); }
  bool closed() const { return !m_socket; }
  void close() { m_socket.reset(); }

  // If sending fails, the next call to `receive` finds the channel closed.
  void send(std::string line) const;
  // Reads what has arrived, without waiting.
  void receive();
  bool has_line() const;
  std::optional<std::string> take_line();

 private:
  Descriptor m_socket;
  std::string m_buffer;
  bool m_listening = false;
};

}  // namespace proctor
