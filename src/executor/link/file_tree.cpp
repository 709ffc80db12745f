#include "executor/link/file_tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <utility>

#include "base/encoding.hpp"
#include "base/file_replace.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

Descriptor open_subfolder(int parent, const std::string& name, int flags) {
  return Descriptor(::openat(parent, name.c_str(), flags | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// Python's bytecode names the path at which it was compiled.
bool is_name_that_stays(std::string_view name) {
  return equal_ignoring_case(name, ".git") || name == "__pycache__" || name.starts_with(k_draft_prefix);
}

bool remove_entry(int parent, const std::string& name, bool with_content) {
  if (::unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) {
    return true;
  }
  if (const Descriptor folder = with_content ? open_subfolder(parent, name, O_RDONLY) : Descriptor()) {
    ::fchmod(folder.get(), 0700);
    for (const FolderEntry& entry : list_folder(folder.get()).value_or(FolderEntries{})) {
      remove_entry(folder.get(), entry.name, true);
    }
  }
  return ::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
}

Result<> unless_out_of_reach(Error error) {
  return error.kind != ErrorKind::system ? Result<>{} : fail(std::move(error));
}

}  // namespace

FileStamp travelling_stamp(FileStamp stamp) {
  stamp.device = stamp.links = 0;
  return S_ISDIR(stamp.mode) ? FileStamp{.mode = stamp.mode} : stamp;
}

FileStamp parse_stamp(std::string_view text) {
  const auto words = split(text, ' ');
  const auto read = [&](size_t index, auto& number, int base) {
    return index < words.size() &&
           std::from_chars(words[index].data(), words[index].data() + words[index].size(), number, base).ec ==
               std::errc();
  };
  FileStamp stamp;
  const bool is_valid = read(0, stamp.inode, 10) && read(1, stamp.size, 10) &&
                        read(2, stamp.modified_ns, 10) && read(3, stamp.changed_ns, 10) &&
                        read(4, stamp.mode, 8);
  return is_valid ? stamp : FileStamp{};
}

bool is_plain_path(std::string_view path) {
  return !path.empty() && path.find('\0') == std::string_view::npos &&
         std::ranges::none_of(split(path, '/'), [](std::string_view name) {
           return name.empty() || name == "." || name == "..";
         });
}

std::string entry_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

void give_to_folder_owner(int folder, const std::string& name) {
  if (struct stat owner{}; ::geteuid() == 0 && ::fstat(folder, &owner) == 0 && owner.st_uid != 0) {
    [[maybe_unused]] const int ignored =  // a file system may not know owners
        ::fchownat(folder, name.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW);
  }
}

FileTree::FileTree(std::string root, std::vector<std::string> excluded)
    : m_root(std::move(root)), m_excluded(std::move(excluded)) {}

bool FileTree::travels(std::string_view path) const {
  return is_plain_path(path) && std::ranges::none_of(split(path, '/'), is_name_that_stays) &&
         std::ranges::none_of(m_excluded, [&](const std::string& folder) { return is_within(path, folder); });
}

Error FileTree::error_about(std::string_view verb, const std::string& path) const {
  const ErrorKind kind = errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? ErrorKind::not_found
                         : errno == EACCES                                     ? ErrorKind::invalid_input
                                                                               : ErrorKind::system;
  const std::string why = system_error_text();
  return {kind, fmt::format("cannot {} '{}/{}': {}", verb, m_root, printable_line(path), why)};
}

Result<Descriptor> FileTree::open_parent(const std::string& path, bool create) const {
  if (!is_plain_path(path)) {
    return fail(ErrorKind::invalid_input,
                fmt::format("'{}' is no path in '{}'", printable_line(path), m_root));
  }
  Descriptor folder(::open(m_root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  auto names = split(path, '/');
  names.pop_back();
  for (size_t i = 0; folder && i < names.size(); ++i) {
    const std::string name(names[i]);
    Descriptor next = open_subfolder(folder.get(), name, O_PATH);
    if (!next && errno == ENOENT && create &&
        (::mkdirat(folder.get(), name.c_str(), 0777) == 0 || errno == EEXIST)) {
      give_to_folder_owner(folder.get(), name);
      next = open_subfolder(folder.get(), name, O_PATH);
    }
    if (!next) {
      return fail(error_about("reach", path));
    }
    folder = std::move(next);
  }
  return folder ? Result<Descriptor>(std::move(folder)) : fail(error_about("reach", path));
}

FileStamp FileTree::stamp(const std::string& path) const {
  const auto parent = open_parent(path, false);
  return travelling_stamp(
      (parent ? stamp_at(parent->get(), entry_name(path)) : std::nullopt).value_or(FileStamp{}));
}

Result<> FileTree::list_content(int folder, const std::string& path, const Visitor& visit, Show show) const {
  const auto entries = list_folder(folder);
  if (!entries) {
    return unless_out_of_reach(error_about("list", path));
  }
  for (const FolderEntry& entry : *entries) {
    if (auto listed = list_entry(folder, path.empty() ? entry.name : path + "/" + entry.name, visit, show);
        !listed) {
      return listed;
    }
  }
  return {};
}

Result<> FileTree::list_entry(int parent, const std::string& path, const Visitor& visit, Show show) const {
  const std::string name = entry_name(path);
  const auto stamp = stamp_at(parent, name);
  if (!stamp) {
    return unless_out_of_reach(error_about("examine", path));
  }
  const bool does_travel =
      travels(path) && (S_ISDIR(stamp->mode) || S_ISREG(stamp->mode) || S_ISLNK(stamp->mode));
  if (does_travel || show == Show::everything) {
    visit(path, travelling_stamp(*stamp));
  }
  if (!does_travel || !S_ISDIR(stamp->mode)) {
    return {};
  }
  const Descriptor folder = open_subfolder(parent, name, O_RDONLY);
  return folder ? list_content(folder.get(), path, visit, show)
                : unless_out_of_reach(error_about("list", path));
}

Result<> FileTree::list(const std::string& path, const Visitor& visit, Show show) const {
  if (path.empty()) {
    const Descriptor folder(::open(m_root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return folder ? list_content(folder.get(), path, visit, show) : fail(error_about("list", path));
  }
  const auto parent = open_parent(path, false);
  return parent ? list_entry(parent->get(), path, visit, show) : unless_out_of_reach(parent.error());
}

Result<> FileTree::remove(const std::string& path, bool with_content) const {
  const auto parent = open_parent(path, false);
  if (!parent) {
    return unless_out_of_reach(parent.error());
  }
  return remove_entry(parent->get(), entry_name(path), with_content) ? Result<>{}
                                                                     : fail(error_about("remove", path));
}

}  // namespace proctor
