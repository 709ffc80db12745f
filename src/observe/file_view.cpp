#include "observe/file_view.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <string_view>

namespace proctor {
namespace {

FileFacts facts_of(const std::string& path, int flags) {
  using enum FileFacts::Kind;
  constexpr int64_t k_ns_per_second = 1'000'000'000;
  struct stat status {};
  if (::fstatat(AT_FDCWD, path.c_str(), &status, flags) != 0) {
    return {errno == ENOENT || errno == ENOTDIR || errno == ESRCH ? missing
            : errno == EACCES || errno == EPERM                   ? denied
                                                                  : unknown};
  }
  return {S_ISREG(status.st_mode)    ? file
          : S_ISDIR(status.st_mode)  ? folder
          : S_ISLNK(status.st_mode)  ? FileFacts::Kind::link
          : S_ISFIFO(status.st_mode) ? FileFacts::Kind::pipe
                                     : other,
          {status.st_dev, status.st_ino},
          status.st_ctim.tv_sec * k_ns_per_second + status.st_ctim.tv_nsec};
}

class SystemFiles final : public FileView {
 public:
  FileFacts examine(const std::string& path) const override { return facts_of(path, AT_SYMLINK_NOFOLLOW); }
  FileFacts examine_target(const std::string& path) const override { return facts_of(path, 0); }

  std::string link_text(const std::string& path) const override {
    std::array<char, PATH_MAX> text;
    const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
  }

  bool is_proc(const std::string& folder) const override {
    struct statfs status {};
    return ::statfs(folder.c_str(), &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
  }

  bool gives_privileges(const std::string& program, uid_t user) const override {
    struct stat status {};
    if (::stat(program.c_str(), &status) != 0) {
      return false;
    }
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != user) ||
           (user != 0 && ((status.st_mode & S_ISGID) != 0 ||
                          ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0));
  }

  std::optional<std::vector<std::string>> names(const std::string& folder) const override {
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()), close);
    if (!listing) {
      return std::nullopt;
    }
    std::vector<std::string> found;
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(listing.get());
      if (entry == nullptr && errno != 0) {
        return std::nullopt;
      }
      if (entry == nullptr) {
        std::ranges::sort(found);
        return found;
      }
      if (const std::string_view name = entry->d_name; name != "." && name != "..") {
        found.emplace_back(name);
      }
    }
  }
};

}  // namespace

const FileView& system_files() {
  static const SystemFiles files;
  return files;
}

}  // namespace proctor
