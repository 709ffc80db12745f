#include "agent/artifacts.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "process/process.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// The test may have put a link in place of the file, or of a folder above it, since the folder was listed. So
// the opened file's real path is checked. A hard link to another user's file is refused too.
Descriptor open_without_links(const fs::path& path, uid_t writer) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  std::error_code ignored;
  const bool is_plain = file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                        (status.st_nlink == 1 || status.st_uid == writer) &&
                        fs::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), ignored) == path;
  return is_plain ? std::move(file) : Descriptor();
}

bool copy_masked(const Descriptor& from, const fs::path& to, const SecretMask& mask) {
  const Descriptor copy(::open(to.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  bool written = static_cast<bool>(copy);
  std::string pending;
  while (written && read_available(from.get(), pending)) {
    written = write_all(copy.get(), mask.take_settled(pending));
  }
  return written && write_all(copy.get(), mask.apply(pending));
}

}  // namespace

void ArtifactKeeper::begin_attempt(std::string folder) {
  m_folder = std::move(folder);
  m_names.clear();
  m_count = 0;
  m_kept_as.clear();
}

void ArtifactKeeper::begin_process() {
  m_seen.clear();
  m_kept_as.clear();
}

// If an earlier process of the attempt has written a file of this name, the new one gets a number.
fs::path ArtifactKeeper::destination_of(const std::string& name) {
  const auto [kept, is_new] = m_kept_as.try_emplace(name, name);
  std::error_code ignored;  // writing the file reports it
  if (is_new) {
    for (int number = 2; fs::exists(m_folder / kept->second, ignored); ++number) {
      const fs::path path = name;
      kept->second = fs::path(path).replace_extension(fmt::format("{}{}", number, path.extension().string()));
    }
    if (++m_count <= k_most_listed) {
      m_names.push_back(kept->second);
    }
    fs::create_directories((m_folder / kept->second).parent_path(), ignored);
  }
  return m_folder / kept->second;
}

Result<> ArtifactKeeper::keep(const std::string& source, const SecretMask& mask, bool may_move) {
  std::error_code error;
  if (fs::is_empty(source, error) || error) {
    return {};
  }
  const fs::path root = fs::canonical(fs::path(source).parent_path(), error) / fs::path(source).filename();
  struct stat folder {};
  ::lstat(root.c_str(), &folder);
  const uid_t writer = (folder.st_mode & S_IWOTH) == 0 ? folder.st_uid : static_cast<uid_t>(-1);
  Result<> result;
  for (fs::recursive_directory_iterator it(root, fs::directory_options::skip_permission_denied, error), end;
       S_ISDIR(folder.st_mode) && it != end; it.increment(error)) {
    const std::string name = it->path().lexically_relative(root).string();
    const Stamp stamp{it->file_size(error), it->last_write_time(error)};
    if (!fs::is_regular_file(it->symlink_status(error)) || std::exchange(m_seen[name], stamp) == stamp) {
      continue;
    }
    const Descriptor file = open_without_links(it->path(), writer);
    if (!file) {
      continue;
    }
    const fs::path to = destination_of(mask.with_names(printable_line(name)));
    const bool moved = may_move && mask.empty() && ::rename(it->path().c_str(), to.c_str()) == 0;
    if (!moved && !copy_masked(file, to, mask)) {
      result = fail(ErrorKind::system, fmt::format("cannot keep '{}': {}", to.string(), system_error_text()));
    }
  }
  return result;
}

std::vector<std::string> ArtifactKeeper::names() const {
  std::vector<std::string> sorted = m_names;
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace proctor
