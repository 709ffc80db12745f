#pragma once

// The terms and input files that stored fingerprints were made from, which only `why` reads. Each distinct
// part is stored once, under a digest of itself.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "evidence/fingerprint.hpp"
#include "record/ids.hpp"
#include "store/database.hpp"

namespace proctor {

inline constexpr size_t k_integer_digits = 16;

// Reads at most `k_integer_digits` hexadecimal digits as one of SQLite's integers.
std::int64_t integer_from_digest(const std::string& digest, size_t start, size_t digits);

class FingerprintParts {
 public:
  explicit FingerprintParts(Database& database) : m_database(database) {}

  // These return the part's id, and keep the part for as long as `run` is stored.
  std::int64_t write_terms(const Terms& terms, RunId run);
  std::int64_t write_terms(const SharedTerms& terms, RunId run);
  // A set is stored in chunks whose ends depend only on the paths. So two sets that differ in a few files
  // share nearly all their chunks.
  std::int64_t write_files(const InputFiles& files, RunId run);
  // Call it when a transaction with writes has been rolled back.
  void forget_written();

  // The values are those that `without_values` gives.
  Terms read_terms(std::int64_t id);
  std::optional<InputFiles> read_files(std::int64_t id);

 private:
  std::optional<std::string> read(std::int64_t id);
  void keep(std::int64_t id, RunId run);
  std::int64_t write(const std::string& body, RunId run);
  void write(std::int64_t id, const std::string& body, RunId run);

  Database& m_database;
  std::set<std::int64_t> m_kept;
  std::map<std::string, std::int64_t> m_shared_terms;  // by digest
};

// Deletes at most `most` of the parts that only pruned runs have used, and returns whether any may be left.
bool prune_some_fingerprint_parts(Database& database, size_t most);

}  // namespace proctor
