#include "store/evidence_table.hpp"

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "store/caught.hpp"
#include "store/database.hpp"
#include "store/fingerprint_parts.hpp"
#include "store/lost_failures.hpp"
#include "store/observation_table.hpp"
#include "store/schema.hpp"

namespace proctor {
namespace {

// A row's place is its run's id times this, plus a number.
constexpr std::int64_t k_evidence_places_per_run = std::int64_t{1} << 32U;

constexpr const char* k_results =
    "SELECT kind, place, time_ms, owner, outcome, reason, has_several_cases, whole, oldest_ms "
    "FROM evidence WHERE high = ? AND low = ? ORDER BY time_ms DESC, kind DESC";
// `plan` and `why` do not upgrade a store.
constexpr const char* k_results_of_version_5 =
    "SELECT kind, place, time_ms, owner, outcome, reason, has_several_cases, NULL, NULL "
    "FROM evidence WHERE high = ? AND low = ? ORDER BY time_ms DESC, kind DESC";

// 128 bits of a digest, as SQLite's integers.
struct EvidenceKey {
  std::int64_t high = 0;
  std::int64_t low = 0;
};

std::int64_t milliseconds_of(WallTime time) {
  return time.time_since_epoch().count();
}

class EvidenceTable final : public EvidenceStore {
 public:
  EvidenceTable(Database& database, const std::string& folder, std::string project, bool is_current = true)
      : m_database(database),
        m_project(std::move(project)),
        m_parts(database),
        m_lost(folder),
        m_is_current(is_current) {}

  Result<> visit_results(const std::string& fingerprint,
                         const std::function<bool(const StoredResult&)>& visit) override {
    const EvidenceKey key = key_of(fingerprint);
    return caught([&] {
      for (Query row = m_database.query(m_is_current ? k_results : k_results_of_version_5, key.high, key.low);
           row.next() && visit(result_of(row));) {
      }
    });
  }

  WallTime lost_failure(const std::string& fingerprint) override {
    return m_lost.latest(key_of(fingerprint).low);
  }

  Result<std::optional<PastProof>> last_proof(const std::string& subject, const std::string& owner) override {
    return caught([&]() -> std::optional<PastProof> {
      Query row = m_database.query(
          "SELECT place, shared_terms, own_terms, files FROM evidence WHERE subject = ? AND owner = ? "
          "ORDER BY time_ms DESC LIMIT 1",
          key_of(subject).high, owner);
      if (!row.next()) {
        return std::nullopt;
      }
      PastProof proof{row.integer(0) / k_evidence_places_per_run, m_parts.read_terms(row.integer(1)),
                      m_parts.read_files(row.integer(3))};
      proof.terms.merge(m_parts.read_terms(row.integer(2)));
      return proof;
    });
  }

  ObservationStore& observations() override { return m_is_current ? m_observations : no_observations(); }

  Result<> write(RunId run, const std::string& owner, const EvidenceChanges& changes, WallTime now) override {
    auto written = caught([&] { m_database.transaction([&] { write_rows(run, owner, changes, now); }); });
    if (!written) {
      m_parts.forget_written();
      for (const auto* fingerprints : {&changes.failures, &changes.withdrawn}) {
        for (const std::string& fingerprint : *fingerprints) {
          m_lost.add(key_of(fingerprint).low, now);
        }
      }
    }
    return written;
  }

 private:
  using Kind = StoredResult::Kind;

  // Another project's rows have other keys, so they are never found.
  EvidenceKey key_of(const std::string& text) const {
    const std::string digest = sha256(term_value({m_project, text}));
    return {integer_from_digest(digest, 0, k_integer_digits),
            integer_from_digest(digest, k_integer_digits, k_integer_digits)};
  }

  // A row that makes no sense counts as a failure.
  static StoredResult result_of(const Query& row) {
    const auto outcome = row.is_null(4) ? Outcome::passed : parse_outcome(row.text(4));
    const auto kind = static_cast<Kind>(std::clamp<std::int64_t>(row.integer(0), -1, 3));
    const bool is_proof = kind == Kind::proof && outcome && !went_wrong(*outcome);
    return {.kind = is_proof || kind == Kind::unfinished ? kind : Kind::failure,
            .run = row.integer(1) / k_evidence_places_per_run,
            .time = WallTime(WallTime::duration(row.integer(2))),
            .owner = row.text(3),
            .outcome = outcome.value_or(Outcome::failed),
            .reason = row.text(5),
            .has_several_cases = row.boolean(6),
            .whole = row.text(7),
            .oldest =
                row.is_null(8) ? std::nullopt : std::optional(WallTime(WallTime::duration(row.integer(8))))};
  }

  void insert_proof(std::int64_t place, RunId run, const std::string& owner, const NewProof& proof) {
    const EvidenceKey key = key_of(proof.fingerprint.digest);
    const StoredResult& result = proof.result;
    m_database.run(
        "INSERT INTO evidence (place, high, low, kind, time_ms, owner, subject, outcome, reason, "
        "has_several_cases, shared_terms, own_terms, files, whole, oldest_ms) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 'passed'), nullif(?, ''), ?, ?, ?, ?, nullif(?, ''), ?)",
        place, key.high, key.low, static_cast<int>(Kind::proof), milliseconds_of(result.time), owner,
        key_of(proof.subject).high, to_string(result.outcome), result.reason, result.has_several_cases,
        m_parts.write_terms(*proof.fingerprint.shared, run), m_parts.write_terms(proof.fingerprint.own, run),
        m_parts.write_files(proof.fingerprint.files, run), result.whole,
        result.oldest ? std::optional(milliseconds_of(*result.oldest)) : std::nullopt);
  }

