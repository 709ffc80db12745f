#include "store/event_table.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::int64_t k_places_per_run = std::int64_t{1} << 32U;
// How much text one row holds when it is packed. This bounds the memory for packing and reading it.
constexpr size_t k_packed_bytes = size_t{2} << 20U;

// The run's events have the places after this one.
std::int64_t base_place(RunId run) {
  return run * k_places_per_run;
}

std::string compressed(std::string_view text) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) {
    throw std::bad_alloc();
  }
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size());
  if (ZSTD_isError(size) != 0) {
    throw DatabaseError(fmt::format("cannot compress a run's events: {}", ZSTD_getErrorName(size)));
  }
  frame.resize(size);
  return frame;
}

// Returns an empty text if the frame is damaged.
std::string decompressed(std::string_view frame) {
  // A row holds little more than one event, and SQLite stores no longer text than a gigabyte.
  constexpr unsigned long long k_most_bytes = 1'100'000'000;
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string text(size <= k_most_bytes ? size : 0, '\0');
  return ZSTD_decompress(text.data(), text.size(), frame.data(), frame.size()) == size ? text : "";
}

// Calls `accept` with the place and the text of each event, until it returns false. Returns false in that
// case.
bool read_events(Database& database, RunId run, const auto& accept) {
  for (Query row =
           database.query("SELECT place, body FROM events WHERE place >= ? AND place < ? ORDER BY place",
                          base_place(run), base_place(run + 1));
       row.next();) {
    const bool is_packed = row.is_blob(1);
    const std::string text = is_packed ? decompressed(row.text(1)) : row.text(1);
    const auto events = is_packed ? split(text, '\n') : std::vector<std::string_view>{text};
    std::int64_t place = row.integer(0) - std::ssize(events);
    if (!std::ranges::all_of(events, [&](std::string_view event) { return accept(++place, event); })) {
      return false;
    }
  }
  return true;
}

// Replaces the first unpacked events between the two places by one row. Returns false if there were none.
bool pack_some_events(Database& database, std::int64_t after, std::int64_t up_to) {
  std::string text;
  std::int64_t first = 0;
  std::int64_t last = 0;
  for (Query row = database.query("SELECT place, body FROM events WHERE place > ? AND place <= ? "
                                  "AND typeof(body) = 'text' ORDER BY place",
                                  after, up_to);
       text.size() < k_packed_bytes && row.next() && (first == 0 || row.integer(0) == last + 1);) {
    text.append(first == 0 ? "" : "\n").append(row.text(1));
    last = row.integer(0);
    first = first == 0 ? last : first;
  }
  if (first != 0) {
    database.run("DELETE FROM events WHERE place BETWEEN ? AND ?", first, last);
    database.run("INSERT INTO events VALUES (?, ?)", last, Blob{compressed(text)});
  }
  return first != 0;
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
  bool is_newer = false;
  const bool is_whole = read_events(database, run, [&](std::int64_t stored_place, std::string_view text) {
    const auto event = decode_event(text);
    is_newer = !event && is_event_of_unknown_kind(text);
    return stored_place == ++place && event && (record ? *record : record.emplace()).apply(*event);
  });
  if (is_newer) {
    return fail(ErrorKind::newer_format,
                fmt::format("run {} was written by a newer Proctor; upgrade Proctor to read it", run));
  }
  if (!is_whole) {
    return fail(damaged_store(fmt::format("run {} has a missing or unreadable event", run)));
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

size_t delete_some_events(Database& database, RunId run, size_t most) {
  database.run(
      "DELETE FROM events WHERE place IN (SELECT place FROM events WHERE place >= ? AND place < ? LIMIT ?)",
      base_place(run), base_place(run + 1), most);
  return database.changed_rows();
}

void pack_events(Database& database, RunId run) {
  auto ends =
      database.integers("SELECT abandoned_after FROM runs WHERE id = ? AND abandoned_after IS NOT NULL", run);
  ends.push_back(last_event_place(database, run));
  for (const std::int64_t end : ends) {
    while (pack_some_events(database, base_place(run), end)) {
    }
  }
}

bool is_from_newer_proctor(Database& database, RunId run) {
  return !read_events(database, run, [](std::int64_t /*place*/, std::string_view text) {
    return !is_event_of_unknown_kind(text);
  });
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
