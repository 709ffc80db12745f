#include "gpu/lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr off_t k_claimed_byte = 0;
constexpr off_t k_in_use_byte = 1;
constexpr off_t k_reserved_byte = 2;
// Shell scripts use the low descriptor numbers for redirections.
constexpr int k_lowest_inherited_fd = 100;

struct flock byte_lock(short type, off_t byte) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

// In a sticky folder, O_CREAT is refused on another user's existing file. A new file needs explicit
// permissions, because the umask would shut other users out.
Descriptor open_shared(const std::string& path) {
  constexpr int k_flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  Descriptor file(::open(path.c_str(), k_flags));
  if (file || errno != ENOENT) {
    return file;
  }
  const auto folder = std::filesystem::path(path).parent_path();
  if (std::error_code error; std::filesystem::create_directories(folder, error)) {
    ::chmod(folder.c_str(), 01777);
  }
  if (const Descriptor made(::open(path.c_str(), k_flags | O_CREAT | O_EXCL, 0666)); made) {
    ::fchmod(made.get(), 0666);
  }
  return Descriptor(::open(path.c_str(), k_flags));
}

}  // namespace

// The name holds the index, because a declared GPU has no UUID. The folder is not under TMPDIR, because that
// differs between users.
std::string gpu_lock_path(const Gpu& gpu) {
  std::string name = gpu.token.starts_with("MIG-") ? gpu.token : fmt::format("gpu{}", gpu.index);
  std::ranges::replace_if(name, std::not_fn(is_alphanumeric), '-');
  const std::string folder = environment_value(k_gpu_locks_variable).value_or("");
  return (std::filesystem::absolute(folder.empty() ? "/tmp/proctor-gpu-locks" : folder) / name).string();
}

Result<std::optional<Descriptor>> try_lock_gpu(const std::string& path, bool has_reservation) {
  Descriptor file = open_shared(path);
  auto claimed = byte_lock(F_WRLCK, k_claimed_byte);
  auto in_use = byte_lock(F_WRLCK, k_in_use_byte);
  in_use.l_len = has_reservation ? 1 : 2;
  if (file && ::fcntl(file.get(), F_OFD_SETLK, &claimed) == 0 &&
      ::fcntl(file.get(), F_OFD_GETLK, &in_use) == 0) {
    return in_use.l_type == F_UNLCK ? std::optional(std::move(file)) : std::nullopt;
  }
  if (file && (errno == EAGAIN || errno == EACCES)) {
    return std::nullopt;
  }
  return fail(ErrorKind::system,
              fmt::format("cannot lock '{}': {}; set {} to a folder that every user of the GPUs can write",
                          path, system_error_text(), k_gpu_locks_variable));
}

std::optional<Descriptor> try_reserve_gpu(const std::string& path) {
  Descriptor file = open_shared(path);
  auto reserved = byte_lock(F_WRLCK, k_reserved_byte);
  return ::fcntl(file.get(), F_OFD_SETLK, &reserved) == 0 ? std::optional(std::move(file)) : std::nullopt;
}

GpuInUse::GpuInUse(const std::string& path)
    : m_file(::fcntl(open_shared(path).get(), F_DUPFD, k_lowest_inherited_fd)) {
  auto in_use = byte_lock(F_RDLCK, k_in_use_byte);
  ::fcntl(m_file.get(), F_OFD_SETLK, &in_use);
}

// The lock is released explicitly, because a process that cannot be killed may still hold the descriptor.
GpuInUse::~GpuInUse() {
  auto in_use = byte_lock(F_UNLCK, k_in_use_byte);
  ::fcntl(m_file.get(), F_OFD_SETLK, &in_use);
}

}  // namespace proctor
