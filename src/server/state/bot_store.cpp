#include "server/state/bot_store.hpp"

#include <algorithm>

#include "server/state/bot_schema.hpp"
#include "server/state/inbox_event.hpp"
#include "server/state/known_tips.hpp"
#include "server/state/server_config.hpp"
#include "store/run_numbers.hpp"

namespace proctor {
namespace {

std::int64_t milliseconds_at(WallTime time, Seconds later = {}) {
  return time.time_since_epoch().count() + static_cast<std::int64_t>(later.count() * 1000);
}

template <typename T>
T require_decoded(std::optional<T> decoded) {
  if (!decoded) {
    throw DatabaseError("it holds a damaged row");
  }
  return std::move(*decoded);
}

std::vector<BotRun> runs_from(Query row) {
  std::vector<BotRun> runs;
  while (row.next()) {
    BotRun& run = runs.emplace_back(require_decoded(decode_bot_run(row.text(1))));
    run.id = row.integer(0);
    run.request = decode_run_request(row.text(2));
  }
  return runs;
}

std::string_view state_or_verdict(const BotRun& run) {
  return run.state == RunState::ended ? to_string(run.verdict)
                                      : names_of(run.state)[static_cast<size_t>(run.state)];
}

std::int64_t first_integer(Query row) {
  return row.next() ? row.integer(0) : 0;
}

std::optional<OutboxItem> next_outbox_item(Query& row) {
  if (!row.next()) {
    return std::nullopt;
  }
  return OutboxItem{row.integer(0),
                    row.text(1),
                    require_decoded(decode_outbox_message(row.text(2))),
                    row.integer(3),
                    row.integer(4),
                    !row.is_null(4),
                    static_cast<int>(row.integer(5)),
                    WallTime(std::chrono::milliseconds(row.integer(6))),
                    static_cast<Urgency>(row.integer(7))};
}

InboxItem inbox_item(const Query& row) {
  return {row.integer(0), require_decoded(decode_forge_event(row.text(2))), static_cast<int>(row.integer(3)),
          static_cast<int>(row.integer(4))};
}

bool is_pending(const OutboxMessage& message) {
  const auto* status = std::get_if<StatusMessage>(&message);
  return status != nullptr && status->status.state == CommitState::pending;
}

// `earlier` is the message that this one replaces. A pending status that takes back a verdict is as urgent as
// one.
Urgency urgency_of(const OutboxMessage& message, const std::optional<OutboxItem>& earlier) {
  if (const auto* comment = std::get_if<CommentMessage>(&message)) {
    return !earlier || !earlier->maybe_posted ? Urgency::reply
           : comment->is_progress             ? Urgency::progress
                                              : Urgency::verdict;
  }
  if (!is_pending(message)) {
    return Urgency::verdict;
  }
  return !earlier ? Urgency::reply : is_pending(earlier->message) ? Urgency::progress : Urgency::verdict;
}

}  // namespace

BotStore::BotStore(const std::string& folder, const Clock& clock)
    : m_folder(folder), m_clock(clock), m_database(folder + "/bot.db") {
  m_database.migrate(bot_migrations());
}

void BotStore::transaction(const std::function<void()>& work) {
  const std::scoped_lock lock(m_mutex);
  m_database.transaction(work);
}

bool BotStore::receive(const ForgeEvent& event) {
  const std::scoped_lock lock(m_mutex);
  if (const auto* push = std::get_if<BranchPushed>(&event)) {
    note_push(*this, *push);
  }
  m_database.run("INSERT OR IGNORE INTO inbox (identity, line, body) VALUES (?, ?, ?)", identity_of(event),
                 thread_of(event).name(), encode(event));
  return first_integer(m_database.query("SELECT changes()")) > 0;
}

std::optional<InboxItem> BotStore::claim_event() {
  const std::scoped_lock lock(m_mutex);
  std::optional<InboxItem> item;
  for (Query row = m_database.query(
           "SELECT id, line, body, setbacks, crashes FROM inbox AS own WHERE body IS NOT NULL AND due_ms <= "
           "? AND "
           "id = (SELECT min(id) FROM inbox WHERE body IS NOT NULL AND line = own.line) ORDER BY id",
           milliseconds_at(m_clock.wall_time()));
       !item && row.next();) {
    if (!m_claimed_threads.contains(row.text(1))) {
      item = inbox_item(row);
    }
  }
  if (item) {
    m_database.run("UPDATE inbox SET crashes = crashes + 1 WHERE id = ?", item->id);
    m_claimed_threads.insert(thread_of(item->event).name());
  }
  return item;
}

void BotStore::complete(const InboxItem& item) {
  const std::scoped_lock lock(m_mutex);
  m_database.run(identity_of(item.event) ? "UPDATE inbox SET body = NULL WHERE id = ?"
                                         : "DELETE FROM inbox WHERE id = ?",
                 item.id);
}

void BotStore::postpone(const InboxItem& item, Seconds delay, bool counts) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE inbox SET setbacks = setbacks + ?, crashes = 0, due_ms = ? WHERE id = ?",
                 counts ? 1 : 0, milliseconds_at(m_clock.wall_time(), delay), item.id);
}

