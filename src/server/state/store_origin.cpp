#include "server/state/store_origin.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

namespace proctor {
namespace {

constexpr const char* k_own_file_key = "own-file";

// A new file often gets the inode of one that was just deleted, but no copy keeps the time of birth.
std::string file_identity(const std::string& folder) {
  struct statx status {};
  ::statx(AT_FDCWD, (folder + "/bot.db").c_str(), 0, STATX_INO | STATX_BTIME, &status);
  return fmt::format("{} {}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace

bool is_copy(BotStore& store, const std::string& folder) {
  const std::string stored = store.value(k_own_file_key);
  return !stored.empty() && stored != file_identity(folder);
}

void mark_as_original(BotStore& store, const std::string& folder) {
  store.set_value(k_own_file_key, file_identity(folder));
}

}  // namespace proctor
