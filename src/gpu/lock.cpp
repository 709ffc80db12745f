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

constexpr off_t k_granted_byte = 0;
constexpr off_t k_in_use_byte = 1;
constexpr off_t k_next_byte = 2;
// Above what shell scripts use for redirections.
constexpr int k_lowest_inherited_fd = 100;

struct flock byte_lock(short type, off_t byte) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

// O_CREAT alone is refused on another user's file in a sticky folder, and the umask would shut others out.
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

// By index, which a probed and a declared GPU have in common. Not under TMPDIR, which differs between users.
std::string gpu_lock_path(const Gpu& gpu) {
  std::string name = gpu.token.starts_with("MIG-") ? gpu.token : fmt::format("gpu{}", gpu.index);
  std::ranges::replace_if(name, std::not_fn(is_alphanumeric), '-');
  const std::string folder = environment_value(k_gpu_locks_variable).value_or("");
  return (std::filesystem::absolute(folder.empty() ? "/tmp/proctor-gpu-locks" : folder) / name).string();
}

Result<std::optional<Descriptor>> try_lock_gpu(const std::string& path, bool next_in_line) {
  Descriptor file = open_shared(path);
  auto granted = byte_lock(F_WRLCK, k_granted_byte);
  auto in_use = byte_lock(F_WRLCK, k_in_use_byte);
  in_use.l_len = next_in_line ? 1 : 2;
  if (file && ::fcntl(file.get(), F_OFD_SETLK, &granted) == 0 &&
      ::fcntl(file.get(), F_OFD_GETLK, &in_use) == 0) {
    return in_use.l_type == F_UNLCK ? std::optional(std::move(file)) : std::nullopt;
  }
  if (file && (errno == EAGAIN || errno == EACCES)) {
    return std::nullopt;
  }
  return fail(fmt::format("cannot lock '{}': {}; set {} to a folder that every user of the GPUs can write",
                          path, system_error_text(), k_gpu_locks_variable));
}

std::optional<Descriptor> try_line_up(const std::string& path) {
  Descriptor file = open_shared(path);
  auto next = byte_lock(F_WRLCK, k_next_byte);
  return ::fcntl(file.get(), F_OFD_SETLK, &next) == 0 ? std::optional(std::move(file)) : std::nullopt;
}

GpuInUse::GpuInUse(const std::string& path)
    : m_file(::fcntl(open_shared(path).get(), F_DUPFD, k_lowest_inherited_fd)) {
  auto in_use = byte_lock(F_RDLCK, k_in_use_byte);
  ::fcntl(m_file.get(), F_OFD_SETLK, &in_use);
}

// Closing would not do while a process that cannot be killed holds a copy.
GpuInUse::~GpuInUse() {
  auto in_use = byte_lock(F_UNLCK, k_in_use_byte);
  ::fcntl(m_file.get(), F_OFD_SETLK, &in_use);
}

}  // namespace proctor
