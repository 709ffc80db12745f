#include "process/name_claim.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>

#include "base/files.hpp"

namespace proctor {

Result<Descriptor> claim_name(const std::string& name) {
  Descriptor claim(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (claim && ::bind(claim.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0) {
    return claim;
  }
  if (errno == EADDRINUSE) {
    return Descriptor();
  }
  return fail(ErrorKind::system, "cannot reserve a slot or a port: " + system_error_text());
}

}  // namespace proctor
