#include "process/temporary_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <random>

#include "base/files.hpp"
#include "process/exchange.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr size_t k_suffix_digits = 12;

std::string with_random_suffix(std::string_view prefix) {
  static thread_local std::mt19937_64 random(std::random_device{}() ^ (uint64_t{1} << 32U) * ::getpid());
  return fmt::format("{}{:0{}x}", prefix, random() >> (64 - 4 * k_suffix_digits), k_suffix_digits);
}

// Some tools, such as Go's module cache, leave folders from which even their owner cannot delete.
void make_folders_writable(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(folder, ignored))) {
    fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
    for (fs::directory_iterator it(folder, ignored), end; it != end; it.increment(ignored)) {
      make_folders_writable(it->path());
    }
  }
}

// This runs twice for every test, and opening the folder each time would take longer than reading it.
bool has_no_entries(const Descriptor& folder) {
  alignas(dirent64) std::array<char, 2 * sizeof(dirent64)> entries{};
  ssize_t size = 0;
  while ((size = ::getdents64(folder.get(), entries.data(), entries.size())) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      if (const std::string_view name = entry->d_name; name != "." && name != "..") {
        return false;
      }
      at += entry->d_reclen;
    }
  }
  return size == 0;
}

}  // namespace

// mkdtemp is not used, because it cannot make a folder for another user.
Result<TemporaryFolder> TemporaryFolder::create(const std::string& prefix, bool for_any_user) {
  std::string path = with_random_suffix(prefix);
  const auto make = [&] {
    const OpenCreation open(for_any_user);
    return ::mkdir(path.c_str(), for_any_user ? 0777 : 0700) == 0;
  };
  bool made = make();
  if (!made && errno == ENOENT) {
    std::error_code ignored;  // the second mkdir reports it
    fs::create_directories(fs::path(path).parent_path(), ignored);
    made = make();
  }
  if (!made) {
    return fail(ErrorKind::system, fmt::format("cannot make the folder '{}': {}", path, system_error_text()));
  }
  TemporaryFolder folder;
  folder.m_path = std::move(path);
  return folder;
}

bool TemporaryFolder::has_prefix(const std::string& prefix) const {
  return m_path.size() == prefix.size() + k_suffix_digits && m_path.starts_with(prefix);
}

bool TemporaryFolder::is_unused() {
  struct stat status {};
  if (::lstat(m_path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      (status.st_mode & 0777U) != 0700U) {
    return false;
  }
  if (!m_open || status.st_ino != m_inode) {
    m_open = Descriptor(::open(m_path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    m_inode = status.st_ino;
  }
  return m_open && ::lseek(m_open.get(), 0, SEEK_SET) == 0 && has_no_entries(m_open);
}

bool TemporaryFolder::rename() {
  std::string path = with_random_suffix(std::string_view(m_path).substr(0, m_path.size() - k_suffix_digits));
  if (::rename(m_path.c_str(), path.c_str()) != 0) {
    return false;
  }
  m_path = std::move(path);
  return true;
}

TemporaryFolder::~TemporaryFolder() {
  if (m_path.empty() || ::rmdir(m_path.c_str()) == 0) {
    return;
  }
  std::error_code error;
  fs::remove_all(m_path, error);
  if (error == std::errc::permission_denied) {
    make_folders_writable(m_path);
    fs::remove_all(m_path, error);
  }
}

std::string system_temporary_folder() {
  const std::string folder = environment_value("TMPDIR").value_or("");
  return folder.starts_with('/') ? folder : "/tmp";
}

}  // namespace proctor
