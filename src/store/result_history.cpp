// In these queries, `i` is an entry of the index of results, `t` is its result, and `r` is that of a case.

#include "store/result_history.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "record/attempt_fields.hpp"
#include "store/caught.hpp"
#include "store/name_table.hpp"
#include "store/queries.hpp"
#include "store/schema.hpp"

namespace proctor {
namespace {

// Of a test's results, only this many of the newest are looked at, and only so many of those are read.
constexpr size_t k_searched_results = 30'000;
constexpr size_t k_read_results = 2'000;
constexpr size_t k_most_holders = 8;

// A name has results as a test of its own, and as a case of each entry that holds it.
struct ResultSource {
  NameId test = 0;           // the entry, for a case
  std::int64_t case_id = 0;  // 0 for a test of its own
  std::string entry;
};

std::vector<ResultSource> sources_of_name(Database& database, const std::string& name) {
  std::vector<ResultSource> sources;
  if (const auto own = find_name(database, name)) {
    sources.push_back({*own});
  }
  for (Query row =
           database.query("SELECT n.id, c.id, c.test FROM cases c CROSS JOIN names n ON n.name = c.test "
                          "WHERE c.name = ? ORDER BY c.last_run DESC LIMIT ?",
                          name, k_most_holders);
       row.next();) {
    sources.push_back({row.integer(0), row.integer(1), row.text(2)});
  }
  return sources;
}

constexpr const char* k_results_query = R"sql(
SELECT i.run, started_ms, series, commit_id, is_clean, t.gpus, base, branch, has_logs,
  (SELECT name FROM names WHERE id = t.history_stage), (SELECT name FROM names WHERE id = t.history_gpu),
  (SELECT name FROM names WHERE id = t.stage), (SELECT name FROM names WHERE id = t.device),
  t.outcome, t.attempts, t.duration_s, t.reason, t.passes, t.failures,
  t.tested, t.failed, t.altered_cases, t.metrics,
  r.outcome, r.attempts, r.time_ms / 1000.0, r.reason, r.passes, r.failures
FROM results i INDEXED BY results_by_test CROSS JOIN runs ON runs.id = i.run
  CROSS JOIN results t ON t.run = i.run AND t.stage_index = i.stage_index AND t.test_index = i.test_index
  LEFT JOIN case_results r ON ?2 <> 0 AND r.run = i.run AND r.stage_index = i.stage_index
    AND r.test_index = i.test_index AND r.case_id = ?2
WHERE i.test = ?1 AND i.run > ?3 AND (?4 = '' OR series = ?4 AND branch IN ('', ?4))
  AND (?5 = 0 OR i.history_stage = ?5)
ORDER BY i.run DESC LIMIT ?6
)sql";
constexpr int k_entry_columns = 13;
constexpr int k_case_columns = 23;

void read_outcome(const Query& row, int first, HistoricResult& result) {
  result.outcome = outcome_of(row, first);
  result.attempts = static_cast<size_t>(row.integer(first + 1));
  result.duration = Seconds(row.real(first + 2));
  result.reason = row.text(first + 3);
  result.seen.passes = static_cast<size_t>(row.integer(first + 4));
  result.seen.failures = static_cast<size_t>(row.integer(first + 5));
}

HistoricResult result_in(const Query& row, const std::string& name, bool is_of_case) {
  HistoricResult result{.seen = observed_run(row, 6),
                        .key = {name, row.text(9), row.text(10)},
                        .stage = row.text(11),
                        .device = row.text(12),
                        .has_logs = row.boolean(8)};
  Observation& seen = result.seen;
  seen.branch = row.text(7);
  read_outcome(row, is_of_case ? k_case_columns : k_entry_columns, result);
  if (is_of_case) {
    seen.tested = seen.passes + seen.failures > 0;
    seen.failed = seen.failures > 0 && result.outcome != Outcome::flaky;
    return result;
  }
  seen.tested = row.boolean(19);
  seen.failed = row.boolean(20);
  result.altered_cases = row.boolean(21);
  if (!row.is_null(22)) {
    from_json_value(Json::parse(row.text(22), nullptr, false), result.metrics);
  }
  return result;
}

// An entry that is reused or waived as a whole reports no cases. The case then shares its outcome, provided
// that the entry held the case when it last ran. Results that are only the entry's have no `entry` yet.
void keep_those_of_case(std::vector<HistoricResult>& newest_first, const std::string& entry) {
  std::set<HistoryKey> holding;
  for (auto result = newest_first.rbegin(); result != newest_first.rend(); ++result) {
    const bool is_reused = result->outcome == Outcome::reused;
    if (!result->entry.empty()) {
      holding.insert(result->key);
    } else if ((is_reused || result->outcome == Outcome::waived) && holding.contains(result->key)) {
      result->entry = entry;
      result->metrics.clear();
      result->reason = is_reused ? "its entry was reused" : "its entry is waived: " + result->reason;
    } else if (result->outcome == Outcome::passed && !result->altered_cases) {
      holding.erase(result->key);
    }
  }
  std::erase_if(newest_first, [](const HistoricResult& result) { return result.entry.empty(); });
}

// Adds the source's results, which are those of all runs if `branch` is empty. Returns true if a limit cut
// them.
bool add_results(Database& database, const ResultSource& source, const ResultQuery& query, size_t shares,
                 std::vector<HistoricResult>& results) {
  const auto too_old =
      database.integers("SELECT run FROM results WHERE test = ? ORDER BY run DESC LIMIT 1 OFFSET ?",
                        source.test, k_searched_results / shares);
  const NameId stage = query.stage.empty() ? 0 : find_name(database, query.stage).value_or(-1);
  std::vector<HistoricResult> found;
  for (Query row = database.query(k_results_query, source.test, source.case_id,
                                  too_old.empty() ? RunId{0} : too_old.front(), query.branch, stage,
                                  k_read_results / shares);
       row.next();) {
    const bool is_of_case = !row.is_null(k_case_columns + 1);
    found.push_back(result_in(row, query.test, is_of_case));
    found.back().entry = is_of_case ? source.entry : "";
  }
  const bool is_cut = !too_old.empty() || found.size() == k_read_results / shares;
  if (source.case_id != 0) {
    keep_those_of_case(found, source.entry);
  }
  std::vector<HistoricResult> merged;
  merged.reserve(results.size() + found.size());
  std::merge(std::move_iterator(results.begin()), std::move_iterator(results.end()),
             std::move_iterator(found.begin()), std::move_iterator(found.end()), std::back_inserter(merged),
             [](const HistoricResult& a, const HistoricResult& b) { return a.seen.run > b.seen.run; });
  results = std::move(merged);
  return is_cut;
}

std::string like_pattern(const std::string& text) {
  std::string pattern = "%";
  for (const char c : text) {
    pattern += c == '%' || c == '_' || c == '\\' ? "\\" : "";
    pattern += c == '*' ? '%' : c;
  }
  return pattern + "%";
}

}  // namespace

