#include "server/state/store_origin.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/date.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr const char* k_own_file_key = "own-file";
constexpr const char* k_restored_at_key = "restored-at";

std::string restored_comment_key(const std::string& repository) {
  return "restored-after-comment:" + repository;
}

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

void note_restore(BotStore& store, const std::string& repository, std::int64_t last_comment, WallTime now) {
  const std::string key = restored_comment_key(repository);
  store.set_value(
      key, std::to_string(std::max<std::int64_t>(last_comment, parse_integer(store.value(key)).value_or(0))));
  store.set_value(k_restored_at_key, format_utc(now));
}

// Ids do not depend on any clock, but a review has none.
bool predates_restore(BotStore& store, const CommandSeen& seen) {
  if (seen.comment != 0) {
    return seen.comment <=
           parse_integer(store.value(restored_comment_key(seen.thread.repository))).value_or(0);
  }
  const auto restored = parse_timestamp(store.value(k_restored_at_key));
  return restored && seen.written <= *restored;
}

}  // namespace proctor
