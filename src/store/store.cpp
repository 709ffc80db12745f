#include "store/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "record/rules.hpp"
#include "record/run_folders.hpp"
#include "store/branch_tables.hpp"
#include "store/case_table.hpp"
#include "store/event_table.hpp"
#include "store/evidence_table.hpp"
#include "store/flake_queries.hpp"
#include "store/lineage_table.hpp"
#include "store/live_runs.hpp"
#include "store/log_folder.hpp"
#include "store/output_folder.hpp"
#include "store/pruning.hpp"
#include "store/queries.hpp"
#include "store/result_table.hpp"
#include "store/schema.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr const char* k_advice_to_prune = "'proctor prune --keep N' makes room, and ";

std::string database_path(const std::string& folder) {
  return folder + "/" + k_database_file;
}

// A new store is private. What is added to a store gets the permissions of its database, so a store that was
// opened to other users stays open to them.
mode_t store_file_mode(const std::string& folder) {
  struct stat database {};
  return ::stat(database_path(folder).c_str(), &database) == 0 ? database.st_mode & 0666U : 0600;
}

// Returns false if the folder exists already. Whoever may read `file_mode` may enter the folder.
bool create_store_folder(const fs::path& folder, mode_t file_mode) {
  const fs::path path = folder.has_filename() ? folder : folder.parent_path();
  fs::create_directories(fs::absolute(path).parent_path());
  if (::mkdir(path.c_str(), file_mode | ((file_mode & 0444U) >> 2U)) == 0) {
    return true;
  }
  const std::error_code error(errno, std::generic_category());
  if (!fs::is_directory(path)) {
    throw fs::filesystem_error("cannot create the folder", path, error);
  }
  return false;
}

// Up to version 4 of the store, a run's controller held a lock among the run's logs.
bool has_older_controller(const std::string& log_folder) {
  const auto lock = lock_file(log_folder + "/" + k_alive_file, {.shared = true});
  return !lock && lock.error().kind == ErrorKind::conflict;
}

// Runs `work`, and turns what it throws into an error that names the store.
template <typename Work>
auto guarded(const std::string& folder, const Work& work) -> Result<decltype(work())> {
  const auto refuse = [&](ErrorKind kind, const char* cause, bool lacks_space = false) {
    return fail(kind, fmt::format("cannot use the store {}: {}. {}PROCTOR_STATE names another folder for it",
                                  database_path(folder), cause, lacks_space ? k_advice_to_prune : ""));
  };
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const DatabaseError& error) {
    return refuse(error.kind, error.what(), error.lacks_space);
  } catch (const fs::filesystem_error& error) {
    return refuse(ErrorKind::system, error.what());
  } catch (const std::exception& error) {
    // The JSON in a row could not be read.
    return refuse(ErrorKind::damaged, error.what());
  }
}

}  // namespace

Store::Store(std::string folder) : m_folder(std::move(folder)) {}
Store::Store(Store&&) noexcept = default;
Store::~Store() = default;

bool Store::exists(const std::string& folder) {
  return ::access(database_path(folder).c_str(), F_OK) == 0;
}

Result<Store> Store::open(const std::string& folder) {
  return guarded(folder, [&] {
    const mode_t mode = store_file_mode(folder);
    if (create_store_folder(folder, mode)) {
      // Without this file, the store would show as an uncommitted change in the project.
      (void)write_file_atomically(folder + "/.gitignore", "*\n");
    }
    // This lock is needed because SQLite does not wait for another process that switches a new file's journal
    // mode.
    const auto opening = lock_file(folder + "/open.lock", {.wait = true, .create = mode});
    // SQLite would take an empty file for a new store, and the new runs would then replace the old runs'
    // logs.
    if (exists(folder) && fs::is_empty(database_path(folder)) && fs::exists(folder + "/runs")) {
      throw DatabaseError(damaged_store("the file is empty"));
    }
    // SQLite would make the file readable by everyone. It gives its other files the permissions of this one.
    if (!exists(folder)) {
      Descriptor(::open(database_path(folder).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, mode)).reset();
    }
    Store store(folder);
    store.m_database = std::make_unique<Database>(database_path(folder));
    migrate(*store.m_database, [&](RunId run) { return has_older_controller(store.log_folder(run)); });
    store.close_abandoned_runs();
    return store;
  });
}

Result<StatsByStage> Store::read_test_stats(const std::string& folder) {
  return guarded(folder, [&] {
    StatsByStage stats;
    if (exists(folder)) {
      Database::read_only(database_path(folder),
                          [&](Database& database) { stats = test_stats_of_any_version(database); });
    }
    return stats;
  });
}

Result<std::vector<StoredCase>> Store::read_case_names(const std::string& folder) {
  return guarded(folder, [&] {
    std::vector<StoredCase> cases;
    if (exists(folder)) {
      Database::read_only(database_path(folder), [&](Database& database) {
        cases = has_case_tables(database) ? select_case_names(database) : std::vector<StoredCase>{};
      });
    }
    return cases;
  });
}

