#include "agent/machine_claims.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "process/name_claim.hpp"

namespace proctor {
namespace {

// The range lies below the ports that the kernel gives to outgoing connections, and below PyTorch's default
// of 29500. The ports are spaced out, because some libraries also use the next few.
constexpr int k_first_port = 20'000;
constexpr int k_port_spacing = 8;
constexpr int k_port_count = 1'125;

// Without SO_REUSEADDR, this also fails while an earlier test's connections are closing.
bool is_free_port(int port) {
  const Descriptor probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port))};
  return ::bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
         errno != EADDRINUSE;
}

}  // namespace

Result<int> SlotClaim::number(const std::string& run) {
  for (int number = 0; !m_claim; ++number) {
    auto claim = claim_name(fmt::format("proctor-slot-{}-{}", run, number));
    if (!claim) {
      return fail(claim.error());
    }
    m_claim = std::move(*claim);
    m_number = number;
  }
  return m_number;
}

Result<int> PortClaim::free_port() {
  if (m_claim && is_free_port(m_port)) {
    return m_port;
  }
  for (int i = 0; i < k_port_count; ++i) {
    m_port = k_first_port + (::getpid() + i) % k_port_count * k_port_spacing;
    auto claim = claim_name(fmt::format("proctor-port-{}", m_port));
    if (!claim) {
      return fail(claim.error());
    }
    if (*claim && is_free_port(m_port)) {
      m_claim = std::move(*claim);
      return m_port;
    }
  }
  m_claim.reset();
  return fail(ErrorKind::unavailable, "no port from 20000 to 29000 is free for MASTER_PORT; set it yourself");
}

}  // namespace proctor
