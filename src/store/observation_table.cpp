#include "store/observation_table.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "store/caught.hpp"

namespace proctor {
namespace {

constexpr unsigned k_bits_per_byte = 7;
constexpr unsigned k_more_bytes = 1U << k_bits_per_byte;

// Each number is written as its distance from the one before, in as few bytes as that takes.
std::string encode_uses(const std::vector<PathUse>& ascending) {
  std::string bytes;
  PathUse previous = 0;
  for (const PathUse use : ascending) {
    PathUse rest = use - std::exchange(previous, use);
    for (; rest >= k_more_bytes; rest >>= k_bits_per_byte) {
      bytes += static_cast<char>(rest | k_more_bytes);
    }
    bytes += static_cast<char>(rest);
  }
  return bytes;
}

// Returns nothing if the bytes are damaged.
std::optional<std::vector<PathUse>> decode_uses(std::string_view bytes) {
  constexpr unsigned k_largest_shift = 28;
  std::vector<PathUse> uses(bytes.size());
  size_t count = 0;
  std::uint64_t use = 0;
  unsigned shift = 0;
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    use += std::uint64_t{byte & (k_more_bytes - 1)} << shift;
    if (byte < k_more_bytes) {
      uses[count++] = static_cast<PathUse>(use);
      shift = 0;
    } else if (shift + k_bits_per_byte > k_largest_shift) {
      return std::nullopt;
    } else {
      shift += k_bits_per_byte;
    }
  }
  uses.resize(count);
  return shift == 0 && use <= std::numeric_limits<PathUse>::max() ? std::optional(std::move(uses))
                                                                  : std::nullopt;
}

// The sums are stored as they lie in memory. Those from another kind of machine match nothing.
Blob encode_state(const ObservedState& state) {
  return {std::string(reinterpret_cast<const char*>(&state), sizeof(state))};
}

ObservedState decode_state(const std::string& bytes) {
  ObservedState state;
  if (bytes.size() == sizeof(state)) {
    std::memcpy(static_cast<void*>(&state), bytes.data(), sizeof(state));
  }
  return state;
}

Blob encode_observed_parts(const std::vector<ObservedPart>& parts) {
  Blob blob;
  for (const auto& [name, fingerprint] : parts) {
    blob.bytes.append(name).append(1, '\0').append(fingerprint).append(1, '\0');
  }
  return blob;
}

std::vector<ObservedPart> decode_observed_parts(const std::string& bytes) {
  const auto pieces = split(bytes, '\0');
  std::vector<ObservedPart> parts;
  for (size_t index = 0; index + 1 < pieces.size(); index += 2) {
    parts.push_back({std::string(pieces[index]), std::string(pieces[index + 1])});
  }
  return parts;
}

class NoObservations final : public ObservationStore {
 public:
  bool is_empty() override { return true; }
  const std::string& salt() override { return m_salt; }
  Result<std::vector<StoredObservation>> of(const std::string& /*subject*/) override { return {}; }
  Result<std::vector<PathUse>> path_set(PathSetId /*id*/) override { return none(); }
  Result<ObservedPath> path(PathUse /*use*/) override { return none(); }
  std::optional<ObservedFiles> files(const StoredObservation& /*observation*/) override {
    return std::nullopt;
  }
  Result<MissesByFile> misses(const std::string& /*test*/, const std::string& /*owner*/) override {
    return {};
  }

 private:
  static tl::unexpected<Error> none() { return fail(ErrorKind::not_found, "the store has no observations"); }

  std::string m_salt;
};

}  // namespace

bool ObservationTable::is_empty() {
  return caught([&] { return m_database.integers("SELECT 1 FROM observed LIMIT 1").empty(); })
      .value_or(false);
}

// If the secret cannot be read, a random one makes sure that nothing matches.
const std::string& ObservationTable::salt() {
  if (m_salt.empty()) {
    const auto stored = caught([&] {
      Query row = m_database.query("SELECT salt FROM observation_salt");
      return row.next() ? row.text(0) : "";
    });
    m_salt = stored && !stored->empty() ? *stored : random_token();
  }
  return m_salt;
}