void BotStore::release(const InboxItem& item) {
  const std::scoped_lock lock(m_mutex);
  m_claimed_threads.erase(thread_of(item.event).name());
}

std::vector<InboxItem> BotStore::events_of(const Thread& thread) {
  const std::scoped_lock lock(m_mutex);
  std::vector<InboxItem> items;
  for (Query row = m_database.query("SELECT id, line, body, setbacks, crashes FROM inbox WHERE body IS NOT "
                                    "NULL AND line = ? ORDER BY id",
                                    thread.name());
       row.next();) {
    items.push_back(inbox_item(row));
  }
  return items;
}

PullState BotStore::pull_state(const Thread& thread) {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query("SELECT body FROM pulls WHERE repository = ? AND pull = ?", thread.repository,
                               thread.pull);
  return row.next() ? require_decoded(decode_pull_state(row.text(0))) : PullState{thread};
}

std::vector<PullState> BotStore::open_pulls(const std::string& repository) {
  const std::scoped_lock lock(m_mutex);
  std::vector<PullState> pulls;
  for (Query row = m_database.query("SELECT body FROM pulls WHERE repository = ? AND is_open", repository);
       row.next();) {
    pulls.push_back(require_decoded(decode_pull_state(row.text(0))));
  }
  return pulls;
}

std::vector<PullState> BotStore::pulls_merged_since(const std::string& repository, WallTime since) {
  const std::scoped_lock lock(m_mutex);
  std::vector<PullState> pulls;
  for (Query row = m_database.query(
           "SELECT body FROM pulls WHERE repository = ? AND json_extract(body, '$.merged_ms') >= ?",
           repository, since.time_since_epoch().count());
       row.next();) {
    pulls.push_back(require_decoded(decode_pull_state(row.text(0))));
  }
  return pulls;
}

void BotStore::save(const PullState& state) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR REPLACE INTO pulls VALUES (?, ?, ?, ?)", state.thread.repository,
                 state.thread.pull, state.open ? 1 : 0, encode(state));
}

void BotStore::add(BotRun& run) {
  const std::scoped_lock lock(m_mutex);
  run.id = reserve_run_number(store_folder_in(m_folder, run.thread.repository), last_run_id() + 1);
  m_database.run("INSERT INTO runs (id, thread, standing, body, request) VALUES (?, ?, ?, ?, ?)", run.id,
                 run.thread.name(), state_or_verdict(run), encode(run), encode_run_request(run.request));
}

RunId BotStore::last_run_id() {
  const std::scoped_lock lock(m_mutex);
  return last_run_number(m_database);
}

void BotStore::use_up_run_ids(RunId last) {
  const std::scoped_lock lock(m_mutex);
  use_up_run_numbers(m_database, last);
}

void BotStore::save(const BotRun& run) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE runs SET standing = ?, body = ? WHERE id = ?", state_or_verdict(run), encode(run),
                 run.id);
}

