#pragma once

// The watched branches, in the server's store.

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "record/ids.hpp"
#include "store/database.hpp"

namespace proctor {

struct BranchReport;
struct BranchState;
struct BranchTests;

struct WatchedBranch {
  std::string repository;
  std::string name;

  auto operator<=>(const WatchedBranch&) const = default;
};

class WatchTable {
 public:
  WatchTable(Database& database, std::recursive_mutex& mutex) : m_database(database), m_mutex(mutex) {}

  void add(const WatchedBranch& branch, const BranchReport& report);
  std::optional<BranchReport> next_report(const WatchedBranch& branch);
  void remove_report(RunId run);

  // Returns the branches that have a report, a new failure or an open search.
  std::vector<WatchedBranch> busy_branches();
  // These two return a blank value for an unknown branch.
  BranchState state(const WatchedBranch& branch);
  BranchTests tests(const WatchedBranch& branch);
  void save(const BranchState& state);
  // The branch's state must have been saved.
  void save(const WatchedBranch& branch, const BranchTests& tests);

 private:
  Database& m_database;
  std::recursive_mutex& m_mutex;
};

}  // namespace proctor
