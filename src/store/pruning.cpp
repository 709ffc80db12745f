#include "store/pruning.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/descriptor.hpp"
#include "store/case_table.hpp"
#include "store/event_table.hpp"
#include "store/evidence_table.hpp"
#include "store/fingerprint_parts.hpp"
#include "store/observation_table.hpp"

namespace proctor {
namespace {

constexpr off_t k_reserve_bytes = off_t{512} << 10U;
constexpr size_t k_largest_batch = size_t{1} << 15U;

// Each deletes at most ?2 rows of the run ?1.
constexpr std::array k_run_tables{
    "DELETE FROM case_results WHERE (run, stage_index, test_index, case_id) IN "
    "(SELECT run, stage_index, test_index, case_id FROM case_results WHERE run = ?1 LIMIT ?2)",
    "DELETE FROM results WHERE (run, stage_index, test_index) IN "
    "(SELECT run, stage_index, test_index FROM results WHERE run = ?1 LIMIT ?2)"};

std::string reserve_path(const std::string& folder) {
  return folder + "/store.reserve";
}

// A write needs room in the log for each page that it changes. So when one fails, this goes on with smaller
// batches, and empties the log after each.
class BatchWriter {
 public:
  explicit BatchWriter(Database& database) : m_database(database) {}

  // `write` handles at most the given number of items, and returns whether any may be left.
  void repeat(const auto& write) {
    for (bool has_more = true; has_more;) {
      try {
        bool left = false;
        m_database.transaction([&] { left = write(m_size); });
        has_more = left;
      } catch (const DatabaseError& error) {
        if (!error.lacks_space || m_size == 1) {
          throw;
        }
        m_size /= 8;
      }
      if (m_size < k_largest_batch) {
        m_database.checkpoint();
      }
    }
  }

  void once(const auto& write) {
    repeat([&](size_t /*most*/) {
      write();
      return false;
    });
  }

 private:
  Database& m_database;
  size_t m_size = k_largest_batch;
};

bool has_free_pages(Database& database) {
  return database.integers("PRAGMA freelist_count").at(0) > 0;
}

}  // namespace

std::vector<RunId> runs_beyond(Database& database, int kept, bool only_with_logs) {
  auto runs = database.integers(
      "SELECT id FROM (SELECT * FROM runs ORDER BY id DESC LIMIT -1 OFFSET ?) "
      "WHERE verdict <> 'running' AND has_logs >= ? ORDER BY id",
      kept, only_with_logs);
  std::erase_if(runs, [&](RunId run) { return is_from_newer_proctor(database, run); });
  return runs;
}

void delete_runs(Database& database, const std::vector<RunId>& runs) {
  BatchWriter writer(database);
  for (const RunId run : runs) {
    writer.once([&] {
      // Another process may have resumed the run since it was chosen.
      database.run("DELETE FROM runs WHERE id = ? AND verdict <> 'running'", run);
      if (database.changed_rows() > 0) {
        database.run("REPLACE INTO pruned_runs VALUES (?)", run);
      }
    });
  }
  const auto pruned = database.integers("SELECT id FROM pruned_runs");
  for (const RunId run : pruned) {
    writer.repeat([&](size_t most) { return delete_some_events(database, run, most) == most; });
    for (const char* statement : k_run_tables) {
      writer.repeat([&](size_t most) {
        database.run(statement, run, most);
        return database.changed_rows() == most;
      });
    }
    writer.once([&] {
      database.run("DELETE FROM lineages WHERE run = ?", run);
      database.run("DELETE FROM pruned_runs WHERE id = ?", run);
    });
  }
  if (!pruned.empty()) {
    writer.repeat([&](size_t most) { return prune_some_evidence(database, most); });
    writer.repeat([&](size_t most) { return prune_some_observations(database, most); });
    writer.once([&] { forget_unused_paths(database); });
    writer.repeat([&](size_t most) { return prune_some_fingerprint_parts(database, most); });
    release_free_pages(database);
    writer.once([&] { forget_unused_cases(database); });
  }
}

void expire_evidence(Database& database, const std::vector<RunId>& runs, WallTime now) {
  constexpr std::chrono::days k_evidence_lifetime{30};
  const std::int64_t oldest = (now - k_evidence_lifetime).time_since_epoch().count();
  for (const RunId run : runs) {
    database.run("UPDATE runs SET has_evidence = 0 WHERE id = ? AND has_evidence AND started_ms < ?", run,
                 oldest);
  }
}

void delete_runs_before_upgrade(Database& database, const std::vector<RunId>& runs) {
  database.run_script("PRAGMA secure_delete = FAST");
  BatchWriter writer(database);
  for (const RunId run : runs) {
    // The run's row goes last, so that the next call finds a run that this one has only begun.
    writer.repeat([&](size_t most) { return delete_some_events(database, run, most) == most; });
    writer.once([&] { database.run("DELETE FROM runs WHERE id = ?", run); });
    database.checkpoint();
  }
}

void release_free_pages(Database& database) {
  if (!has_free_pages(database)) {
    return;
  }
  if (database.integers("PRAGMA auto_vacuum").at(0) == 0) {
    // A file from before version 5 must be rewritten once, before it can shrink page by page.
    database.checkpoint();
    database.run_script("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    return;
  }
  BatchWriter(database).repeat([&](size_t most) {
    database.run_script(fmt::format("PRAGMA incremental_vacuum({})", most));
    return has_free_pages(database);
  });
}

void keep_reserve(const std::string& folder, mode_t mode) {
  const Descriptor file(::open(reserve_path(folder).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file && ::fallocate(file.get(), 0, 0, k_reserve_bytes) != 0) {
    release_reserve(folder);
  }
}

bool release_reserve(const std::string& folder) {
  return ::unlink(reserve_path(folder).c_str()) == 0;
}

}  // namespace proctor
