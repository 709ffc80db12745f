#include "store/fingerprint_parts.hpp"

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// If two parts ever had one id, `why` could name the wrong cause, but no result could be reused wrongly.
constexpr size_t k_part_id_digits = 14;
constexpr size_t k_files_per_chunk = 64;  // on average

std::int64_t part_id(const std::string& digest) {
  return integer_from_digest(digest, 0, k_part_id_digits);
}

bool ends_chunk(const std::string& path) {
  return std::hash<std::string>()(path) % k_files_per_chunk == 0;
}

std::vector<std::int64_t> chunk_ids(const std::string& list) {
  std::vector<std::int64_t> ids;
  for (const std::string_view line : lines(list)) {
    ids.push_back(parse_integer(line).value_or(0));
  }
  return ids;
}

}  // namespace

std::int64_t integer_from_digest(const std::string& digest, size_t start, size_t digits) {
  constexpr int k_hexadecimal = 16;
  std::uint64_t value = 0;
  std::from_chars(digest.data() + start, digest.data() + start + digits, value, k_hexadecimal);
  return static_cast<std::int64_t>(value);
}

std::optional<std::string> FingerprintParts::read(std::int64_t id) {
  Query row = m_database.query("SELECT body FROM fingerprint_parts WHERE id = ?", id);
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void FingerprintParts::keep(std::int64_t id, RunId run) {
  if (m_kept.insert(id).second) {
    m_database.run(
        "INSERT INTO fingerprint_part_uses VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET last_run = "
        "max(last_run, ?2)",
        id, run);
  }
}

void FingerprintParts::write(std::int64_t id, const std::string& body, RunId run) {
  if (!m_kept.contains(id)) {
    m_database.run("INSERT OR IGNORE INTO fingerprint_parts VALUES (?, ?)", id, Blob{body});
    keep(id, run);
  }
}

std::int64_t FingerprintParts::write(const std::string& body, RunId run) {
  const std::int64_t id = part_id(sha256(body));
  write(id, body, run);
  return id;
}

void FingerprintParts::forget_written() {
  m_kept.clear();
  m_shared_terms.clear();
}

std::int64_t FingerprintParts::write_terms(const Terms& terms, RunId run) {
  std::string body;
  for (const auto& [name, value] : without_values(terms)) {
    body.append(name).append(1, '\0').append(value).append(1, '\0');
  }
  return write(body, run);
}

std::int64_t FingerprintParts::write_terms(const SharedTerms& terms, RunId run) {
  const auto known = m_shared_terms.find(terms.digest);
  return known != m_shared_terms.end()
             ? known->second
             : m_shared_terms.emplace(terms.digest, write_terms(terms.terms, run)).first->second;
}

Terms FingerprintParts::read_terms(std::int64_t id) {
  const std::string body = read(id).value_or("");
  const auto pieces = split(body, '\0');
  Terms terms;
  for (size_t i = 0; i + 1 < pieces.size(); i += 2) {
    terms.emplace(pieces[i], pieces[i + 1]);
  }
  return terms;
}

std::int64_t FingerprintParts::write_files(const InputFiles& files, RunId run) {
  // The set's own digest would be that of its chunk, if it has only one.
  const std::int64_t id = -part_id(files.digest());
  if (m_kept.contains(id)) {
    return id;
  }
  if (const auto list = read(id)) {
    std::ranges::for_each(chunk_ids(*list), [&](std::int64_t chunk) { keep(chunk, run); });
    keep(id, run);
    return id;
  }
  std::string list;
  auto chunk = std::make_shared<Snapshot>();
  for (size_t index = 0; index < files.size(); ++index) {
    chunk->files.push_back(files[index]);
    if (ends_chunk(files[index].path) || index + 1 == files.size()) {
      const InputFiles some(std::exchange(chunk, std::make_shared<Snapshot>()));
      list += std::to_string(write(encode_input_files(some), run)) + "\n";
    }
  }
  write(id, list, run);
  return id;
}

std::optional<InputFiles> FingerprintParts::read_files(std::int64_t id) {
  const auto list = read(id);
  std::string bytes;
  for (const std::int64_t chunk : chunk_ids(list.value_or(""))) {
    const std::string body = read(chunk).value_or("");
    if (body.empty()) {
      return std::nullopt;
    }
    bytes += body;
  }
  return list ? decode_input_files(bytes) : std::nullopt;
}

bool prune_some_fingerprint_parts(Database& database, size_t most) {
  // The lists of chunks have the lowest ids, so none outlasts its chunks.
  const auto unused = database.integers(
      "SELECT id FROM fingerprint_part_uses "
      "WHERE last_run < coalesce((SELECT min(id) FROM runs WHERE has_evidence), last_run + 1) ORDER BY id "
      "LIMIT ?",
      most);
  for (const std::int64_t id : unused) {
    database.run("DELETE FROM fingerprint_part_uses WHERE id = ?", id);
    database.run("DELETE FROM fingerprint_parts WHERE id = ?", id);
  }
  return unused.size() == most;
}

}  // namespace proctor