  void write_rows(RunId run, const std::string& owner, const EvidenceChanges& changes, WallTime now) {
    const std::int64_t first = run * k_evidence_places_per_run;
    const std::int64_t end = first + k_evidence_places_per_run;
    std::int64_t place =
        m_database
            .integers(
                "SELECT coalesce((SELECT max(place) FROM evidence WHERE place >= ?1 AND place < ?2), ?1)",
                first, end)
            .at(0);
    const auto insert = [&](Kind kind, const std::vector<std::string>& fingerprints) {
      for (const std::string& fingerprint : fingerprints) {
        const EvidenceKey key = key_of(fingerprint);
        m_database.run(
            "INSERT INTO evidence (place, high, low, kind, owner, time_ms) VALUES (?1, ?2, ?3, ?4, ?5, "
            "max(?6, coalesce((SELECT max(time_ms) FROM evidence WHERE high = ?2), 0)))",
            ++place, key.high, key.low, static_cast<int>(kind), owner, milliseconds_of(now));
      }
    };
    const auto remove = [&](Kind kind, const std::vector<std::string>& fingerprints) {
      for (const std::string& fingerprint : fingerprints) {
        m_database.run(
            "DELETE FROM evidence INDEXED BY evidence_by_fingerprint "
            "WHERE high = ? AND kind = ? AND place >= ? AND place < ?",
            key_of(fingerprint).high, static_cast<int>(kind), first, end);
      }
    };
    for (const NewProof& proof : changes.proofs) {
      insert_proof(++place, run, owner, proof);
    }
    insert(Kind::failure, changes.failures);
    insert(Kind::unfinished, changes.begun);
    remove(Kind::proof, changes.withdrawn);
    remove(Kind::unfinished, changes.finished);
    m_observations.write(run, owner, changes.observations, now);
    for (const NewMiss& miss : changes.misses) {
      m_observations.write(run, owner, miss);
    }
  }

  Database& m_database;
  std::string m_project;
  FingerprintParts m_parts;
  LostFailures m_lost;
  bool m_is_current;
  ObservationTable m_observations{m_database, m_parts,
                                  [this](const std::string& name) { return key_of(name).high; }};
};

class EmptyEvidenceStore final : public EvidenceStore {
 public:
  Result<> visit_results(const std::string& /*fingerprint*/,
                         const std::function<bool(const StoredResult&)>& /*visit*/) override {
    return {};
  }
  WallTime lost_failure(const std::string& /*fingerprint*/) override { return WallTime::max(); }
  Result<std::optional<PastProof>> last_proof(const std::string& /*subject*/,
                                              const std::string& /*owner*/) override {
    return std::nullopt;
  }
  ObservationStore& observations() override { return no_observations(); }
  Result<> write(RunId /*run*/, const std::string& /*owner*/, const EvidenceChanges& /*changes*/,
                 WallTime /*now*/) override {
    return fail(ErrorKind::conflict, "the store is open for reading only");
  }
};

}  // namespace

std::unique_ptr<EvidenceStore> open_evidence(Database& database, const std::string& folder,
                                             const std::string& project) {
  if (LostFailures lost(folder); !lost.exists()) {
    // Without the file nothing is reused, so an error here does no harm.
    (void)caught([&] {
      database.transaction([&] {
        const bool is_new = database.integers("SELECT 1 FROM evidence LIMIT 1").empty();
        lost.create(is_new ? WallTime() : wall_now() - WallTime::duration(1));
      });
    });
  }
  return std::make_unique<EvidenceTable>(database, folder, project);
}

void read_evidence(const std::string& folder, const std::string& project,
                   const std::function<void(EvidenceStore&)>& read) {
  bool was_read = false;
  try {
    Database::read_only(folder + "/" + k_database_file, [&](Database& database) {
      was_read = has_evidence_table(database);
      if (was_read) {
        EvidenceTable table(database, folder, project, has_observation_tables(database));
        read(table);
      }
    });
  } catch (const DatabaseError&) {
    was_read = false;
  } catch (const std::filesystem::filesystem_error&) {
    was_read = false;
  }
  if (!was_read) {
    EmptyEvidenceStore none;
    read(none);
  }
}

bool prune_some_evidence(Database& database, size_t most) {
  const auto first_run_from = [&](RunId run) {
    const auto place = database.integers("SELECT place FROM evidence WHERE place >= ? ORDER BY place LIMIT 1",
                                         run * k_evidence_places_per_run);
    return place.empty() ? std::nullopt : std::optional(place.front() / k_evidence_places_per_run);
  };
  for (auto run = first_run_from(0); run && most > 0; run = first_run_from(*run + 1)) {
    if (!database.integers("SELECT 1 FROM runs WHERE id = ? AND has_evidence", *run).empty()) {
      continue;
    }
    database.run(
        "DELETE FROM evidence WHERE place IN (SELECT place FROM evidence WHERE place >= ? AND place < ? AND "
        "(kind = ? OR time_ms < coalesce((SELECT min(started_ms) FROM runs WHERE has_evidence), time_ms + "
        "1)) LIMIT ?)",
        *run * k_evidence_places_per_run, (*run + 1) * k_evidence_places_per_run,
        static_cast<int>(StoredResult::Kind::proof), most);
    most -= database.changed_rows();
  }
  return most == 0;
}

}  // namespace proctor
