#include "inputs/output_tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/file_replace.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Set-user-ID and the like are dropped, because Proctor may write as another user than the step did.
constexpr uint32_t k_kept_permissions = S_IRWXU | S_IRWXG | S_IRWXO;
constexpr size_t k_deepest_output = 200;

std::string last_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

tl::unexpected<Error> cannot(std::string_view verb, const std::string& path) {
  const std::string reason = system_error_text();
  return fail(ErrorKind::system, fmt::format("cannot {} '{}': {}", verb, printable_line(path), reason));
}

tl::unexpected<Error> unfit_output(const std::string& path, std::string_view what) {
  return fail(ErrorKind::invalid_input, fmt::format("'{}' {}", abridged(printable_line(path), 200), what));
}

Descriptor open_subfolder(int parent, const std::string& name) {
  return Descriptor(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// Returns the names in a folder, and makes it writable if that is wanted.
Result<std::set<std::string>> names_in_folder(const Descriptor& folder, const std::string& path,
                                              bool to_write) {
  if (static_cast<size_t>(std::ranges::count(path, '/')) > k_deepest_output) {
    return unfit_output(path, "lies too deep");
  }
  const auto entries = folder ? list_folder(folder.get()) : std::nullopt;
  if (!entries) {
    return cannot("read", path);
  }
  if (const uint32_t mode = stamp_at(folder.get(), "").value_or(FileStamp{}).mode;
      to_write && (mode & S_IRWXU) != S_IRWXU) {
    ::fchmod(folder.get(), (mode & k_kept_permissions) | S_IRWXU);
  }
  std::set<std::string> names;
  for (const FolderEntry& entry : *entries) {
    names.insert(entry.name);
  }
  return names;
}

std::array<timespec, 2> times_of(const KeptEntry& entry) {
  constexpr int64_t k_second = 1'000'000'000;
  const int64_t modified = std::max<int64_t>(entry.modified_ns, 0);
  return {{{0, UTIME_OMIT}, {modified / k_second, modified % k_second}}};
}

}  // namespace

std::string path_of_descriptor(int file) {
  return "/proc/self/fd/" + std::to_string(file);
}

// When the server runs as root, what it writes must belong to the tests' user, like the rest of the checkout.
bool OutputTree::give_to_owner(int parent, const std::string& name) const {
  struct stat root {};
  return ::geteuid() != 0 || ::stat(m_root.c_str(), &root) != 0 || root.st_uid == 0 ||
         ::fchownat(parent, name.c_str(), root.st_uid, root.st_gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}

Result<Descriptor> OutputTree::open_parent(const std::string& path, bool create) const {
  Descriptor folder = open_subfolder(AT_FDCWD, m_root);
  const auto names = split(path, '/');
  for (size_t index = 0; folder && index + 1 < names.size(); ++index) {
    const std::string name(names[index]);
    if (S_ISLNK(stamp_at(folder.get(), name).value_or(FileStamp{}).mode)) {
      return unfit_output(path, "lies behind a link");
    }
    const bool is_new = create && ::mkdirat(folder.get(), name.c_str(), k_kept_permissions) == 0;
    folder = open_subfolder(folder.get(), name);
    if (is_new && folder) {
      give_to_owner(folder.get(), "");
    }
  }
  if (!folder) {
    return errno == ENOENT ? unfit_output(path, "does not exist") : cannot("reach", path);
  }
  return folder;
}

Result<OutputManifest> OutputTree::read(const std::vector<std::string>& outputs, const Saver& save) {
  OutputManifest manifest{m_root, {}};
  for (const std::string& output : outputs) {
    const auto read = open_parent(output, false).and_then([&](const Descriptor& parent) -> Result<> {
      const auto stamp = stamp_at(parent.get(), last_name(output));
      if (!stamp || S_ISLNK(stamp->mode)) {
        return unfit_output(output,
                            stamp ? "is a link, so what it leads to would not be kept" : "does not exist");
      }
      return read_entry(parent.get(), output, manifest, save);
    });
    if (!read) {
      return fail(read.error());
    }
  }
  return manifest;
}

Result<KeptEntry> OutputTree::read_leaf(int parent, const std::string& path, const FileStamp& stamp,
                                        const Saver& save) {
  const std::string name = last_name(path);
  KeptEntry entry{stamp.mode & (S_IFMT | k_kept_permissions), stamp.modified_ns, ""};
  if (S_ISLNK(stamp.mode)) {
    std::array<char, PATH_MAX> text;
    const ssize_t length = ::readlinkat(parent, name.c_str(), text.data(), text.size());
    if (length < 0) {
      return cannot("read", path);
    }
    entry.content.assign(text.data(), static_cast<size_t>(length));
    return entry;
  }
  if (!S_ISREG(stamp.mode)) {
    return unfit_output(path, "is a pipe, a socket or a device");
  }
  const Descriptor file(::openat(parent, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) {
    return cannot("read", path);
  }
  const auto is_unchanged = [&]() -> Result<> {
    return stamp_at(file.get(), "") == stamp ? Result<>{} : unfit_output(path, "is still being written");
  };
  return is_unchanged()
      .and_then([&] { return m_cache.of(path_of_descriptor(file.get()), stamp); })
      .and_then([&](const FileDigest& digest) { return save(file.get(), entry.content = to_hex(digest)); })
      .and_then(is_unchanged)
      .map([&] { return entry; });
}

Result<> OutputTree::read_entry(int parent, const std::string& path, OutputManifest& manifest,
                                const Saver& save) {
  if (m_left_alone.contains(path)) {
    return {};
  }
  const auto stamp = stamp_at(parent, last_name(path));
  if (!stamp) {
    return cannot("read", path);
  }
  if (!S_ISDIR(stamp->mode)) {
    return read_leaf(parent, path, *stamp, save).map([&](const KeptEntry& entry) {
      manifest.entries[path] = entry;
    });
  }
  manifest.entries[path] = {stamp->mode & (S_IFMT | k_kept_permissions), stamp->modified_ns, ""};
  const Descriptor folder = open_subfolder(parent, last_name(path));
  return names_in_folder(folder, path, false).and_then([&](const std::set<std::string>& names) {
    Result<> read;
    for (auto name = names.begin(); read && name != names.end(); ++name) {
      read = read_entry(folder.get(), path + "/" + *name, manifest, save);
    }
    return read;
  });
}

Result<> OutputTree::write(const std::vector<std::string>& outputs, const OutputManifest& manifest,
                           const Loader& load) {
  Result<> written;
  for (auto output = outputs.begin(); written && output != outputs.end(); ++output) {
    written = open_parent(*output, true).and_then([&](const Descriptor& parent) -> Result<> {
      if (S_ISLNK(stamp_at(parent.get(), last_name(*output)).value_or(FileStamp{}).mode)) {
        return unfit_output(*output, "is now a link");
      }
      return write_entry(parent.get(), *output, manifest, load);
    });
  }
  return written;
}

Result<> OutputTree::write_entry(int parent, const std::string& path, const OutputManifest& manifest,
                                 const Loader& load) {
  const auto wanted = manifest.entries.find(path);
  if (m_left_alone.contains(path) || wanted == manifest.entries.end()) {
    return remove(parent, path);
  }
  const auto present = stamp_at(parent, last_name(path));
  if (present && S_ISDIR(present->mode) != S_ISDIR(wanted->second.mode)) {
    if (auto removed = remove(parent, path); !removed) {
      return removed;
    }
  }
  if (S_ISDIR(wanted->second.mode)) {
    return write_folder(parent, path, manifest, load);
  }
  const auto ignore_content = [](int, const std::string&) { return Result<>{}; };
  if (present && present->modified_ns == wanted->second.modified_ns &&
      read_leaf(parent, path, *present, ignore_content) == wanted->second) {
    return {};
  }
  return write_leaf(parent, path, wanted->second, load);
}

Result<> OutputTree::write_folder(int parent, const std::string& path, const OutputManifest& manifest,
                                  const Loader& load) {
  const bool is_new = ::mkdirat(parent, last_name(path).c_str(), S_IRWXU) == 0;
  if (!is_new && errno != EEXIST) {
    return cannot("write", path);
  }
  const Descriptor folder = open_subfolder(parent, last_name(path));
  auto names = names_in_folder(folder, path, true);
  if (!names) {
    return fail(names.error());
  }
  const std::string prefix = path + "/";
  for (auto inner = manifest.entries.lower_bound(prefix);
       inner != manifest.entries.end() && inner->first.starts_with(prefix); ++inner) {
    if (inner->first.find('/', prefix.size()) == std::string::npos) {
      names->insert(inner->first.substr(prefix.size()));
    }
  }
  for (const std::string& name : *names) {
    if (auto written = write_entry(folder.get(), prefix + name, manifest, load); !written) {
      return written;
    }
  }
  const KeptEntry& entry = manifest.entries.at(path);
  const FileStamp now = stamp_at(folder.get(), "").value_or(FileStamp{});
  if ((is_new && !give_to_owner(folder.get(), "")) ||
      (((now.mode ^ entry.mode) & k_kept_permissions) != 0 &&
       ::fchmod(folder.get(), entry.mode & k_kept_permissions) != 0) ||
      (now.modified_ns != entry.modified_ns && ::futimens(folder.get(), times_of(entry).data()) != 0)) {
    return cannot("write", path);
  }
  return {};
}

// A file gets its name only when it is whole, so a build tool never takes half a file for a finished one. It
// also gets its old time, by which such a tool knows what to build again.
Result<> OutputTree::write_leaf(int parent, const std::string& path, const KeptEntry& entry,
                                const Loader& load) const {
  const std::string temporary = std::string(k_draft_prefix) + random_token();
  const auto create = [&]() -> Result<> {
    if (S_ISLNK(entry.mode)) {
      const bool made =
          ::symlinkat(entry.content.c_str(), parent, temporary.c_str()) == 0 &&
          give_to_owner(parent, temporary) &&
          ::utimensat(parent, temporary.c_str(), times_of(entry).data(), AT_SYMLINK_NOFOLLOW) == 0;
      return made ? Result<>{} : cannot("write", path);
    }
    const Descriptor file(::openat(parent, temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    return (file ? load(entry.content, file.get()) : cannot("write", path)).and_then([&] {
      const bool made = ::fchmod(file.get(), entry.mode & k_kept_permissions) == 0 &&
                        ::futimens(file.get(), times_of(entry).data()) == 0 && give_to_owner(file.get(), "");
      return made ? Result<>{} : cannot("write", path);
    });
  };
  auto written = create().and_then([&] {
    return ::renameat(parent, temporary.c_str(), parent, last_name(path).c_str()) == 0
               ? Result<>{}
               : cannot("write", path);
  });
  if (!written) {
    ::unlinkat(parent, temporary.c_str(), 0);
  }
  return written;
}

Result<> OutputTree::remove(int parent, const std::string& path) const {
  const std::string name = last_name(path);
  if (m_left_alone.contains(path) || ::unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) {
    return {};
  }
  const Descriptor folder = open_subfolder(parent, name);
  if (!folder) {
    return cannot("delete", path);
  }
  return names_in_folder(folder, path, true).and_then([&](const std::set<std::string>& names) -> Result<> {
    for (const std::string& inner : names) {
      if (auto removed = remove(folder.get(), path + "/" + inner); !removed) {
        return removed;
      }
    }
    const auto staying = m_left_alone.lower_bound(path + "/");
    const bool must_stay = staying != m_left_alone.end() && is_within(*staying, path);
    return must_stay || ::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 ? Result<>{}
                                                                            : cannot("delete", path);
  });
}

}  // namespace proctor