std::string Store::log_folder(RunId run) const {
  return fmt::format("{}/runs/{}", m_folder, run);
}

void Store::remove_files(RunId run) const {
  remove_logs(log_folder(run));
  fs::remove_all(exchange_folder_in(m_folder, run));  // a controller that was killed has left it
}

bool Store::is_alive(RunId run) const {
  return is_run_locked(m_folder, run);
}

void Store::mark_alive(RunId run) {
  const mode_t mode = store_file_mode(m_folder);
  m_alive_lock = lock_run(m_folder, run, mode);
  create_store_folder(log_folder(run), mode);
  Descriptor(::open((log_folder(run) + "/" + k_alive_file).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, mode))
      .reset();
  keep_reserve(m_folder, mode);
}

void Store::close_abandoned_runs() {
  for (const RunId run : m_database->integers("SELECT id FROM runs WHERE verdict = 'running'")) {
    if (is_alive(run) || is_from_newer_proctor(*m_database, run)) {
      continue;
    }
    m_database->transaction([&] {
      // Another process may have closed and resumed the run since the first check.
      if (is_alive(run)) {
        return;
      }
      auto record = replay_run(*m_database, run);
      if (!record) {
        m_database->run("DELETE FROM runs WHERE id = ?", run);
      } else if (record->end.verdict == Verdict::running) {
        m_database->run("UPDATE runs SET abandoned_after = ? WHERE id = ?",
                        last_event_place(*m_database, run), run);
        const std::vector<Event> closing = close_abandoned(*record);
        write(*record, closing);
      }
    });
  }
}

Result<RunId> Store::begin_run(const RunHeader& header, bool full, const TargetBranch& target) {
  return guarded(m_folder, [&] {
    RunId run = 0;
    // The run is marked alive before the commit, so that no other process can take it for an abandoned one.
    m_database->transaction([&] {
      // A number is passed over if its folder belongs to something else.
      while (true) {
        m_database->run(
            "INSERT INTO runs (id, started_ms, commit_id, dirty, stamps, is_full, base, series, branch, "
            "verdict) "
            "VALUES (nullif(?, 0), ?, ?, ?, '', ?, ?, ?, ?, 'running')",
            header.id, std::int64_t{header.started.time_since_epoch().count()}, header.commit, header.dirty,
            full, header.tested.value_or(TestedContent{}).base, header.series, header.branch);
        run = m_database->last_row_id();
        if (is_free_for_logs(log_folder(run)) && !is_alive(run)) {
          break;
        }
        if (header.id != 0) {
          throw DatabaseError(Error{ErrorKind::conflict,
                                    fmt::format("'{}' is not this run's; move it away", log_folder(run))});
        }
        m_database->run("DELETE FROM runs WHERE id = ?", run);
      }
      insert_lineage(*m_database, run, target);
      // A store that was deleted may have left logs under this number.
      remove_logs(log_folder(run));
      mark_alive(run);
    });
    return run;
  });
}

Result<RunRecord> Store::reopen_run(RunId run) {
  std::optional<RunRecord> record;
  const auto reopened = guarded(m_folder, [&] {
    m_database->transaction([&] {
      const auto last_own_event = m_database->integers(
          "SELECT abandoned_after FROM runs WHERE id = ? AND abandoned_after IS NOT NULL", run);
      // Replaying throws if the run is damaged or from a newer Proctor, before any of its events is deleted.
      if (last_own_event.empty() || !replay_run(*m_database, run)) {
        return;
      }
      mark_alive(run);
      delete_events_after(*m_database, run, last_own_event.front());
      m_database->run(
          "UPDATE runs SET verdict = 'running', duration_s = NULL, abandoned_after = NULL, has_logs = 1 "
          "WHERE id = ?",
          run);
      record = replay_run(*m_database, run);
      delete_results(*m_database, run);
    });
  });
  if (!reopened) {
    return fail(reopened.error());
  }
  if (!record) {
    return fail(
        ErrorKind::conflict,
        fmt::format("run {} has a controller, or has ended; only a run whose process died can be resumed",
                    run));
  }
  return std::move(*record);
}

void Store::write(const RunRecord& run, const std::vector<Event>& events) {
  insert_events(*m_database, run.header.id, events);
  for (const Event& event : events) {
    index_event(*m_database, run, event);
    if (std::holds_alternative<RunFinished>(event)) {
      pack_events(*m_database, run.header.id);
    }
  }
}

Result<> Store::append(const RunRecord& run, const std::vector<Event>& events) {
  return guarded(m_folder, [&] { m_database->transaction([&] { write(run, events); }); });
}

Result<std::optional<RunRecord>> Store::load(RunId run) {
  return guarded(m_folder, [&] { return replay_run(*m_database, run); });
}

Result<std::vector<RunSummary>> Store::runs(size_t most) {
  return guarded(m_folder, [&] { return select_runs(*m_database, most); });
}

Result<std::vector<std::string>> Store::test_names() {
  return guarded(m_folder, [&] { return select_test_names(*m_database); });
}

