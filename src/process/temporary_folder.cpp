#include "process/temporary_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "base/files.hpp"
#include "process/exchange.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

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

}  // namespace

// mkdtemp is not used, because it cannot make a folder for another user.
Result<TemporaryFolder> TemporaryFolder::create(const std::string& prefix, bool for_any_user) {
  static thread_local std::mt19937_64 random(std::random_device{}() ^ (uint64_t{1} << 32U) * ::getpid());
  std::string path = fmt::format("{}{:012x}", prefix, random() >> 16U);
  const auto make = [&] {
    const OpenCreation open(for_any_user);
    return ::mkdir(path.c_str(), for_any_user ? 0777 : 0700) == 0;
  };
  std::error_code ignored;  // the second mkdir reports it
  if (!make() &&
      !(errno == ENOENT && (fs::create_directories(fs::path(path).parent_path(), ignored), make()))) {
    return fail(ErrorKind::system, fmt::format("cannot make the folder '{}': {}", path, system_error_text()));
  }
  TemporaryFolder folder;
  folder.m_path = std::move(path);
  return folder;
}

void TemporaryFolder::remove_if_empty() {
  if (!m_path.empty() && ::rmdir(m_path.c_str()) == 0) {
    m_path.clear();
  }
}

TemporaryFolder::~TemporaryFolder() {
  remove_if_empty();
  if (m_path.empty()) {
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