Result<std::vector<StoredObservation>> ObservationTable::of(const std::string& subject) {
  return caught([&] {
    std::vector<StoredObservation> found;
    for (Query row = m_database.query(
             "SELECT id, key, part, fingerprint, owner, run, time_ms, passed, doubt, paths, state, parts "
             "FROM observed WHERE subject = ?",
             m_key_of(subject));
         row.next();) {
      found.push_back({.id = row.integer(0),
                       .key = row.text(1),
                       .part = row.text(2),
                       .fingerprint = row.text(3),
                       .owner = row.text(4),
                       .run = row.integer(5),
                       .time = WallTime(WallTime::duration(row.integer(6))),
                       .passed = row.boolean(7),
                       .doubt = row.text(8),
                       .paths = row.integer(9),
                       .state = decode_state(row.text(10)),
                       .parts = decode_observed_parts(row.text(11))});
    }
    std::ranges::sort(found, std::greater<>(), &StoredObservation::id);
    return found;
  });
}

Result<std::vector<PathUse>> ObservationTable::path_set(PathSetId id) {
  auto uses = caught([&] {
    Query row = m_database.query("SELECT uses FROM path_sets WHERE id = ?", id);
    auto decoded = row.next() ? decode_uses(row.text(0)) : std::nullopt;
    const std::int64_t last = decoded && !decoded->empty() ? decoded->back() / k_uses_per_path : 0;
    if (last > m_last_number) {
      m_last_number = m_database.integers("SELECT coalesce(max(id), 0) FROM paths").at(0);
    }
    return last <= m_last_number ? std::move(decoded) : std::nullopt;
  });
  if (!uses || !*uses) {
    return fail(uses ? damaged_store("a set of paths cannot be read") : uses.error());
  }
  return std::move(**uses);
}

Result<ObservedPath> ObservationTable::path(PathUse use) {
  const std::int64_t number = use / k_uses_per_path;
  auto known = m_paths.find(number);
  if (known == m_paths.end()) {
    const auto stored = caught([&] {
      Query row = m_database.query("SELECT path FROM paths WHERE id = ?", number);
      return row.next() ? row.text(0) : "";
    });
    if (!stored || stored->empty()) {
      return fail(stored ? damaged_store("an observed path is missing") : stored.error());
    }
    known = m_paths.emplace(number, *stored).first;
  }
  return ObservedPath{known->second, static_cast<ObservedPath::Use>(use % k_uses_per_path)};
}

std::optional<ObservedFiles> ObservationTable::files(const StoredObservation& observation) {
  const auto read = caught([&]() -> std::optional<ObservedFiles> {
    Query row = m_database.query("SELECT inputs, further FROM observed WHERE id = ?", observation.id);
    if (!row.next()) {
      return std::nullopt;
    }
    const auto inputs = m_parts.read_files(row.integer(0));
    const auto further = m_parts.read_files(row.integer(1));
    return inputs && further ? std::optional(ObservedFiles{*inputs, *further}) : std::nullopt;
  });
  return read.value_or(std::nullopt);
}

Result<MissesByFile> ObservationTable::misses(const std::string& test, const std::string& owner) {
  return caught([&] {
    MissesByFile found;
    for (Query row =
             m_database.query("SELECT file, run, commit_id FROM reuse_misses WHERE test = ? AND owner = ?",
                              m_key_of(test), owner);
         row.next();) {
      found.emplace(row.text(0), ReuseMiss{row.integer(1), row.text(2)});
    }
    return found;
  });
}

std::int64_t ObservationTable::number_of(const std::string& path, PathNumbers& known) {
  std::int64_t& number = known[path];
  if (number == 0) {
    const auto stored = m_database.integers("SELECT id FROM paths WHERE path = ?", Blob{path});
    if (stored.empty()) {
      m_database.run("INSERT INTO paths (path) VALUES (?)", Blob{path});
    }
    number = stored.empty() ? m_database.last_row_id() : stored.front();
  }
  return number;
}

