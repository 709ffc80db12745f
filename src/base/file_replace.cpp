#include "base/file_replace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/digest.hpp"
#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

tl::unexpected<Error> cannot_write(const std::string& path) {
  return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", path, system_error_text()));
}

tl::unexpected<Error> changed_meanwhile(const std::string& path) {
  return fail(ErrorKind::conflict,
              fmt::format("'{}' was changed meanwhile, or another program is writing it, so it was left as "
                          "it is; run the command again",
                          path));
}

// Also follows a link whose target does not exist yet.
fs::path behind_links(const std::string& path) {
  constexpr int k_most_links = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int links = 0; links < k_most_links && fs::is_symlink(target, error); ++links) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

bool file_holds(const std::string& path, std::string_view content) {
  const auto found = read_file(path);
  return found && *found == content;
}

// Delays signals, so that they cannot end the process between two steps that belong together.
class DelayedSignals {
 public:
  DelayedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &m_before);
  }
  DelayedSignals(const DelayedSignals&) = delete;
  ~DelayedSignals() { ::pthread_sigmask(SIG_SETMASK, &m_before, nullptr); }

 private:
  sigset_t m_before{};
};

// The new content of a file. Where the file system allows it, the draft has no name until it is complete, so
// a process that is killed leaves nothing behind. Functions that return false have set errno.
class FileDraft {
 public:
  FileDraft(const fs::path& target, mode_t mode)
      : m_name(target.parent_path() / fmt::format("{}{}-{}", k_draft_prefix, ::getpid(), random_token())) {
    std::error_code ignored;  // if the folder cannot be created, `open` fails and says why
    fs::create_directories(target.parent_path(), ignored);
    if (::access("/proc/self/fd", X_OK) == 0) {
      m_file = Descriptor(::open(target.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
    }
    if (!m_file) {
      m_file = Descriptor(::open(m_name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      m_has_name = static_cast<bool>(m_file);
    }
  }
  FileDraft(const FileDraft&) = delete;
  ~FileDraft() {
    if (m_has_name) {
      ::unlink(m_name.c_str());
    }
  }

  int fd() const { return m_file.get(); }
  const std::string& name() const { return m_name; }

  bool write(std::string_view content) const {
    return m_file && write_all(fd(), content) && ::fsync(fd()) == 0;
  }

  bool link() {
    const std::string own_path = fmt::format("/proc/self/fd/{}", fd());
    m_has_name =
        m_has_name || ::linkat(AT_FDCWD, own_path.c_str(), AT_FDCWD, m_name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    return m_has_name;
  }

  bool move_to(const fs::path& target, unsigned flags) const {
    return ::renameat2(AT_FDCWD, m_name.c_str(), AT_FDCWD, target.c_str(), flags) == 0;
  }

 private:
  DelayedSignals m_delayed;
  std::string m_name;
  Descriptor m_file;
  bool m_has_name = false;
};

// SIGKILL can leave a draft behind in the moment for which it has a name.
void remove_drafts_of_dead_processes(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const std::string name = it->path().filename();
    if (!name.starts_with(k_draft_prefix)) {
      continue;
    }
    const auto pid = parse_integer(split(std::string_view(name).substr(k_draft_prefix.size()), '-').front());
    if (pid && ::kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH) {
      ::unlink(it->path().c_str());
    }
  }
}

std::string attribute_names(int fd) {
  std::string names(static_cast<size_t>(std::max<ssize_t>(::flistxattr(fd, nullptr, 0), 0)), '\0');
  names.resize(static_cast<size_t>(std::max<ssize_t>(::flistxattr(fd, names.data(), names.size()), 0)));
  return names;
}

// Access control lists are extended attributes. Labels under "security." are the system's to give.
bool copy_attributes(int from, int to) {
  constexpr size_t k_longest_value = 65536;
  ::fremovexattr(to, "system.posix_acl_access");  // inherited from the folder
  const std::string names = attribute_names(from);
  std::string value(k_longest_value, '\0');
  return std::ranges::all_of(split(names, '\0'), [&](std::string_view part) {
    const std::string name(part);
    if (name.empty() || name.starts_with("security.")) {
      return true;
    }
    const ssize_t size = ::fgetxattr(from, name.c_str(), value.data(), value.size());
    return size >= 0 && ::fsetxattr(to, name.c_str(), value.data(), static_cast<size_t>(size), 0) == 0;
  });
}

// While a process has a lease on a file, others wait in `open`. The kernel refuses a lease with EAGAIN if the
// file is open in a way that conflicts with it.
bool take_lease(int fd, int kind) {
  // The kernel tells the holder of each waiting process with a signal. Unlike SIGIO, this one is harmless.
  return ::fcntl(fd, F_SETSIG, SIGURG) == 0 && ::fcntl(fd, F_SETLEASE, kind) == 0;
}

bool is_being_written(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || take_lease(file.get(), F_RDLCK) || errno != EAGAIN) {
    return false;
  }
  // Where a lock needs a descriptor that can write, the lock of this very edit stands in the way of a lease.
  return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EBADF;
}

bool write_at(const Descriptor& file, size_t offset, std::string_view bytes) {
  return ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) >= 0 && write_all(file.get(), bytes);
}

bool is_same_file(const Descriptor& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.get(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

Result<> overwrite_in_place(const std::string& path, std::string_view expected, std::string_view content) {
  const DelayedSignals delayed;
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) {
    return cannot_write(path);
  }
  // Only the file's owner gets a lease, and only on some file systems, so the edit goes on without one.
  take_lease(file.get(), F_WRLCK);
  std::string found(expected.size() + 1, '\0');
  found.resize(static_cast<size_t>(std::max<ssize_t>(::pread(file.get(), found.data(), found.size(), 0), 0)));
  if (found != expected || !is_same_file(file, path)) {
    return changed_meanwhile(path);
  }
  // The file grows first, so that a full disk shows before any old byte is overwritten.
  const size_t common = std::min(expected.size(), content.size());
  if (write_at(file, common, content.substr(common)) && write_at(file, 0, content.substr(0, common)) &&
      (content.size() >= expected.size() || ::ftruncate(file.get(), static_cast<off_t>(common)) == 0) &&
      ::fsync(file.get()) == 0) {
    return is_same_file(file, path) ? Result<>{} : changed_meanwhile(path);
  }
  auto failure = cannot_write(path);
  if (::ftruncate(file.get(), static_cast<off_t>(expected.size())) == 0) {
    write_at(file, 0, expected);
  }
  return failure;
}

// Exchanging the two files leaves the old one at hand, so a change is noticed however late it came.
Result<> exchange_with_draft(FileDraft& draft, const std::string& path, const fs::path& target,
                             std::string_view expected, std::string_view content) {
  if (!file_holds(target, expected)) {
    return changed_meanwhile(path);
  }
  if (!draft.link()) {
    return cannot_write(path);
  }
  if (!draft.move_to(target, RENAME_EXCHANGE)) {
    if (errno == EBUSY) {  // the file is a mount point, as in a container
      return overwrite_in_place(path, expected, content);
    }
    // Some file systems, such as NFS, cannot exchange files.
    if (!file_holds(target, expected)) {
      return changed_meanwhile(path);
    }
    return ::rename(draft.name().c_str(), target.c_str()) == 0 ? Result<>{} : cannot_write(path);
  }
  if (!is_being_written(draft.name()) && file_holds(draft.name(), expected)) {
    return {};
  }
  if (draft.move_to(target, RENAME_EXCHANGE) && file_holds(draft.name(), content)) {
    return changed_meanwhile(path);
  }
  // Both files now hold something that another program wrote.
  const std::string kept = fmt::format("{}.{}.saved", target.string(), random_token());
  if (::rename(draft.name().c_str(), kept.c_str()) != 0) {
    return cannot_write(path);
  }
  return fail(ErrorKind::conflict,
              fmt::format("'{}' was changed twice meanwhile; merge '{}' into it, and run the command again",
                          path, kept));
}

Result<> create_edited_file(const std::string& path, const fs::path& target, std::string_view content) {
  FileDraft draft(target, 0666);
  if (!draft.write(content) || !draft.link()) {
    return cannot_write(path);
  }
  // A file system that lacks RENAME_NOREPLACE refuses an existing name to `link` instead.
  if (draft.move_to(target, RENAME_NOREPLACE) || ::link(draft.name().c_str(), target.c_str()) == 0) {
    return {};
  }
  return errno == EEXIST ? changed_meanwhile(path) : cannot_write(path);
}

}  // namespace

Result<> replace_file(const std::string& path, std::string_view content) {
  const fs::path target = behind_links(path);
  struct stat old {};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  FileDraft draft(target, exists ? 0600 : 0666);
  if (!draft.write(content)) {
    return cannot_write(path);
  }
  if (exists) {
    // Only root can give a file away, but any member of the group can keep the group.
    [[maybe_unused]] const bool kept = ::fchown(draft.fd(), old.st_uid, old.st_gid) == 0 ||
                                       ::fchown(draft.fd(), static_cast<uid_t>(-1), old.st_gid) == 0;
  }
  if ((exists && ::fchmod(draft.fd(), old.st_mode & 07777U) != 0) || !draft.link() ||
      ::rename(draft.name().c_str(), target.c_str()) != 0) {
    return cannot_write(path);
  }
  return {};
}

Result<Descriptor> lock_for_edit(const std::string& path) {
  const auto file_or_nearest_folder = [&] {
    std::error_code ignored;
    fs::path nearest = fs::weakly_canonical(behind_links(path), ignored);
    while (!fs::is_regular_file(nearest, ignored) && !fs::is_directory(nearest, ignored) &&
           nearest.has_relative_path()) {
      nearest = nearest.parent_path();
    }
    return nearest;
  };
  // The edit that this one has waited for may have created or replaced the file.
  while (true) {
    const fs::path locked = file_or_nearest_folder();
    auto lock = lock_file(locked, {.wait = true});
    if (const fs::path now = file_or_nearest_folder(); lock ? is_same_file(*lock, now) : now == locked) {
      return lock;
    }
  }
}

Result<> save_edited_file(const std::string& path, std::string_view expected, std::string_view content) {
  if (auto writable = check_writable(path); !writable) {
    return writable;
  }
  const fs::path target = behind_links(path);
  remove_drafts_of_dead_processes(target.parent_path());
  Descriptor file(::open(target.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno == ENOENT) {
    return expected.empty() ? create_edited_file(path, target, content) : changed_meanwhile(path);
  }
  struct stat old {};
  if (!file || ::fstat(file.get(), &old) != 0) {
    return cannot_write(path);
  }
  if (!S_ISREG(old.st_mode)) {
    return write_file_atomically(path, content);
  }
  FileDraft draft(target, 0600);
  const bool keeps_all = old.st_nlink == 1 && ::fchown(draft.fd(), old.st_uid, old.st_gid) == 0 &&
                         copy_attributes(file.get(), draft.fd()) &&
                         ::fchmod(draft.fd(), old.st_mode & 07777U) == 0;
  file.reset();  // an open descriptor would stand in the way of a lease
  if (!keeps_all) {
    return overwrite_in_place(path, expected, content);
  }
  return draft.write(content) ? exchange_with_draft(draft, path, target, expected, content)
                              : cannot_write(path);
}

}  // namespace proctor