std::optional<BotRun> BotStore::run(RunId id) {
  const std::scoped_lock lock(m_mutex);
  auto found = runs_from(m_database.query("SELECT id, body, request FROM runs WHERE id = ?", id));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<BotRun> BotStore::open_runs() {
  const std::scoped_lock lock(m_mutex);
  return runs_from(m_database.query(
      "SELECT id, body, request FROM runs WHERE standing IN ('waiting', 'running') ORDER BY id"));
}

std::vector<BotRun> BotStore::runs_of(const Thread& thread) {
  const std::scoped_lock lock(m_mutex);
  return runs_from(m_database.query("SELECT id, body, request FROM runs WHERE thread = ? ORDER BY id DESC",
                                    thread.name()));
}

std::vector<BotRun> BotStore::ended_runs(int most) {
  const std::scoped_lock lock(m_mutex);
  return runs_from(
      m_database.query("SELECT id, body, request FROM runs WHERE standing NOT IN ('waiting', 'running') "
                       "ORDER BY id DESC LIMIT ?",
                       most));
}

void BotStore::add_missing_requests(
    const std::function<std::optional<RunOptions>(const std::string& command)>& parse) {
  transaction([&] {
    for (const BotRun& run : runs_from(m_database.query("SELECT id, body, request FROM runs WHERE standing "
                                                        "IN ('waiting', 'running') AND request IS NULL"))) {
      m_database.run("UPDATE runs SET request = ? WHERE id = ?", encode_run_request(parse(run.command)),
                     run.id);
    }
  });
}

void BotStore::send(const CommitStatus& status) {
  const StatusMessage message{status};
  send(message.key(), message);
}

void BotStore::send(const std::string& key, const OutboxMessage& message) {
  const std::scoped_lock lock(m_mutex);
  const auto* comment = std::get_if<CommentMessage>(&message);
  const auto* webhook = std::get_if<WebhookMessage>(&message);
  const Recipient recipient = webhook != nullptr ? Recipient::webhook : Recipient::forge;
  const std::string group = comment != nullptr   ? comment->thread.name()
                            : webhook != nullptr ? "webhook:" + webhook->destination + ":" + webhook->run
                                                 : key;
  Urgency urgency = Urgency::reply;
  if (recipient == Recipient::forge) {
    Query earlier = m_database.query(
        "SELECT id, key, body, version, comment_id, setbacks, written_ms, urgency FROM outbox WHERE key = ?",
        key);
    urgency = urgency_of(message, next_outbox_item(earlier));
  }
  // A message that replaces a waiting one has its urgency too, since the forge has not heard that one.
  m_database.run(
      "INSERT INTO outbox (key, lane, line, body, written_ms, urgency) VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
      "ON CONFLICT (key) DO UPDATE SET body = ?4, written_ms = ?5, version = version + 1, waiting = 1, "
      "setbacks = 0, urgency = iif(waiting, min(urgency, ?6), ?6) WHERE body <> ?4",
      key, static_cast<int>(recipient), group, encode(message), milliseconds_at(m_clock.wall_time()),
      static_cast<int>(urgency));
}

std::optional<CommitState> BotStore::last_state(const std::string& repository, const std::string& commit) {
  const std::scoped_lock lock(m_mutex);
  Query row =
      m_database.query("SELECT body FROM outbox WHERE key = ?", StatusMessage{{repository, commit}}.key());
  const auto message = row.next() ? decode_outbox_message(row.text(0)) : std::nullopt;
  const auto* sent = message ? std::get_if<StatusMessage>(&*message) : nullptr;
  return sent != nullptr ? std::optional(sent->status.state) : std::nullopt;
}

bool BotStore::has_message(const std::string& key) {
  const std::scoped_lock lock(m_mutex);
  return m_database.query("SELECT 1 FROM outbox WHERE key = ?", key).next();
}

std::optional<OutboxItem> BotStore::next_message(Recipient recipient) {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query(
      "SELECT id, key, body, version, comment_id, setbacks, written_ms, urgency FROM outbox AS own "
      "WHERE waiting AND lane = ? AND due_ms <= ? AND id = (SELECT min(id) FROM outbox "
      "WHERE waiting AND line = own.line AND urgency = own.urgency) ORDER BY urgency, id LIMIT 1",
      static_cast<int>(recipient), milliseconds_at(m_clock.wall_time()));
  return next_outbox_item(row);
}

std::vector<OutboxItem> BotStore::undelivered_messages(Recipient recipient) {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query(
      "SELECT id, key, body, version, comment_id, setbacks, written_ms, urgency FROM outbox "
      "WHERE waiting AND lane = ? ORDER BY id",
      static_cast<int>(recipient));
  std::vector<OutboxItem> items;
  while (auto item = next_outbox_item(row)) {
    items.push_back(std::move(*item));
  }
  return items;
}

std::map<std::string, std::int64_t> BotStore::comment_ids() {
  const std::scoped_lock lock(m_mutex);
  std::map<std::string, std::int64_t> ids;
  for (Query row = m_database.query("SELECT key, comment_id FROM outbox WHERE comment_id IS NOT NULL");
       row.next();) {
    ids[row.text(0)] = row.integer(1);
  }
  return ids;
}

std::optional<OutboxItem> BotStore::last_behind(const OutboxItem& item) {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query(
      "SELECT id, key, body, version, comment_id, setbacks, written_ms, urgency FROM outbox WHERE waiting "
      "AND id > ?1 AND line = (SELECT line FROM outbox WHERE id = ?1) ORDER BY id DESC LIMIT 1",
      item.id);
  return next_outbox_item(row);
}

void BotStore::complete_through(const OutboxItem& item) {
  const std::scoped_lock lock(m_mutex);
  m_database.run(
      "UPDATE outbox SET waiting = 0, body = '' WHERE waiting AND id <= ?1 "
      "AND line = (SELECT line FROM outbox WHERE id = ?1)",
      item.id);
}

void BotStore::set_comment_id(const OutboxItem& item, std::int64_t comment_id) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE outbox SET comment_id = ? WHERE id = ?", comment_id, item.id);
}

