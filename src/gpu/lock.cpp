#include "gpu/lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <functional>

#include "base/files.hpp"
#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "process/name_claim.hpp"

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

// The folder is not under TMPDIR, because that differs between users.
std::filesystem::path lock_folder() {
  const std::string folder = environment_value(k_gpu_locks_variable).value_or("");
  std::error_code ignored;
  return std::filesystem::absolute(folder.empty() ? "/tmp/proctor-gpu-locks" : folder, ignored);
}

std::string lock_path_for(std::string name) {
  std::ranges::replace_if(name, std::not_fn(is_alphanumeric), '-');
  return (lock_folder() / name).string();
}

bool lock_claimed_byte(const Descriptor& file) {
  auto claimed = byte_lock(F_WRLCK, k_claimed_byte);
  return file && ::fcntl(file.get(), F_OFD_SETLK, &claimed) == 0;
}

bool is_locked_elsewhere(const Descriptor& file, off_t byte) {
  auto lock = byte_lock(F_WRLCK, byte);
  return ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

// Containers on the host's network share the socket namespace, while each may call its own GPU number 0. So a
// name with an index holds only within one mount namespace.
std::vector<std::string> socket_names(const Gpu& gpu) {
  const std::string prefix = "proctor-gpu-" + gpu_lock_scope() + "-";
  if (is_mig_instance(gpu)) {
    return {prefix + gpu.token};
  }
  std::error_code ignored;
  std::vector names{fmt::format("{}{}-{}", prefix, gpu.index,
                                std::filesystem::read_symlink("/proc/self/ns/mnt", ignored).string())};
  if (!gpu.uuid.empty()) {
    names.push_back(prefix + gpu.uuid);
  }
  return names;
}

}  // namespace

std::string gpu_lock_scope() {
  std::error_code error;
  const auto folder = std::filesystem::weakly_canonical(lock_folder() / "gpu", error);
  return fmt::format("{:x}", std::hash<std::string>()((error ? lock_folder() : folder).string()));
}

// The name holds the index, because a declared GPU has no UUID.
std::string gpu_lock_path(const Gpu& gpu) {
  return lock_path_for(is_mig_instance(gpu) ? gpu.token : fmt::format("gpu{}", gpu.index));
}

Result<std::optional<GpuLock>> GpuLock::try_lock(const Gpu& gpu, bool has_reservation) {
  GpuLock lock;
  lock.m_files.push_back({gpu_lock_path(gpu)});
  if (!gpu.uuid.empty()) {
    lock.m_files.push_back({lock_path_for(gpu.uuid)});  // another container may give the GPU another index
  }
  for (File& file : lock.m_files) {
    file.descriptor = open_shared(file.path);
    if (lock_claimed_byte(file.descriptor)) {
      continue;
    }
    if (file.descriptor && (errno == EAGAIN || errno == EACCES)) {
      return std::nullopt;
    }
    return fail(ErrorKind::system,
                fmt::format("cannot lock '{}': {}; set {} to a folder that every user of the GPUs can write",
                            file.path, system_error_text(), k_gpu_locks_variable));
  }
  if (is_locked_elsewhere(lock.m_files.front().descriptor, k_in_use_byte) ||
      (!has_reservation && lock.is_reserved())) {
    return std::nullopt;
  }
  for (const std::string& name : socket_names(gpu)) {
    // Where sockets are forbidden, the files must do.
    if (auto claim = claim_name(name)) {
      if (!*claim) {
        return std::nullopt;
      }
      lock.m_names.push_back(std::move(*claim));
    }
  }
  return std::optional(std::move(lock));
}

bool GpuLock::is_reserved() const {
  return is_locked_elsewhere(m_files.front().descriptor, k_reserved_byte);
}

void GpuLock::restore_files() {
  for (File& file : m_files) {
    if (struct stat status{}; ::fstat(file.descriptor.get(), &status) == 0 && status.st_nlink == 0) {
      if (Descriptor made = open_shared(file.path); lock_claimed_byte(made)) {
        file.descriptor = std::move(made);
      }
    }
  }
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
