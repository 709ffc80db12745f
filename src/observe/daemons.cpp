#include "observe/daemons.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::array<std::string_view, 9> k_remote_launchers{"docker", "kubectl", "pdsh", "podman", "rsh",
                                                             "salloc", "sbatch",  "srun", "ssh"};
// These look up names, take log lines or manage GPUs. None of them opens a file for its client.
constexpr std::array<std::string_view, 10> k_harmless_sockets{"/dev/log",
                                                              "/run/nscd/",
                                                              "/run/nvidia-",
                                                              "/run/systemd/journal/",
                                                              "/run/systemd/resolve/",
                                                              "/run/systemd/userdb/",
                                                              "/run/avahi-daemon/",
                                                              "/run/nslcd/",
                                                              "/lib/sss/pipes/",
                                                              "/tmp/nvidia-mps/"};
constexpr std::array<std::string_view, 2> k_harmless_abstract_sockets{"cuda-uvmfd-", "nvidia"};
constexpr int k_dns_port = 53;
// Any other server, such as a worker of Ray or distcc, may see the checkout on a shared file system.
constexpr std::array k_download_ports{80, 443};

bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

std::string connected_to(std::string_view what) {
  return fmt::format("it connected to {}, whose server could read files for it", what);
}

// Only an address of this machine can be bound.
bool is_local_address(sockaddr_in6 address, size_t size) {
  address.sin6_port = 0;
  const Descriptor probe(::socket(address.sin6_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return ::bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) ==
             0 ||
         errno != EADDRNOTAVAIL;
}

std::vector<uint64_t> listeners_on_port(std::string_view table, int port) {
  constexpr size_t k_address = 1;
  constexpr size_t k_state = 3;
  constexpr size_t k_inode = 9;
  const std::string ending = fmt::format(":{:04X}", port);
  std::vector<uint64_t> inodes;
  for (const std::string_view line : lines(table)) {
    auto columns = contains(line, ending) ? split(line, ' ') : std::vector<std::string_view>{};
    std::erase(columns, "");
    if (columns.size() > k_inode && columns[k_address].ends_with(ending) && columns[k_state] == "0A") {
      inodes.push_back(static_cast<uint64_t>(parse_integer(columns[k_inode]).value_or(0)));
    }
  }
  return inodes;
}

}  // namespace

std::string doubt_about_program(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::count(k_remote_launchers, name) == 0
             ? ""
             : fmt::format("it ran {}, which starts processes that cannot be observed", name);
}

std::string doubt_about_remote_port(int port) {
  return std::ranges::count(k_download_ports, port) == 0
             ? connected_to(fmt::format("port {} of another machine", port))
             : "";
}

std::string OwnSockets::doubt_about_file(FileIdentity folder, const std::string& name,
                                         const std::string& path) const {
  const std::string_view without_var = std::string_view(path).substr(path.starts_with("/var/") ? 4 : 0);
  return m_files.contains({folder, name}) || starts_with_any(without_var, k_harmless_sockets)
             ? ""
             : connected_to(path);
}

std::string OwnSockets::doubt_about_abstract(const std::string& name, const std::string& self) const {
  if (m_abstract.contains(name) || starts_with_any(name, k_harmless_abstract_sockets)) {
    return "";
  }
  const std::string shown = "@" + replace_all(name, {"\0", 1}, "@");
  const auto table = read_file(self + "/net/unix");
  return table && !contains(*table, " " + shown + "\n") ? "" : connected_to(shown);
}

std::string OwnSockets::doubt_about_network(std::string_view address, const std::string& self) const {
  sockaddr_in6 peer{};  // the family and the port are in the same place in both kinds of address
  const size_t size = std::min(address.size(), sizeof peer);
  std::memcpy(&peer, address.data(), size);
  const int port = ntohs(peer.sin6_port);
  if (port == 0 || port == k_dns_port) {
    return "";
  }
  if (!is_local_address(peer, size)) {
    return doubt_about_remote_port(port);
  }
  const auto table = read_file(self + "/net/tcp");
  const auto is_own = [&](uint64_t inode) { return m_listeners.contains(inode); };
  return table && std::ranges::all_of(
                      listeners_on_port(*table + read_file(self + "/net/tcp6").value_or(""), port), is_own)
             ? ""
             : connected_to(fmt::format("port {} of this machine", port));
}

}  // namespace proctor