// The body of a webhook message is dropped, because it is large and is never edited.
void BotStore::complete(const OutboxItem& item) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE outbox SET waiting = 0, body = iif(lane = ?, '', body) WHERE id = ? AND version = ?",
                 static_cast<int>(Recipient::webhook), item.id, item.version);
}

void BotStore::postpone(const OutboxItem& item, Seconds delay, bool counts) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE outbox SET setbacks = setbacks + ?, due_ms = ? WHERE id = ?", counts ? 1 : 0,
                 milliseconds_at(m_clock.wall_time(), delay), item.id);
}

// The comments of a pull request with an open run are kept, because the run may still edit them.
void BotStore::delete_messages_before(WallTime time) {
  const std::scoped_lock lock(m_mutex);
  m_database.run(
      "DELETE FROM outbox WHERE NOT waiting AND written_ms < ? AND line NOT IN "
      "(SELECT thread FROM runs WHERE standing IN ('waiting', 'running'))",
      milliseconds_at(time));
}

std::string BotStore::value(const std::string& key) {
  const std::scoped_lock lock(m_mutex);
  Query row = m_database.query("SELECT value FROM facts WHERE key = ?", key);
  return row.next() ? row.text(0) : "";
}

std::map<std::string, std::string> BotStore::values(const std::string& prefix) {
  const std::scoped_lock lock(m_mutex);
  std::map<std::string, std::string> found;
  for (Query row = m_database.query("SELECT key, value FROM facts WHERE key >= ? ORDER BY key", prefix);
       row.next() && row.text(0).starts_with(prefix);) {
    found[row.text(0).substr(prefix.size())] = row.text(1);
  }
  return found;
}

void BotStore::set_value(const std::string& key, const std::string& value) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, value);
}

std::int64_t BotStore::waiting_events() {
  const std::scoped_lock lock(m_mutex);
  return first_integer(m_database.query("SELECT count(*) FROM inbox WHERE body IS NOT NULL")) +
         m_waiver_requests.waiting();
}

std::int64_t BotStore::waiting_messages(Recipient recipient) {
  const std::scoped_lock lock(m_mutex);
  return first_integer(m_database.query("SELECT count(*) FROM outbox WHERE waiting AND lane = ?",
                                        static_cast<int>(recipient)));
}

std::map<std::string, std::int64_t> BotStore::run_counts() {
  const std::scoped_lock lock(m_mutex);
  std::map<std::string, std::int64_t> counts;
  for (Query row = m_database.query("SELECT standing, count(*) FROM runs GROUP BY standing"); row.next();) {
    counts[row.text(0)] = row.integer(1);
  }
  return counts;
}

}  // namespace proctor
