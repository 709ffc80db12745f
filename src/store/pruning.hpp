#pragma once

// Deletes runs and gives their space back to the file system, even if that is full. These functions throw
// DatabaseError.

#include <sys/types.h>

#include <string>
#include <vector>

#include "record/ids.hpp"
#include "store/database.hpp"

namespace proctor {

// The runs that have ended and are not among the newest `kept`, except those that a newer Proctor wrote. With
// `only_with_logs`, runs whose logs have been pruned are left out too.
std::vector<RunId> runs_beyond(Database& database, int kept, bool only_with_logs);

// Also finishes what an earlier call has left undone.
void delete_runs(Database& database, const std::vector<RunId>& runs);

// For runs that are kept only for a branch's latest results. Evidence is deleted up to the oldest run that
// has some, so such a run must not hold on to its own for ever. The next `delete_runs` removes it.
void expire_evidence(Database& database, const std::vector<RunId>& runs, WallTime now);

// For a store of an older version, whose upgrade needs room for every run that it holds. The upgrade drops
// the rows that this leaves.
void delete_runs_before_upgrade(Database& database, const std::vector<RunId>& runs);

// Shrinks the file to the pages that are in use.
void release_free_pages(Database& database);

// SQLite cannot delete a row, or even open a database, without some free space. So the store keeps a small
// file that can be deleted to make it.
void keep_reserve(const std::string& folder, mode_t mode);
// Returns false if there was none.
bool release_reserve(const std::string& folder);

}  // namespace proctor
