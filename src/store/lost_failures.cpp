#include "store/lost_failures.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "store/schema.hpp"

namespace proctor {
namespace {

using LostTime = std::int64_t;

constexpr size_t k_lost_slots = 2048;
constexpr size_t k_lost_file_bytes = k_lost_slots * sizeof(LostTime);
constexpr Seconds k_lost_slots_lifetime{0.02};

size_t slot_offset(std::int64_t key) {
  return static_cast<std::uint64_t>(key) % k_lost_slots * sizeof(LostTime);
}

}  // namespace

bool LostFailures::exists() const {
  struct stat file {};
  return ::stat(path().c_str(), &file) == 0 && static_cast<size_t>(file.st_size) == k_lost_file_bytes;
}

void LostFailures::create(WallTime time) {
  if (exists()) {
    return;
  }
  const std::vector<LostTime> slots(k_lost_slots, time.time_since_epoch().count());
  (void)write_file_atomically(path(), {reinterpret_cast<const char*>(slots.data()), k_lost_file_bytes});
  // Whoever may write the database must be able to write this file.
  if (struct stat database{}; ::stat((m_folder + "/" + k_database_file).c_str(), &database) == 0) {
    ::chmod(path().c_str(), database.st_mode & ACCESSPERMS);
  }
  m_fresh_until = {};
}

void LostFailures::add(std::int64_t key, WallTime time) {
  const LostTime value = time.time_since_epoch().count();
  const Descriptor file(::open(path().c_str(), O_WRONLY | O_CLOEXEC));
  // A file system that copies on write may report that it is full only when the file is flushed.
  if (!file ||
      ::pwrite(file.get(), &value, sizeof value, static_cast<off_t>(slot_offset(key))) != sizeof value ||
      ::fdatasync(file.get()) != 0) {
    ::unlink(path().c_str());
  }
  m_fresh_until = {};
}

WallTime LostFailures::latest(std::int64_t key) {
  if (steady_now() >= m_fresh_until) {
    m_slots = read_file(path()).value_or("");
    m_fresh_until = steady_now() + k_lost_slots_lifetime;
  }
  if (m_slots.size() != k_lost_file_bytes) {
    return WallTime::max();
  }
  LostTime value = 0;
  std::memcpy(&value, m_slots.data() + slot_offset(key), sizeof value);
  return WallTime(WallTime::duration(value));
}

}  // namespace proctor
