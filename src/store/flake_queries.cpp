// Flakes are found from the failures, which are few. A pass is looked up only to see whether there is one on
// the sources of a failure.

#include "store/flake_queries.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>

#include "store/case_table.hpp"
#include "store/name_table.hpp"
#include "store/queries.hpp"

namespace proctor {
namespace {

// The results of one test under one key, either as a test of its own or as a case of one entry.
struct ResultSeries {
  NameId test = 0;  // the entry, for a case
  NameId stage = 0;
  NameId gpu = 0;
  std::int64_t case_id = 0;  // 0 for a test of its own

  auto operator<=>(const ResultSeries&) const = default;
};

struct StoredFailure {
  RunId run = 0;
  bool also_passed = false;
  Seconds time{};
  std::int64_t gpus = 0;
};

// The oldest run that counts for flakiness. For a case, the results of its entry are counted.
RunId window_start(Database& database, const ResultSeries& series) {
  const auto oldest = database.integers(
      "SELECT run FROM results WHERE test = ? AND history_stage = ? AND history_gpu = ? AND tested "
      "ORDER BY run DESC LIMIT 1 OFFSET ?",
      series.test, series.stage, series.gpu, k_flaky_window - 1);
  return oldest.empty() ? 0 : oldest.front();
}

// A series, with the entry that holds it. That is empty for a test of its own.
struct SeriesWindow {
  ResultSeries series;
  std::string entry;
  RunId first_run = 0;
};

std::vector<SeriesWindow> windows_of(Database& database, const std::string& name, NameId stage, NameId gpu) {
  std::vector<SeriesWindow> windows;
  for (Query row =
           database.query("SELECT id, 0, '' FROM names WHERE name = ?1 UNION ALL "
                          "SELECT n.id, c.id, c.test FROM cases c CROSS JOIN names n ON n.name = c.test "
                          "WHERE c.name = ?1",
                          name);
       row.next();) {
    const ResultSeries series{row.integer(0), stage, gpu, row.integer(1)};
    windows.push_back({series, row.text(2), window_start(database, series)});
  }
  std::ranges::sort(windows, {}, &SeriesWindow::entry);
  return windows;
}

class FlakeFinder {
 public:
  FlakeFinder(Database& database, RunId oldest) : m_database(database) {
    std::map<std::string, RunId> first_runs;
    for (Query row = database.query(
             "SELECT id, is_clean, commit_id || base FROM runs WHERE id >= ? ORDER BY id", oldest);
         row.next();) {
      const RunId run = row.integer(0);
      const RunId sources = row.boolean(1) ? first_runs.try_emplace(row.text(2), run).first->second : run;
      m_sources[run] = sources;
      m_runs_on[sources].push_back(run);
    }
    read_failures(
        database.query("SELECT test, history_stage, history_gpu, 0, run, passes, failing_s, gpus "
                       "FROM results INDEXED BY failed_results WHERE failures > 0 AND NOT altered_cases "
                       "AND run >= ?",
                       oldest));
    read_failures(database.query(
        "SELECT test, history_stage, history_gpu, case_id, run, r.passes, failing_ms / 1000.0, gpus "
        "FROM case_results r INDEXED BY failed_cases CROSS JOIN results USING (run, stage_index, test_index) "
        "WHERE r.failures > 0 AND r.run >= ?",
        oldest));
  }

  std::vector<FlakeCost> costs() {
    std::vector<FlakeCost> costs;
    while (!m_failures.empty()) {
      const ResultSeries series = m_failures.begin()->first;
      if (FlakeCost cost; take_failures(series, cost)) {
        costs.push_back(std::move(cost));
      }
      m_failures.erase(series);
    }
    return costs;
  }

 private:
  void read_failures(Query row) {
    while (row.next()) {
      if (m_sources.contains(row.integer(4))) {
        m_failures[{row.integer(0), row.integer(1), row.integer(2), row.integer(3)}].push_back(
            {row.integer(4), row.boolean(5), Seconds(row.real(6)), row.integer(7)});
      }
    }
  }

