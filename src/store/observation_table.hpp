#pragma once

// The tables of observed inputs. Each path has a number, and each distinct set of paths is stored once.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "evidence/observation_store.hpp"
#include "store/database.hpp"
#include "store/fingerprint_parts.hpp"

namespace proctor {

class ObservationTable final : public ObservationStore {
 public:
  // `key_of` gives the number under which the project stores a name.
  ObservationTable(Database& database, FingerprintParts& parts,
                   std::function<std::int64_t(const std::string&)> key_of)
      : m_database(database), m_parts(parts), m_key_of(std::move(key_of)) {}

  bool is_empty() override;
  const std::string& salt() override;
  Result<std::vector<StoredObservation>> of(const std::string& subject) override;
  Result<std::vector<PathUse>> path_set(PathSetId id) override;
  Result<ObservedPath> path(PathUse use) override;
  std::optional<ObservedFiles> files(const StoredObservation& observation) override;
  Result<MissesByFile> misses(const std::string& test, const std::string& owner) override;

  // Call these within a transaction. They throw DatabaseError.
  void write(RunId run, const std::string& owner, const std::vector<NewObservation>& observations,
             WallTime now);
  void write(RunId run, const std::string& owner, const NewMiss& miss);

 private:
  using PathNumbers = std::unordered_map<std::string, std::int64_t>;

  std::int64_t number_of(const std::string& path, PathNumbers& known);
  PathSetId write_set(const std::vector<ObservedPath>& paths, PathNumbers& known);

  Database& m_database;
  FingerprintParts& m_parts;
  std::function<std::int64_t(const std::string&)> m_key_of;
  std::string m_salt;
  // A number is never given to another path, so these stay true.
  std::unordered_map<std::int64_t, std::string> m_paths;
  std::int64_t m_last_number = 0;
};

// Has nothing, as a store of an older version.
ObservationStore& no_observations();

// Deletes at most `most` observations of runs that are no longer stored, or sets that none has any more, and
// returns whether any may be left. Misses are never deleted.
bool prune_some_observations(Database& database, size_t most);
// Deletes the paths that are in no set.
void forget_unused_paths(Database& database);

}  // namespace proctor