Result<std::vector<PastResult>> Store::history(const std::string& test, size_t most) {
  return guarded(m_folder, [&] { return select_history(*m_database, test, most); });
}

Result<std::vector<StoredCase>> Store::case_names() {
  return guarded(m_folder, [&] { return select_case_names(*m_database); });
}

Result<std::vector<PastResult>> Store::case_history(const StoredCase& stored, size_t most) {
  return guarded(m_folder, [&] { return select_case_history(*m_database, stored, most); });
}

Result<std::vector<StoredCase>> Store::cases_named(const std::string& name) {
  return guarded(m_folder, [&] { return select_cases_named(*m_database, name); });
}

Result<std::vector<FlakeCost>> Store::flake_costs(std::optional<int> most_runs) {
  return guarded(m_folder, [&] { return select_flake_costs(*m_database, most_runs); });
}

Result<std::vector<Observation>> Store::recent_observations(const HistoryKey& key) {
  return guarded(m_folder, [&] { return select_recent_observations(*m_database, key); });
}

Result<Durations> Store::case_durations() {
  return guarded(m_folder, [&] { return select_case_durations(*m_database); });
}

Result<StatsByStage> Store::test_stats() {
  return guarded(m_folder, [&] { return test_stats_of_any_version(*m_database); });
}

Result<std::vector<Observation>> Store::observations(const HistoryKey& key) {
  return guarded(m_folder, [&] { return select_observations(*m_database, key, 0); });
}

Result<std::vector<HistoryKey>> Store::failed_keys() {
  return guarded(m_folder, [&] { return select_failed_keys(*m_database); });
}

Result<std::map<std::string, RunId>> Store::open_runs_beside(const RunHeader& run) {
  return guarded(m_folder, [&] { return select_open_runs(*m_database, run); });
}

Result<std::vector<Relabelled>> Store::relabel(const std::function<Event(Event)>& mask) {
  return guarded(m_folder, [&] { return relabel_marked_runs(*m_database, mask); });
}

std::unique_ptr<EvidenceStore> Store::evidence(const std::string& project) {
  return open_evidence(*m_database, m_folder, project);
}

Result<Pruned> Store::prune(const KeepPolicy& keep) {
  return guarded(m_folder, [&] {
    // The logs go first, because deleting them needs no free space.
    auto old_runs = runs_beyond(*m_database, keep.runs, false);
    const auto latest = take_latest_runs(*m_database, old_runs);
    auto old_logs = runs_beyond(*m_database, keep.logs, true);
    std::erase_if(old_logs, [&](RunId run) { return std::ranges::binary_search(old_runs, run); });
    for (const auto& runs : {old_runs, old_logs}) {
      std::ranges::for_each(runs, [&](RunId run) { remove_files(run); });
    }
    remove_step_outputs(m_folder, old_runs);
    remove_expired_outputs(m_folder, wall_now());
    delete_runs(*m_database, old_runs);
    expire_evidence(*m_database, latest, wall_now());
    release_free_pages(*m_database);
    for (const RunId run : old_logs) {
      m_database->run("UPDATE runs SET has_logs = 0 WHERE id = ?", run);
    }
    return Pruned{old_runs.size(), old_logs.size(), latest.size()};
  });
}

Result<Pruned> Store::prune(const std::string& folder, const KeepPolicy& keep) {
  if (!exists(folder)) {
    return Pruned{};
  }
  remove_expired_outputs(folder, wall_now());
  const bool had_reserve = release_reserve(folder);
  auto store = open(folder);
  size_t deleted_early = 0;
  if (!store && store.error().kind == ErrorKind::system) {
    // Reading needs no free space, and tells which logs may go to make some.
    (void)guarded(folder, [&] {
      std::vector<RunId> runs;
      std::vector<RunId> old_runs;
      bool is_outdated = false;
      Database::read_only(database_path(folder), [&](Database& database) {
        if (is_known_store(database)) {
          runs = runs_beyond(database, std::min(keep.runs, keep.logs), true);
          old_runs = runs_beyond(database, keep.runs, false);
          is_outdated = !has_evidence_table(database);
          if (has_observation_tables(database)) {
            take_latest_runs(database, old_runs);
          }
        }
      });
      std::ranges::for_each(runs, [&](RunId run) { Store(folder).remove_files(run); });
      remove_step_outputs(folder, old_runs);
      if (is_outdated) {
        Database database(database_path(folder));
        delete_runs_before_upgrade(database, old_runs);
        deleted_early = old_runs.size();
      }
    });
  }
  auto pruned = (store ? std::move(store) : open(folder)).and_then([&](Store&& opened) {
    return opened.prune(keep).map([&](Pruned counts) {
      opened.m_database->checkpoint();
      counts.runs += deleted_early;
      return counts;
    });
  });
  if (had_reserve) {
    keep_reserve(folder, store_file_mode(folder));
  }
  return pruned.map_error([](Error error) {
    error.message =
        replace_all(error.message, k_advice_to_prune, "Free some space on its disk, and prune again. ");
    return error;
  });
}

}  // namespace proctor
