#include "process/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/files.hpp"
#include "process/exchange.hpp"

namespace proctor {

Result<std::pair<Channel, Descriptor>> Channel::open() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(ErrorKind::system, "cannot make a socket: " + system_error_text());
  }
  return std::pair(Channel(Descriptor(ends[0])), Descriptor(ends[1]));
}

Result<Channel> Channel::listen(const std::string& path, bool for_any_user) {
  // A socket's address holds only 107 bytes, so the folder is named through a descriptor.
  const std::filesystem::path whole = path;
  const Descriptor folder(::open(whole.parent_path().c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  ("/proc/self/fd/" + std::to_string(folder.get()) + "/" + whole.filename().string())
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Channel channel{Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))};
  const OpenCreation open(for_any_user);
  if (::fchmod(channel.fd(), for_any_user ? 0666 : 0600) != 0 ||
      ::bind(channel.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(channel.fd(), 1) != 0) {
    return fail(ErrorKind::system, "cannot listen on '" + path + "': " + system_error_text());
  }
  channel.m_listening = true;
  return channel;
}

void Channel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      if (errno == EAGAIN) {  // the socket has a time limit, and half a line is of no use to the other side
        ::shutdown(fd(), SHUT_RDWR);
      }
      return;
    }
    rest.remove_prefix(count < 0 ? 0 : static_cast<size_t>(count));
  }
}

void Channel::receive() {
  if (m_listening) {
    if (Descriptor connection(::accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC)); connection) {
      m_socket = std::move(connection);
      m_listening = false;
    }
    return;
  }
  std::array<char, 65536> buffer;
  const ssize_t count = ::recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) {
    m_buffer.append(buffer.data(), static_cast<size_t>(count));
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    close();
  }
}

bool Channel::has_line() const {
  return m_buffer.find('\n') != std::string::npos;
}

std::optional<std::string> Channel::take_line() {
  const size_t end = m_buffer.find('\n');
  if (end == std::string::npos) {
    return std::nullopt;
  }
  std::string line = m_buffer.substr(0, end);
  m_buffer.erase(0, end + 1);
  return line;
}

}  // namespace proctor
