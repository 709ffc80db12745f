#pragma once

// What the server's store keeps for the pages that show many runs, and for the metrics.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "record/ids.hpp"
#include "server/state/watch_table.hpp"
#include "store/database.hpp"

namespace proctor {

struct RunDigest;

// An empty member selects every run.
struct RunFilter {
  std::string repository;
  std::string branch;  // the one that was pushed to, or the target
  int pull = 0;
  std::string author;    // whoever asked for the run, or opened its pull request
  std::string standing;  // a verdict, "waiting" or "running"
  std::string kind;      // "post-merge", "pull-request", "merge-queue", "schedule" or "search"
};

enum class ListDirection { older, newer };

struct ListedRun {
  RunId id = 0;
  std::string commit;
  std::string standing;
};

// Counters that outlast the server's process, by their names.
using Totals = std::map<std::string, std::int64_t>;

class BoardTable {
 public:
  BoardTable(Database& database, std::recursive_mutex& mutex) : m_database(database), m_mutex(mutex) {}

  // Returns the matching runs that follow `start` in that direction, the nearest first.
  std::vector<RunId> list(const RunFilter& filter, RunId start, ListDirection direction, size_t most);
  // These two return the post-merge run that was queued last, on any commit or on this one.
  std::optional<ListedRun> last_post_merge(const WatchedBranch& branch);
  std::optional<ListedRun> last_post_merge(const WatchedBranch& branch, const std::string& commit);

  void save(RunId run, const RunDigest& digest, WallTime now);
  void remove_digest(RunId run);
  void delete_digests_before(WallTime time);
  std::optional<RunDigest> digest(RunId run);
  // Returns the run that was active last first.
  std::vector<RunId> runs_with_retired_gpus(WallTime since, size_t most);

  void add(const Totals& amounts);
  Totals totals();

 private:
  Database& m_database;
  std::recursive_mutex& m_mutex;
};

}  // namespace proctor
