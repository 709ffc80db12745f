#include "store/event_table.hpp"

#include <fmt/core.h>

namespace proctor {
namespace {

constexpr std::int64_t k_places_per_run = std::int64_t{1} << 32U;

// The run's events have the places after this one.
std::int64_t base_place(RunId run) {
  return run * k_places_per_run;
}

Query select_events(Database& database, RunId run) {
  return database.query("SELECT place, body FROM events WHERE place >= ? AND place < ? ORDER BY place",
                        base_place(run), base_place(run + 1));
}

// Returns an error if the events make no sense, and throws if they cannot be fetched.
Result<std::optional<RunRecord>> try_replay(Database& database, RunId run) {
  std::optional<RunRecord> record;
  if (run <= 0 || run >= k_places_per_run / 4) {
    return record;
  }
  // While this statement is open, the events are read from the same state of the store as the verdict.
  Query ended = database.query("SELECT 1 FROM runs WHERE id = ? AND verdict <> 'running'", run);
  const bool has_ended = ended.next();
  std::int64_t place = base_place(run);
  for (Query row = select_events(database, run); row.next();) {
    const auto event = decode_event(row.text(1));
    if (!event && is_event_of_unknown_kind(row.text(1))) {
      return fail(ErrorKind::newer_format,
                  fmt::format("run {} was written by a newer Proctor; upgrade Proctor to read it", run));
    }
    if (row.integer(0) != ++place || !event || !(record ? *record : record.emplace()).apply(*event)) {
      return fail(damaged_store(fmt::format("run {} has a missing or unreadable event", run)));
    }
  }
  if (has_ended && (!record || record->end.verdict == Verdict::running)) {
    return fail(damaged_store(fmt::format("run {} lacks its last events", run)));
  }
  return record;
}

}  // namespace

void insert_events(Database& database, RunId run, const std::vector<Event>& events) {
  std::int64_t place = last_event_place(database, run);
  for (const Event& event : events) {
    database.run("INSERT INTO events VALUES (?, ?)", ++place, encode(event));
  }
}

std::int64_t last_event_place(Database& database, RunId run) {
  return database
      .integers("SELECT coalesce((SELECT max(place) FROM events WHERE place >= ?1 AND place < ?2), ?1)",
                base_place(run), base_place(run + 1))
      .at(0);
}

void delete_events_after(Database& database, RunId run, std::int64_t place) {
  database.run("DELETE FROM events WHERE place > ? AND place < ?", place, base_place(run + 1));
}

void delete_events(Database& database, RunId run) {
  delete_events_after(database, run, base_place(run));
}

bool is_from_newer_proctor(Database& database, RunId run) {
  for (Query row = select_events(database, run); row.next();) {
    if (is_event_of_unknown_kind(row.text(1))) {
      return true;
    }
  }
  return false;
}

std::optional<RunRecord> replay_run(Database& database, RunId run) {
  auto record = try_replay(database, run);
  if (!record) {
    throw DatabaseError(record.error());
  }
  return std::move(*record);
}

std::optional<RunRecord> replay_run_if_readable(Database& database, RunId run) {
  return try_replay(database, run).value_or(std::nullopt);
}

}  // namespace proctor
