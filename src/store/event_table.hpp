#pragma once

// The `events` table, from which everything else in the store is derived. These functions throw
// DatabaseError.

#include <cstdint>
#include <optional>
#include <vector>

#include "record/record.hpp"
#include "store/database.hpp"

namespace proctor {

void insert_events(Database& database, RunId run, const std::vector<Event>& events);

// A place is an event's key in the table. For a run without events, this is the place before its first one.
std::int64_t last_event_place(Database& database, RunId run);
void delete_events_after(Database& database, RunId run, std::int64_t place);
// Returns the number of rows that were deleted, which is at most `most`.
size_t delete_some_events(Database& database, RunId run, size_t most);

// Compresses the events of a run that has ended. Those that closed an abandoned run can still be deleted.
void pack_events(Database& database, RunId run);

// True if the run has an event of a kind that this version does not know. Such a run must not be changed.
bool is_from_newer_proctor(Database& database, RunId run);

// Rebuilds a run from its events. Returns nothing if there is no such run, or if it has no events yet.
std::optional<RunRecord> replay_run(Database& database, RunId run);
// The same, but it also returns nothing for a run that is damaged or from a newer Proctor.
std::optional<RunRecord> replay_run_if_readable(Database& database, RunId run);

}  // namespace proctor
