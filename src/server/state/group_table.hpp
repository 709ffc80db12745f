#pragma once

// The groups of GitHub's merge queue, in the server's store.

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "forge/forge.hpp"
#include "store/database.hpp"

namespace proctor {

// What a group's own run, or the lack of one, says about it.
struct GroupFinding {
  CommitState state = CommitState::pending;
  std::string description;
  std::string url;
};

struct QueuedGroup {
  std::string repository;
  std::string commit;
  std::string parent;  // that of the group ahead, if there is one
  std::string branch;
  int pull = 0;  // the last one; 0 if it is not known
  WallTime seen;
  bool is_queued = true;    // false once it is merged or dropped
  bool is_skipped = false;  // it has no run, because its pull request was skipped
  std::optional<GroupFinding> finding;
  int failing_pull = 0;  // the first in which a failure was seen to stand

  bool is_answered() const { return is_skipped || finding; }
};

class GroupTable {
 public:
  GroupTable(Database& database, std::recursive_mutex& mutex) : m_database(database), m_mutex(mutex) {}

  std::optional<QueuedGroup> find(const std::string& repository, const std::string& commit);
  std::vector<QueuedGroup> queued(const std::string& repository);
  bool has_any(const std::string& repository);
  void save(const QueuedGroup& group);
  void delete_before(WallTime time);

 private:
  Database& m_database;
  std::recursive_mutex& m_mutex;
};

}  // namespace proctor