  HistoryKey key_of(const ResultSeries& series) {
    Query row = m_database.query(
        "SELECT coalesce((SELECT name FROM cases WHERE id = ?), (SELECT name FROM names WHERE id = ?)), "
        "(SELECT name FROM names WHERE id = ?), (SELECT name FROM names WHERE id = ?)",
        series.case_id, series.test, series.stage, series.gpu);
    row.next();
    return {row.text(0), row.text(1), row.text(2)};
  }

  // True if one of the runs from `first` to `last` has an attempt in the series. It must have passed, unless
  // `or_failed` is set.
  bool has_attempt(const ResultSeries& series, RunId first, RunId last, bool or_failed) {
    return m_database
        .query(
            "SELECT 1 FROM results t WHERE test = ?1 AND history_stage = ?2 AND history_gpu = ?3 "
            "AND run BETWEEN ?5 AND ?6 AND CASE ?4 WHEN 0 THEN NOT altered_cases AND passes + ?7 * failures "
            "ELSE EXISTS (SELECT 1 FROM case_results r WHERE r.run = t.run AND r.stage_index = t.stage_index "
            "AND r.test_index = t.test_index AND case_id = ?4 AND r.passes + ?7 * r.failures) END",
            series.test, series.stage, series.gpu, series.case_id, first, last, or_failed)
        .next();
  }

  bool passed_on(RunId sources, const std::vector<SeriesWindow>& windows) {
    return std::ranges::any_of(windows, [&](const SeriesWindow& window) {
      return std::ranges::any_of(m_runs_on.at(sources), [&](RunId run) {
        return run >= window.first_run && has_attempt(window.series, run, run, false);
      });
    });
  }

  // Removes the failures of all series that share this one's key, and adds the flakes among them to `cost`.
  // Returns false if there are none.
  bool take_failures(const ResultSeries& series, FlakeCost& cost) {
    cost.key = key_of(series);
    const auto windows = windows_of(m_database, cost.key.test, series.stage, series.gpu);
    std::map<RunId, bool> has_pass;  // by sources
    bool is_flaky = false;
    for (const SeriesWindow& window : windows) {
      for (const StoredFailure& failure : std::exchange(m_failures[window.series], {})) {
        if (failure.run < window.first_run) {
          continue;
        }
        const auto [passed, is_new] = has_pass.try_emplace(m_sources.at(failure.run));
        passed->second = is_new ? failure.also_passed || passed_on(passed->first, windows) : passed->second;
        if (passed->second) {
          is_flaky = true;
          cost.lost += failure.time;
          cost.gpu_lost += failure.time * failure.gpus;
        }
      }
      m_failures.erase(window.series);
    }
    for (const SeriesWindow& window : windows) {
      if (is_flaky && !window.entry.empty() &&
          has_attempt(window.series, window.first_run, std::numeric_limits<RunId>::max(), true)) {
        cost.entries.push_back(window.entry);
      }
    }
    return is_flaky;
  }

  Database& m_database;
  // Sources are named by the first run that had them. See `same_sources`.
  std::unordered_map<RunId, RunId> m_sources;
  std::unordered_map<RunId, std::vector<RunId>> m_runs_on;
  std::map<ResultSeries, std::vector<StoredFailure>> m_failures;
};

}  // namespace

std::vector<FlakeCost> select_flake_costs(Database& database, std::optional<int> most_runs) {
  // While this statement is open, all others read the same state of the store, and need no lock of their own.
  Query snapshot = database.query("SELECT 1 FROM runs");
  snapshot.next();
  const auto oldest =
      most_runs ? database.integers("SELECT id FROM runs ORDER BY id DESC LIMIT 1 OFFSET ?", *most_runs - 1)
                : std::vector<RunId>{};
  return FlakeFinder(database, oldest.empty() ? 0 : oldest.front()).costs();
}

std::vector<Observation> select_recent_observations(Database& database, const HistoryKey& key) {
  std::vector<Observation> history;
  for (const SeriesWindow& window : windows_of(database, key.test, find_name(database, key.stage).value_or(0),
                                               find_name(database, key.gpu).value_or(0))) {
    std::ranges::move(window.entry.empty()
                          ? select_observations(database, key, window.first_run)
                          : select_case_observations(database, window.entry, key, window.first_run),
                      std::back_inserter(history));
  }
  return history;
}

}  // namespace proctor
