#include "base/file_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"

namespace proctor {

Result<Descriptor> lock_file(const std::string& path, const LockOptions& options) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | (options.create ? O_CREAT : 0),
                         options.create.value_or(0)));
  const int operation = (options.shared ? LOCK_SH : LOCK_EX) | (options.wait ? 0 : LOCK_NB);
  if (!file || TEMP_FAILURE_RETRY(::flock(file.get(), operation)) != 0) {
    const ErrorKind kind = errno == EWOULDBLOCK ? ErrorKind::conflict : ErrorKind::system;
    return fail(kind, fmt::format("cannot lock '{}': {}", path, system_error_text()));
  }
  return file;
}

}  // namespace proctor
