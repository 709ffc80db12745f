#include "store/database_copy.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <memory>

namespace proctor {
namespace {

using Connection = std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)>;

// A connection that failed to open keeps its error.
Connection open_connection(const std::string& path, int flags) {
  constexpr int k_wait_ms = 60'000;
  sqlite3* handle = nullptr;
  if (sqlite3_open_v2(path.c_str(), &handle, flags, nullptr) == SQLITE_OK) {
    sqlite3_busy_timeout(handle, k_wait_ms);
  }
  return {handle, sqlite3_close_v2};
}

}  // namespace

Result<> copy_database(const std::string& from, const std::string& to) {
  // A read-only connection would leave the write-ahead log behind.
  const Connection source = open_connection(from, SQLITE_OPEN_READWRITE);
  const Connection target = open_connection(to, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  int code = sqlite3_errcode(source.get()) != SQLITE_OK ? sqlite3_errcode(source.get())
                                                        : sqlite3_errcode(target.get());
  if (code == SQLITE_OK) {
    sqlite3_backup* backup = sqlite3_backup_init(target.get(), "main", source.get(), "main");
    // All pages go in one step, because a write between two steps would start the copy again.
    code = backup == nullptr ? sqlite3_errcode(target.get()) : sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
  }
  if (code != SQLITE_DONE) {
    return fail(ErrorKind::system, fmt::format("cannot copy '{}': {}", from, sqlite3_errstr(code)));
  }
  return {};
}

}  // namespace proctor
