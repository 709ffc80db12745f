#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/file_replace.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// These two describe the error that errno holds.
Error read_error() {
  const ErrorKind kind = errno == ENOENT ? ErrorKind::not_found : ErrorKind::system;
  return {kind, "cannot be read: " + system_error_text()};
}

Error write_error(const std::string& path) {
  return {ErrorKind::system, fmt::format("cannot write '{}': {}", path, system_error_text())};
}

// These are what a shell passes for standard input, for `<(command)` and for nothing.
bool names_stream(const std::string& path) {
  return path == "/dev/stdin" || path == "/dev/null" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

Result<std::string> read_rest(const Descriptor& file) {
  std::string content;
  std::array<char, 65536> buffer;
  while (content.size() <= k_max_file_bytes) {
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) {
      return content;
    }
    if (count > 0) {
      content.append(buffer.data(), static_cast<size_t>(count));
    } else if (errno != EINTR) {
      return fail(read_error());
    }
  }
  return fail(ErrorKind::invalid_input, "the file is over the limit of 64 MiB; split it");
}

}  // namespace

std::string system_error_text() {
  return std::generic_category().message(errno);
}

std::optional<std::string> environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Result<std::string> read_file(const std::string& path) {
  return read_file_tail(path, k_max_file_bytes + 1);
}

Result<std::string> read_file_tail(const std::string& path, size_t bytes) {
  // Opening a named pipe would wait for a writer, and a device may never end.
  std::error_code ignored;  // `open` says why
  if (const fs::file_status status = fs::status(path, ignored); fs::is_other(status) && !names_stream(path)) {
    return fail(ErrorKind::invalid_input,
                fmt::format("cannot be read: it is a {}; replace it by a regular file",
                            fs::is_fifo(status)     ? "named pipe"
                            : fs::is_socket(status) ? "socket"
                                                    : "device"));
  }
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  if (!file) {
    return fail(read_error());
  }
  // If the file is shorter or is a stream, the seek fails, and reading starts at the beginning.
  ::lseek(file.get(), -static_cast<off_t>(bytes), SEEK_END);
  return read_rest(file);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

Result<> append_to_file(const std::string& path, std::string_view content) {
  std::error_code ignored;  // if the folder cannot be created, `open` fails and says why
  fs::create_directories(fs::path(path).parent_path(), ignored);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), content)) {
    return fail(write_error(path));
  }
  return {};
}

Result<> check_writable(const std::string& path) {
  std::error_code error;
  fs::path nearest = fs::absolute(path, error);
  if (path.empty() || path.ends_with('/') || fs::is_directory(nearest, error)) {
    return fail(ErrorKind::invalid_input, fmt::format("cannot write '{}': name a file, not a folder", path));
  }
  if (!fs::exists(nearest, error)) {
    while (!fs::exists(nearest, error) && nearest.has_relative_path()) {
      nearest = nearest.parent_path();
    }
    if (!fs::is_directory(nearest, error)) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("cannot write '{}': '{}' is not a folder", path, nearest.string()));
    }
  }
  if (::access(nearest.c_str(), W_OK) != 0) {
    return fail(write_error(path));
  }
  return {};
}

Result<> write_file_atomically(const std::string& path, std::string_view content) {
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && (!S_ISREG(old.st_mode) || path == "/dev/stdout" || path == "/dev/stderr")) {
    const Descriptor device(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    return device && write_all(device.get(), content) ? Result<>{} : fail(write_error(path));
  }
  return replace_file(path, content);
}

}  // namespace proctor
