#include "store/live_runs.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "store/database.hpp"

namespace proctor {
namespace {

std::string run_locks_path(const std::string& store) {
  return store + "/runs.lock";
}

struct flock byte_of(RunId run, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = run, .l_len = 1};
}

}  // namespace

// A read lock needs no permission to write, on any file system.
Descriptor lock_run(const std::string& store, RunId run, mode_t mode) {
  Descriptor file(::open(run_locks_path(store).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, mode));
  if (struct flock byte = byte_of(run, F_RDLCK); !file || ::fcntl(file.get(), F_OFD_SETLK, &byte) != 0) {
    throw DatabaseError("cannot lock a file in it: " + system_error_text());
  }
  return file;
}

bool is_run_locked(const std::string& store, RunId run) {
  const Descriptor file(::open(run_locks_path(store).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock byte = byte_of(run, F_WRLCK);
  if (file ? ::fcntl(file.get(), F_OFD_GETLK, &byte) != 0 : errno != ENOENT) {
    throw DatabaseError("cannot tell whether a run is going on: " + system_error_text());
  }
  return file && byte.l_type != F_UNLCK;
}

}  // namespace proctor
