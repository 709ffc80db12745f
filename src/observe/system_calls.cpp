#include "observe/system_calls.hpp"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/inotify.h>

#include <initializer_list>

namespace proctor {
namespace {

constexpr PathArgument k_plain_path{};
constexpr PathArgument k_plain_link{.follows_last_link = false};
constexpr PathArgument k_path_at{0, 1};
constexpr PathArgument k_link_at{0, 1, false};

constexpr PathArgument path_at_with_flags(int flags) {
  return {0, 1, true, flags, AT_SYMLINK_NOFOLLOW};
}

class CallTable {
 public:
  CallTable() {
    add_lookups();
    add_changes();
    add_others();
    add_recent();
  }

  std::map<int, SystemCall> calls;

 private:
  using Kind = SystemCall::Kind;

  // An architecture lacks some of the older calls.
  void add(std::initializer_list<const char*> names, const SystemCall& call) {
    for (const char* name : names) {
      if (const int number = seccomp_syscall_resolve_name(name); number >= 0) {
        calls[number] = call;
      }
    }
  }

  void add_lookups() {
    add({"stat", "access", "chdir", "statfs", "getxattr", "listxattr"}, {.first = k_plain_path});
    add({"lstat", "lgetxattr", "llistxattr"}, {.first = k_plain_link});
    add({"readlink"}, {.first = k_plain_link});
    add({"readlinkat"}, {.first = k_link_at});
    add({"faccessat"}, {.first = k_path_at});
    add({"newfstatat", "faccessat2"}, {.first = path_at_with_flags(3)});
    add({"statx"}, {.first = path_at_with_flags(2)});
    add({"name_to_handle_at"}, {.first = {0, 1, false, 4, AT_SYMLINK_FOLLOW}});
    add({"inotify_add_watch"}, {.first = {-1, 1, true, 2, IN_DONT_FOLLOW}});
    add({"fanotify_mark"}, {.first = {3, 4}});
    add({"uselib"}, {.use = PathUse::open, .first = k_plain_path});
    add({"open"}, {.kind = Kind::open, .first = k_plain_path, .flags = 1});
    add({"openat"}, {.kind = Kind::open, .first = k_path_at, .flags = 2});
    add({"openat2"}, {.kind = Kind::open_with_struct, .first = k_path_at, .flags = 2});
    add({"execve"}, {.kind = Kind::execute, .first = k_plain_path});
    add({"execveat"}, {.kind = Kind::execute, .first = path_at_with_flags(4)});
    add({"getdents", "getdents64"}, {.kind = Kind::list});
  }

  void add_changes() {
    using enum PathUse;
    add({"creat"}, {.use = replace, .first = k_plain_path});
    add({"truncate"}, {.use = update, .first = k_plain_path});
    add({"mkdir"}, {.use = create, .first = k_plain_link});
    add({"mkdirat"}, {.use = create, .first = k_link_at});
    add({"mknod"}, {.kind = Kind::make_node, .first = k_plain_link});
    add({"mknodat"}, {.kind = Kind::make_node, .first = k_link_at});
    add({"symlink"}, {.use = create, .first = {-1, 1, false}});
    add({"symlinkat"}, {.use = create, .first = {1, 2, false}});
    add({"chmod", "chown", "utime", "utimes", "setxattr", "removexattr"},
        {.use = alter, .first = k_plain_path});
    add({"lchown", "lsetxattr", "lremovexattr"}, {.use = alter, .first = k_plain_link});
    add({"fchmodat", "futimesat"}, {.use = alter, .first = k_path_at});
    add({"fchownat"}, {.use = alter, .first = path_at_with_flags(4)});
    add({"utimensat"}, {.use = alter, .first = path_at_with_flags(3)});
    add({"unlink", "rmdir"}, {.kind = Kind::remove, .first = k_plain_link});
    add({"unlinkat"}, {.kind = Kind::remove, .first = k_link_at});
    add({"rename"}, {.kind = Kind::rename, .first = k_plain_link, .second = {-1, 1, false}});
    add({"renameat"}, {.kind = Kind::rename, .first = k_link_at, .second = {2, 3, false}});
    add({"renameat2"}, {.kind = Kind::rename, .first = k_link_at, .second = {2, 3, false}, .flags = 4});
    add({"link"}, {.kind = Kind::hard_link, .first = k_plain_link, .second = {-1, 1, false}});
    add({"linkat"},
        {.kind = Kind::hard_link, .first = {0, 1, false, 4, AT_SYMLINK_FOLLOW}, .second = {2, 3, false}});
  }

  void add_others() {
    add({"mount"}, {.kind = Kind::mount, .first = k_plain_path, .second = {-1, 1}});
    add({"chroot", "pivot_root", "umount2"}, {.kind = Kind::change_root, .first = k_plain_path});
    add({"bind"}, {.kind = Kind::bind});
    add({"listen"}, {.kind = Kind::listen});
    add({"connect"}, {.kind = Kind::connect});
    add({"io_uring_setup"}, {.kind = Kind::unobservable, .doubt = "it used io_uring"});
    add({"open_by_handle_at"}, {.kind = Kind::unobservable, .doubt = "it opened a file by its handle"});
    add({"setns"}, {.kind = Kind::unobservable, .doubt = "it entered another namespace"});
    add({"pidfd_getfd"}, {.kind = Kind::unobservable, .doubt = "it took a descriptor from another process"});
    add({"open_tree", "move_mount", "fsopen", "fspick"}, k_unfollowed_mount);
  }

  // libseccomp 2.5 has no names for these. Their numbers are the same on every architecture that has a GPU.
  void add_recent() {
    enum {
      fchmodat2 = 452,
      setxattrat = 463,
      getxattrat,
      listxattrat,
      removexattrat,
      open_tree_attr,
      file_getattr,
      file_setattr,
      first_unknown,
      last_unknown = 500
    };
    calls[fchmodat2] = {.use = PathUse::alter, .first = path_at_with_flags(3)};
    calls[setxattrat] = calls[removexattrat] = {.use = PathUse::alter, .first = path_at_with_flags(2)};
    calls[getxattrat] = calls[listxattrat] = {.first = path_at_with_flags(2)};
    calls[open_tree_attr] = k_unfollowed_mount;
    calls[file_getattr] = {.first = path_at_with_flags(4)};
    calls[file_setattr] = {.use = PathUse::alter, .first = path_at_with_flags(4)};
    for (int number = first_unknown; number <= last_unknown; ++number) {
      calls[number] = {.kind = Kind::unobservable,
                       .doubt = "it made a system call that is newer than Proctor"};
    }
  }

  static constexpr SystemCall k_unfollowed_mount{.kind = Kind::unfollowed_mount,
                                                 .doubt = "it made a mount that Proctor cannot follow"};
};

}  // namespace

const std::map<int, SystemCall>& observed_calls() {
  static const CallTable table;
  return table.calls;
}

}  // namespace proctor
