#include "store/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "record/rules.hpp"
#include "store/observations.hpp"
#include "store/results.hpp"
#include "store/schema.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t k_places_per_run = std::int64_t{1} << 32U;

std::string database_path(const std::string& folder) {
  return folder + "/store.db";
}

std::vector<RunId> ids_of(Query query) {
  std::vector<RunId> ids;
  while (query.next()) {
    ids.push_back(query.integer(0));
  }
  return ids;
}

}  // namespace

Store::Store(std::string folder, std::unique_ptr<Database> database)
    : m_folder(std::move(folder)), m_database(std::move(database)) {}
Store::Store(Store&&) noexcept = default;
Store::~Store() = default;

template <typename Work>
auto Store::guarded(const Work& work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const std::exception& error) {
    return fail(fmt::format("cannot use the store {}: {}. PROCTOR_STATE names another folder for it",
                            database_path(m_folder), error.what()));
  }
}

bool Store::exists(const std::string& folder) {
  return ::access(database_path(folder).c_str(), F_OK) == 0;
}

Result<Store> Store::open(const std::string& folder) {
  Store store(folder, nullptr);
  const auto opened = store.guarded([&] {
    if (fs::create_directories(folder)) {
      // Without it, the store would be an uncommitted change of the project's.
      (void)write_file_atomically(folder + "/.gitignore", "*\n");
    }
    // SQLite does not wait for another process while it switches a new file's journal mode.
    const auto opening = lock_file(folder + "/open.lock", {.wait = true, .create = 0666});
    // SQLite would take it for a new store, whose runs would then replace these logs.
    if (exists(folder) && fs::is_empty(database_path(folder)) && fs::exists(folder + "/runs")) {
      throw DamagedStore("the file is empty");
    }
    store.m_database = std::make_unique<Database>(database_path(folder));
    migrate(*store.m_database);
    store.close_abandoned_runs();
  });
  if (!opened) {
    return fail(opened.error());
  }
  return store;
}

std::string Store::log_folder(RunId run) const {
  return fmt::format("{}/runs/{}", m_folder, run);
}

void Store::close_abandoned_runs() {
  for (const RunId run : ids_of(m_database->query("SELECT id FROM runs WHERE verdict = 'running'"))) {
    const auto lock = lock_file(log_folder(run) + "/.alive", {.shared = true});
    if (!lock && lock.error().kind == ErrorKind::conflict) {
      continue;
    }
    m_database->transaction([&] {
      auto record = replay(run);
      if (!record) {
        m_database->run("DELETE FROM runs WHERE id = ?", run);
      } else if (record->end.verdict == Verdict::running) {
        m_database->run("UPDATE runs SET abandoned_after = ? WHERE id = ?", last_place(run), run);
        std::vector<std::string> events;
        std::ranges::transform(close_abandoned(*record), std::back_inserter(events),
                               [](const Event& event) { return encode(event); });
        write(run, events, &*record);
      }
    });
  }
}

Result<RunId> Store::begin_run(const RunHeader& header, bool full) {
  return guarded([&] {
    RunId run = 0;
    // Locked before the commit, so that nobody sees the run without its sign of life.
    m_database->transaction([&] {
      m_database->run(
          "INSERT INTO runs (id, started_ms, commit_id, dirty, stamps, is_full, verdict) "
          "VALUES (nullif(?, 0), ?, ?, ?, ?, ?, 'running')",
          header.id, std::int64_t{header.started.time_since_epoch().count()}, header.commit,
          header.dirty ? 1 : 0, header.stamps, full ? 1 : 0);
      run = ids_of(m_database->query("SELECT last_insert_rowid()")).at(0);
      fs::remove_all(log_folder(run));  // left by a store that was deleted
      fs::create_directories(log_folder(run));
      hold_alive(run);
    });
    return run;
  });
}

void Store::hold_alive(RunId run) {
  m_alive = lock_file(log_folder(run) + "/.alive", {.create = 0666}).value_or(Descriptor());
  if (!m_alive) {
    throw DatabaseError("cannot lock a file in it: " + system_error_text());
  }
}

Result<RunRecord> Store::reopen_run(RunId run) {
  std::optional<RunRecord> record;
  const auto reopened = guarded([&] {
    m_database->transaction([&] {
      for (const std::int64_t place : ids_of(m_database->query(
               "SELECT abandoned_after FROM runs WHERE id = ? AND abandoned_after IS NOT NULL", run))) {
        fs::create_directories(log_folder(run));
        hold_alive(run);
        m_database->run("DELETE FROM events WHERE place > ? AND place < ?", place,
                        (run + 1) * k_places_per_run);
        m_database->run(
            "UPDATE runs SET verdict = 'running', duration_s = NULL, abandoned_after = NULL, has_logs = 1 "
            "WHERE id = ?",
            run);
        forget_results(*m_database, run);
        record = replay(run);
      }
    });
  });
  if (!reopened || !record) {
    return fail(
        reopened
            ? fmt::format(
                  "run {} has a controller, or has ended; only a run whose process died can be resumed", run)
            : reopened.error().message);
  }
  return std::move(*record);
}

