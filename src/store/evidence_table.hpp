#pragma once

// The table `evidence`, with a row for each StoredResult. A reused result adds no row.

#include <functional>
#include <memory>
#include <string>

#include "evidence/evidence_store.hpp"

namespace proctor {

class Database;

// `folder` is the store's. The database must outlive the result.
std::unique_ptr<EvidenceStore> open_evidence(Database& database, const std::string& folder,
                                             const std::string& project);

// Calls `read` with the store's evidence, and creates or changes no file. If another process writes
// meanwhile, it is called again. A store that is missing, unreadable or in need of an upgrade has no
// evidence.
void read_evidence(const std::string& folder, const std::string& project,
                   const std::function<void(EvidenceStore&)>& read);

// Deletes at most `most` rows of runs that are no longer stored, and returns whether any may be left. Their
// failures stay for as long as a stored run began before them, because its passes would otherwise count
// again.
bool prune_some_evidence(Database& database, size_t most);

}  // namespace proctor