Result<ResultHistory> read_result_history(const std::string& folder, const ResultQuery& query) {
  return caught([&] {
    ResultHistory history;
    Database::read_only(folder + "/" + k_database_file, [&](Database& database) {
      history = {};
      const auto sources = sources_of_name(database, query.test);
      for (const ResultSource& source : sources) {
        add_results(database, source, {query.test, "", query.stage}, sources.size(), history.recent);
        if (!query.branch.empty() &&
            add_results(database, source, query, sources.size(), history.of_branch)) {
          history.has_older = true;
        }
      }
    });
    return history;
  });
}

Result<std::vector<std::string>> read_names_containing(const std::string& folder, const std::string& text,
                                                       size_t most) {
  return caught([&] {
    std::set<std::string> names;
    Database::read_only(folder + "/" + k_database_file, [&](Database& database) {
      for (Query row = database.query(R"sql(
SELECT * FROM (SELECT name FROM names WHERE name LIKE ?1 ESCAPE '\' AND EXISTS
  (SELECT 1 FROM results CROSS JOIN runs ON runs.id = run WHERE test = names.id) ORDER BY name LIMIT ?2)
UNION ALL
SELECT * FROM (SELECT DISTINCT name FROM cases WHERE ?3 AND name LIKE ?1 ESCAPE '\' ORDER BY name LIMIT ?2)
)sql",
                                      like_pattern(text), most, !text.empty());
           row.next();) {
        names.insert(row.text(0));
      }
    });
    return std::vector<std::string>(names.begin(), names.end());
  });
}

}  // namespace proctor
