#include "process/file_stamp.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <chrono>
#include <thread>

#include "base/descriptor.hpp"

namespace proctor {
namespace {

using std::chrono::nanoseconds;

constexpr int64_t k_ns_per_second = 1'000'000'000;

int64_t to_nanoseconds(const statx_timestamp& time) {
  // A time after the year 2262 wraps around, which does no harm to a value that is only compared.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * k_ns_per_second + time.tv_nsec);
}

// The kernel's clock for files ticks at least every 10 ms. Some file systems keep only every second second.
nanoseconds tick_of(const FileStamp& stamp) {
  return std::chrono::milliseconds(stamp.changed_ns % k_ns_per_second == 0 ? 2020 : 20);
}

nanoseconds time_until_settled(const FileStamp& stamp) {
  return nanoseconds(stamp.changed_ns) + tick_of(stamp) - std::chrono::system_clock::now().time_since_epoch();
}

}  // namespace

bool FileStamp::has_settled() const {
  return time_until_settled(*this) <= nanoseconds(0);
}

std::string FileStamp::text() const {
  return fmt::format("{} {} {} {} {:o}", inode, size, modified_ns, changed_ns, mode);
}

std::optional<FileStamp> stamp_at(int folder, const std::string& path, Links links) {
  struct statx file;
  // Without AT_STATX_FORCE_SYNC, NFS may answer from a cache that is a minute old.
  const int flags = AT_EMPTY_PATH | AT_STATX_FORCE_SYNC | (links == Links::keep ? AT_SYMLINK_NOFOLLOW : 0);
  if (::statx(folder, path.c_str(), flags, STATX_BASIC_STATS, &file) != 0) {
    return std::nullopt;
  }
  return FileStamp{makedev(file.stx_dev_major, file.stx_dev_minor),
                   file.stx_ino,
                   file.stx_size,
                   to_nanoseconds(file.stx_mtime),
                   to_nanoseconds(file.stx_ctime),
                   file.stx_mode,
                   file.stx_nlink};
}

std::optional<FileStamp> stamp_of(const std::string& path, Links links) {
  return stamp_at(AT_FDCWD, path, links);
}

std::optional<FileStamp> settled_stamp_at(int folder, const std::string& path, Links links) {
  const auto stamp = stamp_at(folder, path, links);
  // A time that is further ahead comes from another machine's clock, and waiting for it could take hours.
  if (!stamp || stamp->has_settled() || time_until_settled(*stamp) > tick_of(*stamp)) {
    return stamp;
  }
  std::this_thread::sleep_for(time_until_settled(*stamp));
  return stamp_at(folder, path, links);
}

std::optional<FolderEntries> list_folder(int folder) {
  FolderEntries entries;
  alignas(dirent64) std::array<char, 32768> buffer;
  ssize_t count = 0;
  while ((count = ::getdents64(folder, buffer.data(), buffer.size())) > 0) {
    for (ssize_t offset = 0; offset < count;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      offset += entry->d_reclen;
      std::string name = entry->d_name;
      if (name != "." && name != "..") {
        const bool is_folder = entry->d_type == DT_UNKNOWN
                                   ? S_ISDIR(stamp_at(folder, name).value_or(FileStamp{}).mode)
                                   : entry->d_type == DT_DIR;
        entries.push_back({std::move(name), is_folder});
      }
    }
  }
  return count == 0 ? std::optional(std::move(entries)) : std::nullopt;
}

std::optional<FolderEntries> list_folder(const std::string& path) {
  const Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder ? list_folder(folder.get()) : std::nullopt;
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder.empty() ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace proctor
