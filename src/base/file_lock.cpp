#include "base/file_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"

namespace proctor {

Result<Descriptor> lock_file(const std::string& path, const LockOptions& options) {
  const int flags = O_CLOEXEC | (options.create ? O_CREAT : 0);
  const int operation = (options.shared ? LOCK_SH : LOCK_EX) | (options.wait ? 0 : LOCK_NB);
  // On NFS, an exclusive lock needs a descriptor that is open for writing.
  for (const int access : {O_RDONLY, O_RDWR}) {
    Descriptor file(::open(path.c_str(), access | flags, options.create.value_or(0)));
    if (file && TEMP_FAILURE_RETRY(::flock(file.get(), operation)) == 0) {
      return file;
    }
    if (errno != EBADF) {
      break;
    }
  }
  const ErrorKind kind = errno == EWOULDBLOCK ? ErrorKind::conflict : ErrorKind::system;
  return fail(kind, fmt::format("cannot lock '{}': {}", path, system_error_text()));
}

}  // namespace proctor