PathSetId ObservationTable::write_set(const std::vector<ObservedPath>& paths, PathNumbers& known) {
  std::string text;
  for (const auto& [path, use] : paths) {
    text.append(path).append(1, '\0').append(1, static_cast<char>(use));
  }
  // If two sets ever had one digest, the state of the second would match nothing.
  const std::int64_t digest = integer_from_digest(sha256(text), 0, k_integer_digits);
  if (const auto stored = m_database.integers("SELECT id FROM path_sets WHERE digest = ?", digest);
      !stored.empty()) {
    return stored.front();
  }
  std::vector<PathUse> uses;
  uses.reserve(paths.size());
  for (const auto& [path, use] : paths) {
    uses.push_back(static_cast<PathUse>(number_of(path, known)) * k_uses_per_path +
                   static_cast<PathUse>(use));
  }
  std::ranges::sort(uses);
  m_database.run("INSERT INTO path_sets (digest, uses) VALUES (?, ?)", digest, Blob{encode_uses(uses)});
  return m_database.last_row_id();
}

void ObservationTable::write(RunId run, const std::string& owner,
                             const std::vector<NewObservation>& observations, WallTime now) {
  // Another process may delete unused paths between two transactions, so their numbers are not kept.
  PathNumbers known;
  for (const NewObservation& added : observations) {
    const StoredObservation& one = added.observation;
    const std::int64_t subject = m_key_of(added.subject);
    // A failure leaves the record of an earlier pass as it is.
    m_database.run("DELETE FROM observed WHERE subject = ? AND fingerprint = ? AND owner = ? AND passed <= ?",
                   subject, one.fingerprint, owner, one.passed);
    m_database.run(
        "INSERT OR IGNORE INTO observed (subject, fingerprint, owner, key, part, run, time_ms, passed, "
        "doubt, "
        "paths, state, parts, inputs, further) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        subject, one.fingerprint, owner, one.key, one.part, run, std::int64_t{now.time_since_epoch().count()},
        one.passed, one.doubt, write_set(added.paths, known), encode_state(one.state),
        encode_observed_parts(one.parts), m_parts.write_files(added.inputs, run),
        m_parts.write_files(added.further, run));
  }
}

void ObservationTable::write(RunId run, const std::string& owner, const NewMiss& miss) {
  m_database.run("INSERT OR IGNORE INTO reuse_misses VALUES (?, ?, ?, ?, ?)", m_key_of(miss.test), owner,
                 miss.file, run, miss.commit);
}

ObservationStore& no_observations() {
  static NoObservations none;
  return none;
}

bool prune_some_observations(Database& database, size_t most) {
  database.run(
      "DELETE FROM observed WHERE id IN (SELECT id FROM observed WHERE run NOT IN (SELECT id FROM runs WHERE "
      "has_evidence) "
      "LIMIT ?)",
      most);
  if (database.changed_rows() == most) {
    return true;
  }
  database.run(
      "DELETE FROM path_sets WHERE id IN "
      "(SELECT id FROM path_sets WHERE id NOT IN (SELECT paths FROM observed) LIMIT ?)",
      most);
  return database.changed_rows() == most;
}

void forget_unused_paths(Database& database) {
  const std::vector<std::int64_t> numbers = database.integers("SELECT id FROM paths ORDER BY id");
  if (numbers.empty()) {
    return;
  }
  std::vector<bool> is_used(static_cast<size_t>(numbers.back()) + 1);
  for (Query row = database.query("SELECT uses FROM path_sets"); row.next();) {
    for (const PathUse use : decode_uses(row.text(0)).value_or(std::vector<PathUse>{})) {
      if (use / k_uses_per_path < is_used.size()) {
        is_used[use / k_uses_per_path] = true;
      }
    }
  }
  for (const std::int64_t number : numbers) {
    if (!is_used[static_cast<size_t>(number)]) {
      database.run("DELETE FROM paths WHERE id = ?", number);
    }
  }
}

}  // namespace proctor