std::int64_t Store::last_place(RunId run) {
  return ids_of(m_database->query(
                    "SELECT coalesce((SELECT max(place) FROM events WHERE place >= ?1 AND place < ?2), ?1)",
                    run * k_places_per_run, (run + 1) * k_places_per_run))
      .at(0);
}

void Store::write(RunId run, const std::vector<std::string>& events, const RunRecord* finished) {
  std::int64_t place = last_place(run);
  for (const std::string& event : events) {
    m_database->run("INSERT INTO events VALUES (?, ?)", ++place, event);
  }
  if (finished != nullptr) {
    index_results(*m_database, *finished);
  }
}

Result<> Store::append(RunId run, const std::vector<std::string>& events, const RunRecord* finished) {
  return guarded([&] { m_database->transaction([&] { write(run, events, finished); }); });
}

std::optional<RunRecord> Store::replay(RunId run) {
  std::optional<RunRecord> record;
  if (run <= 0 || run >= k_places_per_run / 4) {
    return record;
  }
  // While this statement is open, the events are read from the same state of the store as the verdict.
  Query ended = m_database->query("SELECT 1 FROM runs WHERE id = ? AND verdict <> 'running'", run);
  const bool has_ended = ended.next();
  std::int64_t place = run * k_places_per_run;
  for (Query row =
           m_database->query("SELECT place, body FROM events WHERE place >= ? AND place < ? ORDER BY place",
                             place, place + k_places_per_run);
       row.next();) {
    const auto event = decode_event(row.text(1));
    if (row.integer(0) != ++place || !event || !(record ? *record : record.emplace()).apply(*event)) {
      throw DamagedStore(fmt::format("run {} has a missing or unreadable event", run));
    }
  }
  if (has_ended && (!record || record->end.verdict == Verdict::running)) {
    throw DamagedStore(fmt::format("run {} lacks its last events", run));
  }
  return record;
}

Result<std::optional<RunRecord>> Store::load(RunId run) {
  return guarded([&] { return replay(run); });
}

Result<std::vector<RunSummary>> Store::runs(size_t most) {
  return guarded([&] { return select_runs(*m_database, most); });
}

Result<std::vector<std::string>> Store::test_names() {
  return guarded([&] { return select_test_names(*m_database); });
}

Result<std::vector<PastResult>> Store::history(const std::string& test, size_t most) {
  return guarded([&] { return select_history(*m_database, test, most); });
}

Result<StatsByStage> Store::test_stats() {
  return guarded([&] { return select_habits(*m_database); });
}

void Store::observe_old_runs() {
  if (m_old_runs_observed) {
    return;
  }
  const char* const unobserved =
      "SELECT id FROM runs WHERE NOT is_observed AND verdict <> 'running' AND id = coalesce(?, id)";
  for (const RunId run : ids_of(m_database->query(unobserved, std::optional<RunId>()))) {
    m_database->transaction([&] {
      // Another process may have got there first.
      const bool is_due = !ids_of(m_database->query(unobserved, run)).empty();
      if (const auto record = is_due ? replay(run) : std::nullopt) {
        index_observations(*m_database, *record);
      }
    });
  }
  m_old_runs_observed = true;
}

Result<std::vector<Observation>> Store::observations(const HistoryKey& subject) {
  return guarded([&] {
    observe_old_runs();
    return select_observations(*m_database, subject);
  });
}

Result<std::vector<HistoryKey>> Store::failed_keys() {
  return guarded([&] {
    observe_old_runs();
    return select_failed_subjects(*m_database);
  });
}

Result<std::optional<RunId>> Store::reusable_pass(const std::string& key, std::optional<RunId> within,
                                                  const std::string& stamps) {
  return guarded([&] { return select_proof(*m_database, key, within, stamps); });
}

Result<Pruned> Store::prune(const KeepPolicy& keep) {
  return guarded([&] {
    const auto beyond = [&](int kept, int with_logs) {
      return ids_of(
          m_database->query("SELECT id FROM (SELECT * FROM runs ORDER BY id DESC LIMIT -1 OFFSET ?) "
                            "WHERE verdict <> 'running' AND has_logs >= ?",
                            kept, with_logs));
    };
    Pruned pruned;
    for (const RunId run : beyond(keep.runs, 0)) {
      fs::remove_all(log_folder(run));
      m_database->transaction([&] {
        forget_results(*m_database, run);
        m_database->run("DELETE FROM events WHERE place >= ? AND place < ?", run * k_places_per_run,
                        (run + 1) * k_places_per_run);
        m_database->run("DELETE FROM runs WHERE id = ?", run);
      });
      ++pruned.runs;
    }
    for (const RunId run : beyond(keep.logs, 1)) {
      fs::remove_all(log_folder(run));
      m_database->run("UPDATE runs SET has_logs = 0 WHERE id = ?", run);
      ++pruned.logs;
    }
    return pruned;
  });
}

}  // namespace proctor
