#include "observe/call_recorder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/text.hpp"
#include "observe/interpreters.hpp"

namespace proctor {
namespace {

using FileKind = FileFacts::Kind;

constexpr int k_x32_call_bit = 0x40000000;
constexpr int k_most_interpreters = 6;  // more than the kernel allows
// Such a file system shows no file of another one.
constexpr std::array<std::string_view, 8> k_empty_file_systems{"cgroup", "cgroup2", "devpts", "mqueue",
                                                               "proc",   "ramfs",   "sysfs",  "tmpfs"};

PathUse use_of_open(uint64_t flags) {
  const auto has = [&](int wanted) {
    return (flags & static_cast<uint64_t>(wanted)) == static_cast<uint64_t>(wanted);
  };
  if (has(O_PATH) || has(O_TMPFILE)) {
    return PathUse::open;
  }
  if (has(O_CREAT)) {
    return has(O_EXCL) ? PathUse::create : has(O_TRUNC) ? PathUse::replace : PathUse::append;
  }
  return has(O_WRONLY) || has(O_RDWR) || has(O_TRUNC) ? PathUse::update : PathUse::open;
}

bool is_below_top(const std::optional<FilePlace>& place) {
  return place && place->inside && !place->inside->empty();
}

}  // namespace

CallRecorder::CallRecorder(const std::string& top, AccessLog& log)
    : m_resolver(m_files, top), m_log(log), m_own_root(m_resolver.child({"/"}, "")) {}

std::optional<std::string> CallRecorder::locate(const std::string& absolute_path) const {
  if (!absolute_path.starts_with('/')) {
    return std::nullopt;
  }
  const ResolvedPath resolved =
      m_resolver.resolve({absolute_path, true, m_own_root, m_own_root, "/proc/self"});
  return resolved.is_complete ? resolved.end.inside : std::nullopt;
}

void CallRecorder::note_inherited_files() {
  const std::string folder = "/proc/self/fd/";
  for (const std::string& name : m_files.names(folder).value_or(std::vector<std::string>{})) {
    const int fd = static_cast<int>(parse_integer(name).value_or(0));
    if (fd > STDERR_FILENO && ::fcntl(fd, F_GETFD) == 0 && (::fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY) {
      note(m_resolver.behind_proc_link(folder + name), PathUse::open);
    }
  }
}

void CallRecorder::doubt(std::string text) {
  if (m_doubt.empty()) {
    m_doubt = std::move(text);
  }
}

// If the address is bad, the call fails without reading a file.
std::optional<std::string> CallRecorder::bytes_at(uint64_t address, size_t size) {
  std::string bytes(size, '\0');
  const iovec ours{bytes.data(), size};
  const iovec theirs{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  const ssize_t count = ::process_vm_readv(m_thread, &ours, 1, &theirs, 1, 0);
  if (count < 0 && errno != EFAULT) {
    doubt("Proctor may not read the memory of one of its processes");
  }
  return count == static_cast<ssize_t>(size) ? std::optional(std::move(bytes)) : std::nullopt;
}

// No read crosses the end of a page, because the next page may not exist.
std::optional<std::string> CallRecorder::text_at(uint64_t address) {
  constexpr size_t k_piece = 512;
  std::string text;
  while (address != 0 && text.size() < PATH_MAX) {
    const uint64_t next = address + text.size();
    const auto piece = bytes_at(next, k_piece - next % k_piece);
    if (!piece) {
      break;
    }
    const size_t end = piece->find('\0');
    text.append(*piece, 0, end);
    if (end != std::string::npos) {
      return text;
    }
  }
  return std::nullopt;
}

// A descriptor may be a bad one, but every thread has a working folder.
FilePlace CallRecorder::behind_descriptor(int fd) {
  FilePlace place =
      m_resolver.behind_proc_link(m_self + (fd == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(fd)));
  if (place.is(FileKind::denied) || (fd == AT_FDCWD && !place.facts.exists())) {
    doubt("/proc hides one of its processes from Proctor");
  }
  return place;
}

std::optional<uid_t> CallRecorder::user() const {
  struct stat process {};
  return ::stat(m_self.c_str(), &process) == 0 ? std::optional(process.st_uid) : std::nullopt;
}

std::optional<FilePlace> CallRecorder::follow(int folder, const std::string& text, bool follows_last_link,
                                              bool is_rooted_at_folder) {
  PathLookup lookup{.text = text, .follows_last_link = follows_last_link, .self = m_self};
  if (!text.starts_with('/') || is_rooted_at_folder) {
    lookup.start = behind_descriptor(folder);
  }
  lookup.root = is_rooted_at_folder   ? lookup.start
                : m_mounts_may_differ ? m_resolver.behind_proc_link(m_self + "/root")
                                      : m_own_root;
  ResolvedPath resolved = is_rooted_at_folder || m_mounts_may_differ
                              ? m_resolver.resolve(lookup)
                              : m_known_folders.resolve(std::move(lookup));
  for (const FilePlace& passed : resolved.way) {
    m_log.note(*passed.inside, PathUse::examine, passed.facts);
  }
  const FilePlace& end = resolved.end;
  if (end.is(FileKind::denied) || end.is(FileKind::unknown)) {
    // A process of the same user is refused too.
    if (end.is(FileKind::unknown) || user() != ::geteuid()) {
      doubt(fmt::format("Proctor could not follow the path '{}'", text));
    }
    return std::nullopt;
  }
  if (!resolved.is_complete) {
    note(end, PathUse::examine);
    return std::nullopt;
  }
  return std::move(resolved.end);
}

// Without a path, the call is about a descriptor. Its file was noted when it was opened.
std::optional<FilePlace> CallRecorder::follow(const PathArgument& path, bool is_rooted_at_folder) {
  const auto text = text_at(argument(path.path));
  if (!text || text->empty()) {
    return std::nullopt;
  }
  return follow(path.folder < 0 ? AT_FDCWD : static_cast<int>(argument(path.folder)), *text,
                path.follows_last_link == ((argument(path.flags) & path.opposite_flag) == 0),
                is_rooted_at_folder);
}

// Whether a folder can be replaced depends on what is in it.
void CallRecorder::note(const std::optional<FilePlace>& place, PathUse use) {
  if (place && place->inside) {
    if (use == PathUse::replace && place->is(FileKind::folder)) {
      note_listing(*place);
      use = PathUse::alter;
    }
    m_log.note(*place->inside, use, place->facts);
  }
}

void CallRecorder::note_listing(const FilePlace& folder) {
  if (folder.is(FileKind::denied) || folder.is(FileKind::unknown)) {
    doubt("Proctor could not tell which folder it listed");
  }
  if (!folder.inside || !folder.is(FileKind::folder) || m_log.has_listed(*folder.inside)) {
    return;
  }
  if (auto names = m_files.names(folder.path)) {
    m_log.note_listing(*folder.inside, std::move(*names));
  } else {
    doubt(fmt::format("Proctor could not list '{}'", *folder.inside));
  }
}

void CallRecorder::open(PathArgument path, uint64_t flags, bool is_rooted_at_folder) {
  const PathUse use = use_of_open(flags);
  path.follows_last_link = (flags & O_NOFOLLOW) == 0 && use != PathUse::create;
  const auto place = follow(path, is_rooted_at_folder);
  // The kernel does not follow this link, and so the call fails on it.
  note(place, place && place->is(FileKind::link) ? PathUse::examine : use);
  // A pipe that is reached through a link in /proc is one that the processes hold already.
  if (place && place->is(FileKind::pipe) && m_files.examine(place->path).kind == FileKind::pipe) {
    use_endpoint(*place, text_at(argument(path.path)).value_or(""));
  }
}

void CallRecorder::execute(const PathArgument& path) {
  std::string name = text_at(argument(path.path)).value_or("");
  auto program = name.empty() && path.folder >= 0 ? behind_descriptor(static_cast<int>(argument(path.folder)))
                                                  : follow(path);
  for (int depth = 0; program && depth < k_most_interpreters; ++depth) {
    note(program, PathUse::open);
    if (!program->is(FileKind::file)) {
      return;
    }
    doubt(doubt_about_program(name));
    if (m_has_no_new_privileges && m_files.gives_privileges(program->path, user().value_or(::geteuid()))) {
      m_has_withheld_privileges = true;
      doubt(fmt::format("it ran {}, which does not get its privileges while it is observed", name));
    }
    const auto interpreter = interpreter_of(program->path);
    if (!interpreter) {
      doubt(fmt::format("Proctor may not read the program {}", name));
    }
    name = interpreter.value_or("");
    program = name.empty() ? std::nullopt : follow(AT_FDCWD, name, true);
  }
}

// What leaves its place can be read under another name, so all of it counts as read.
void CallRecorder::move_tree(const FilePlace& from, const FilePlace& to) {
  note(from, PathUse::update);
  if (!from.facts.exists() || (!from.inside && !to.inside)) {
    return;
  }
  note(to, PathUse::replace);
  if (!from.is(FileKind::folder)) {
    return;
  }
  note_listing(from);
  for (const std::string& name : m_files.names(from.path).value_or(std::vector<std::string>{})) {
    move_tree(m_resolver.child(from, name), m_resolver.child(to, name));
  }
}

void CallRecorder::rename(const SystemCall& call) {
  const auto from = follow(call.first);
  const auto to = follow(call.second);
  const uint64_t flags = argument(call.flags);
  if (!from || !to) {
    note(from, PathUse::examine);
    note(to, PathUse::examine);
    return;
  }
  if ((flags & RENAME_NOREPLACE) != 0) {
    note(to, PathUse::examine);
  }
  move_tree(*from, *to);
  if ((flags & RENAME_EXCHANGE) != 0) {
    move_tree(*to, *from);
  }
}

// The whole checkout is recognised wherever it is mounted, but a part of it is not.
void CallRecorder::mount(const SystemCall& call) {
  constexpr int k_type = 2;
  constexpr int k_flags = 3;
  m_mounts_may_differ = true;
  // Old programs put a magic number in the upper flags, and the kernel then ignores those.
  const uint64_t given = argument(k_flags);
  const uint64_t flags = (given & MS_MGC_MSK) == MS_MGC_VAL ? given & ~uint64_t{MS_MGC_MSK} : given;
  const auto has_any = [&](uint64_t wanted) { return (flags & wanted) != 0; };
  if (has_any(MS_REMOUNT) ||
      (!has_any(MS_BIND) && has_any(MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE))) {
    return;
  }
  if (has_any(MS_BIND | MS_MOVE)) {
    const auto source = follow(call.first);
    note(source, PathUse::examine);
    if (is_below_top(source)) {
      doubt(fmt::format("it mounted '{}' elsewhere", *source->inside));
    }
  } else if (const std::string type = text_at(argument(k_type)).value_or("");
             std::ranges::count(k_empty_file_systems, type) == 0) {
    doubt(fmt::format("it mounted a file system of the type '{}'", type));
  }
  if (const auto target = follow(call.second); is_below_top(target)) {
    doubt(fmt::format("it mounted something on '{}'", *target->inside));
  }
}

void CallRecorder::use_socket(bool binds) {
  sa_family_t family = AF_UNSPEC;
  const size_t size = std::min<size_t>(static_cast<socklen_t>(argument(2)), sizeof(sockaddr_storage));
  const auto address = size > sizeof family ? bytes_at(argument(1), size) : std::nullopt;
  if (!address) {
    return;
  }
  std::memcpy(&family, address->data(), sizeof family);
  if ((family == AF_INET || family == AF_INET6) && !binds) {
    doubt(m_sockets.doubt_about_network(*address, m_self));
  }
  if (family != AF_UNIX) {
    return;
  }
  const std::string name = address->substr(sizeof family);
  const std::string path = name.substr(0, name.find('\0'));
  if (path.empty()) {
    binds ? m_sockets.add_abstract(name.substr(1))
          : doubt(m_sockets.doubt_about_abstract(name.substr(1), m_self));
    return;
  }
  const auto socket = follow(AT_FDCWD, path, !binds);
  if (binds) {
    make_endpoint(socket);
    return;
  }
  note(socket, PathUse::examine);
  if (socket && socket->is(FileKind::other)) {
    use_endpoint(*socket, path);
  }
}

std::pair<FileIdentity, std::string> CallRecorder::folder_and_name(const FilePlace& place) const {
  const size_t start = place.path.rfind('/') + 1;
  return {m_files.examine_target(place.path.substr(0, start)).identity, place.path.substr(start)};
}

void CallRecorder::make_endpoint(const std::optional<FilePlace>& place) {
  note(place, PathUse::create);
  if (place && !place->facts.exists()) {
    auto [folder, name] = folder_and_name(*place);
    m_sockets.add_file(folder, std::move(name));
  }
}

void CallRecorder::use_endpoint(const FilePlace& place, const std::string& path) {
  const auto [folder, name] = folder_and_name(place);
  doubt(m_sockets.doubt_about_file(folder, name, path));
}

void CallRecorder::dispatch(const SystemCall& call) {
  using Kind = SystemCall::Kind;
  switch (call.kind) {
    case Kind::path:
      return note(follow(call.first), call.use);
    case Kind::open:
      return open(call.first, argument(call.flags), false);
    case Kind::open_with_struct:
      if (open_how how{}; const auto bytes = bytes_at(argument(call.flags), sizeof how)) {
        std::memcpy(&how, bytes->data(), sizeof how);
        open(call.first, how.flags, (how.resolve & RESOLVE_IN_ROOT) != 0);
      }
      return;
    case Kind::execute:
      return execute(call.first);
    case Kind::list:
      return note_listing(behind_descriptor(static_cast<int>(argument(0))));
    case Kind::make_node:
      return make_endpoint(follow(call.first));
    case Kind::remove:
      if (const auto place = follow(call.first)) {
        note_listing(*place);
        note(place, PathUse::alter);
      }
      return;
    case Kind::rename:
      return rename(call);
    case Kind::hard_link:
      note(follow(call.first), PathUse::open);
      return note(follow(call.second), PathUse::create);
    case Kind::mount:
      return mount(call);
    case Kind::change_root:
      m_mounts_may_differ = true;
      return note(follow(call.first), PathUse::examine);
    case Kind::bind:
    case Kind::connect:
      return use_socket(call.kind == Kind::bind);
    case Kind::listen:
      return m_sockets.add_listener(behind_descriptor(static_cast<int>(argument(0))).facts.identity.inode);
    case Kind::unfollowed_mount:
      m_mounts_may_differ = true;
      return doubt(call.doubt);
    case Kind::unobservable:
      return doubt(call.doubt);
  }
}

// Only programs that lose their privileges still matter. A waiting process may serve a new mount, as with
// FUSE, and a lookup there would never end.
bool CallRecorder::matters_after_doubt(SystemCall::Kind kind) {
  using Kind = SystemCall::Kind;
  m_mounts_may_differ = m_mounts_may_differ || kind == Kind::mount || kind == Kind::unfollowed_mount;
  return kind == Kind::execute && m_has_no_new_privileges && !m_mounts_may_differ;
}

std::string CallRecorder::record(pid_t thread, const seccomp_data& call) {
  if (call.arch != seccomp_arch_native() || (call.nr & k_x32_call_bit) != 0) {
    return "it made 32-bit system calls";
  }
  if (std::exchange(m_thread, thread) != thread) {
    m_self = "/proc/" + std::to_string(thread);
  }
  std::ranges::copy(call.args, m_arguments.begin());
  if (const auto known = observed_calls().find(call.nr);
      known != observed_calls().end() && (!m_log.has_doubt() || matters_after_doubt(known->second.kind))) {
    dispatch(known->second);
  }
  return std::exchange(m_doubt, "");
}

}  // namespace proctor
