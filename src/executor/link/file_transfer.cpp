#include "executor/link/file_transfer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/digest.hpp"
#include "base/file_replace.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

struct OutgoingFile {
  FileStamp stamp;
  std::string target;
  Descriptor content;
};

std::string portable_target(const std::string& root, const std::string& path, const std::string& target) {
  namespace fs = std::filesystem;
  if (!is_within(target, root)) {
    return target;
  }
  return fs::path(target).lexically_normal().lexically_relative(fs::path(root + "/" + path).parent_path());
}

// The stamp is taken before the content, so a file that changes meanwhile differs from it afterwards.
Result<OutgoingFile> open_outgoing(const FileTree& tree, const std::string& path, bool settles) {
  const auto parent = tree.open_parent(path, false);
  if (!parent) {
    return fail(parent.error());
  }
  const std::string name = entry_name(path);
  const auto stamp = settles ? settled_stamp_at(parent->get(), name) : stamp_at(parent->get(), name);
  OutgoingFile file{travelling_stamp(stamp.value_or(FileStamp{}))};
  if (S_ISLNK(file.stamp.mode)) {
    std::array<char, PATH_MAX> buffer{};
    if (::readlinkat(parent->get(), name.c_str(), buffer.data(), buffer.size() - 1) > 0) {
      file.target = portable_target(tree.root(), path, buffer.data());
    }
  } else if (S_ISREG(file.stamp.mode)) {
    file.content =
        Descriptor(::openat(parent->get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  }
  if (!S_ISDIR(file.stamp.mode) && file.target.empty() && !file.content) {
    return fail(tree.error_about("read", path));
  }
  return file;
}

// No more than the stamp's size is sent, or a file that keeps growing would never end.
void queue_outgoing(const FileSender& sender, const std::string& name,
                    const std::function<Result<OutgoingFile>()>& open) {
  constexpr uint64_t k_chunk_bytes = uint64_t{60} << 10U;
  sender.connection.queue(sender.lane, [=, file = std::shared_ptr<OutgoingFile>(),
                                        left = uint64_t{0}]() mutable {
    if (!file) {
      auto opened = open();
      if (!opened) {
        sender.on_error(opened.error());
        return false;
      }
      file = std::make_shared<OutgoingFile>(std::move(*opened));
      left = file->content ? file->stamp.size : 0;
      sender.connection.send(
          {FrameKind::file, {sender.lane, sender.area, name, file->stamp.text(), file->target}});
    }
    Frame data{FrameKind::data, {sender.lane, std::string(std::min(left, k_chunk_bytes), '\0')}};
    std::string& bytes = data.fields.back();
    const ssize_t count = left == 0 ? 0 : ::read(file->content.get(), bytes.data(), bytes.size());
    if (count < 0) {
      sender.on_error({ErrorKind::system, fmt::format("cannot read '{}': {}", name, system_error_text())});
      return false;
    }
    bytes.resize(static_cast<size_t>(count));
    left -= bytes.size();
    sender.connection.send(count > 0 ? data : Frame{FrameKind::file_end, {sender.lane}});
    return count > 0;
  });
}

}  // namespace

void FileSender::queue(const std::string& path, const std::string& prefix) const {
  queue_outgoing(*this, prefix + path, [&from = tree, path, settles = area == k_workspace_area] {
    return open_outgoing(from, path, settles);
  });
}

void FileSender::queue_program(const std::string& source, const std::string& path) const {
  queue_outgoing(*this, path, [source]() -> Result<OutgoingFile> {
    Descriptor content(::open(source.c_str(), O_RDONLY | O_CLOEXEC));
    auto stamp = content ? stamp_at(content.get(), "") : std::nullopt;
    if (!stamp) {
      return fail(ErrorKind::invalid_input, fmt::format("cannot read '{}': {}", source, system_error_text()));
    }
    stamp->mode = S_IFREG | 0755;
    return OutgoingFile{*stamp, "", std::move(content)};
  });
}

// After a name, ".." would start from wherever that name leads, if it is a link.
std::optional<std::string> link_destination(const std::string& path, const std::string& target) {
  std::vector<std::string> names;
  for (const std::string_view name : split(path, '/')) {
    names.emplace_back(name);
  }
  names.pop_back();
  bool has_descended = false;
  for (const std::string_view name : split(target, '/')) {
    if (name == "..") {
      if (has_descended || names.empty()) {
        return std::nullopt;
      }
      names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.emplace_back(name);
      has_descended = true;
    }
  }
  const bool is_relative = !target.empty() && target.front() != '/' && target.find('\0') == std::string::npos;
  return is_relative ? std::optional(join(names, "/")) : std::nullopt;
}

IncomingFile::IncomingFile(FileTree tree, std::string path, Descriptor parent, const Frame& header,
                           bool replaces_folders)
    : m_tree(std::move(tree)),
      m_path(std::move(path)),
      m_parent(std::move(parent)),
      m_source(parse_stamp(header.text(3))),
      m_replaces_folders(replaces_folders) {}

IncomingFile::~IncomingFile() {
  if (m_parent && !m_draft.empty()) {
    ::unlinkat(m_parent.get(), m_draft.c_str(), 0);
  }
}

Result<IncomingFile> IncomingFile::begin(const FileTree& tree, const std::string& path, const Frame& header,
                                         bool replaces_folders) {
  auto parent = tree.open_parent(path, true);
  if (!parent) {
    return fail(parent.error());
  }
  IncomingFile file(tree, path, std::move(*parent), header, replaces_folders);
  if (S_ISDIR(file.m_source.mode)) {
    return file;
  }
  const int folder = file.m_parent.get();
  file.m_draft = std::string(k_draft_prefix) + random_token();
  if (!S_ISLNK(file.m_source.mode)) {
    file.m_file =
        Descriptor(::openat(folder, file.m_draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  }
  if (S_ISLNK(file.m_source.mode) ? ::symlinkat(header.text(4).c_str(), folder, file.m_draft.c_str()) != 0
                                  : !file.m_file) {
    return fail(tree.error_about("write", path));
  }
  return file;
}

Result<> IncomingFile::append(std::string_view bytes) {
  return write_all(m_file.get(), bytes) ? Result<>{} : fail(m_tree.error_about("write", m_path));
}

// Its owner can always write to a folder, so that its content can follow.
bool IncomingFile::place_folder() const {
  const std::string name = entry_name(m_path);
  ::unlinkat(m_parent.get(), name.c_str(), 0);  // this leaves a folder alone
  if (::mkdirat(m_parent.get(), name.c_str(), 0700) == 0) {
    give_to_folder_owner(m_parent.get(), name);
  } else if (errno != EEXIST) {
    return false;
  }
  const Descriptor folder(
      ::openat(m_parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return folder && (::fchmod(folder.get(), (m_source.mode & 0777U) | 0700U) == 0 || errno == EPERM);
}

// A build tool compares times of modification, so those travel too.
bool IncomingFile::place_draft() {
  constexpr int64_t k_ns_per_second = 1'000'000'000;
  const int64_t modified = std::max<int64_t>(m_source.modified_ns, 0);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {modified / k_ns_per_second, modified % k_ns_per_second}}};
  // NFS reports a full disk only when a file is closed.
  if (m_file && (::close(::dup(m_file.get())) != 0 || ::fchmod(m_file.get(), m_source.mode & 0777U) != 0)) {
    return false;
  }
  m_file.reset();
  ::utimensat(m_parent.get(), m_draft.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  give_to_folder_owner(m_parent.get(), m_draft);
  const auto rename = [&] {
    return ::renameat(m_parent.get(), m_draft.c_str(), m_parent.get(), entry_name(m_path).c_str()) == 0;
  };
  const bool is_in_place =
      rename() || (errno == EISDIR && m_tree.remove(m_path, m_replaces_folders) && rename());
  if (!is_in_place) {
    return false;
  }
  m_draft.clear();
  return true;
}

Result<FileStamp> IncomingFile::finish() {
  const bool is_placed = S_ISDIR(m_source.mode) ? place_folder() : place_draft();
  const auto stamp = is_placed ? stamp_at(m_parent.get(), entry_name(m_path)) : std::nullopt;
  return stamp ? Result<FileStamp>(travelling_stamp(*stamp)) : fail(m_tree.error_about("write", m_path));
}

}  // namespace proctor
