#pragma once

// The system calls through which a process can reach a file by its name, or get around the observer.

#include <cstdint>
#include <map>

#include "observe/access_log.hpp"

namespace proctor {

// Which arguments of a call give a path.
struct PathArgument {
  int folder = -1;  // a descriptor; without one, the path starts at the working folder
  int path = 0;
  bool follows_last_link = true;
  int flags = -1;
  uint64_t opposite_flag = 0;  // in `flags`, it reverses `follows_last_link`
};

struct SystemCall {
  enum class Kind {
    path,  // does `use` to `first`
    open,
    open_with_struct,
    execute,
    list,
    make_node,
    remove,
    rename,
    hard_link,
    mount,
    unfollowed_mount,
    change_root,
    bind,
    listen,
    connect,
    unobservable,
  };

  Kind kind = Kind::path;
  PathUse use = PathUse::examine;
  PathArgument first;
  PathArgument second;
  int flags = -1;  // the argument that holds the flags of `open` or `rename`
  const char* doubt = "";
};

// By their numbers on this machine's architecture.
const std::map<int, SystemCall>& observed_calls();

}  // namespace proctor
