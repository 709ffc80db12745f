#pragma once

#include <cstdint>
#include <string>

#include "base/time.hpp"

namespace proctor {

// Remembers the failures that the database could not take, without needing any space on the disk.
//
// The file `lost-failures` has a fixed number of slots, and each holds the time of the latest such failure
// among the keys that fall into it. A slot is overwritten in place. If even that fails, the file is deleted,
// and a missing file means that anything may have failed.
class LostFailures {
 public:
  // `folder` is the store's.
  explicit LostFailures(std::string folder) : m_folder(std::move(folder)) {}

  // False if the file is missing or damaged.
  bool exists() const;
  // Creates the file unless it exists, with this time in every slot. Only one process at a time may call it.
  void create(WallTime time);
  void add(std::int64_t key, WallTime time);
  // The answer may be a few hundredths of a second old.
  WallTime latest(std::int64_t key);

 private:
  std::string path() const { return m_folder + "/lost-failures"; }

  std::string m_folder;
  std::string m_slots;
  Seconds m_fresh_until{};
};

}  // namespace proctor
