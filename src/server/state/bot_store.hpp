#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "server/state/board_table.hpp"
#include "server/state/bot_run.hpp"
#include "server/state/gate_table.hpp"
#include "server/state/group_table.hpp"
#include "server/state/outbox_message.hpp"
#include "server/state/pull_state.hpp"
#include "server/state/waiver_request.hpp"
#include "server/state/watch_table.hpp"
#include "store/database.hpp"

namespace proctor {

// The events of one Thread are handled in order. Different pull requests do not wait for each other.
struct InboxItem {
  std::int64_t id = 0;
  ForgeEvent event;
  int retries = 0;
  int crashes = 0;  // how often it was claimed and then neither completed nor postponed
};

// The store holds these numbers.
enum class Recipient { forge = 0, webhook = 1 };

struct OutboxItem {
  std::int64_t id = 0;
  std::string key;
  OutboxMessage message;
  std::int64_t version = 0;
  std::int64_t comment_id = 0;
  bool maybe_posted = false;
  int retries = 0;
  WallTime written;
  Urgency urgency = Urgency::reply;
};

// The server's database: its inbox, pull requests, runs and outbox. Threads share one object, and processes
// share one file. Every function throws DatabaseError if the file cannot be used.
class BotStore {
 public:
  BotStore(const std::string& folder, const Clock& clock);

  // Stores either all the changes that `work` makes, or none.
  void transaction(const std::function<void()>& work);

  // Adds the event to the inbox. Returns false if it is a duplicate. Even then, a push puts its branch's tip
  // in doubt.
  bool receive(const ForgeEvent& event);
  // Returns the oldest event that is due. No other event of its Thread is handed out until the caller has
  // called `complete` or `postpone`, and then `release`.
  std::optional<InboxItem> claim_event();
  void complete(const InboxItem& item);
  // If `counts` is true, this adds one to the item's retries.
  void postpone(const InboxItem& item, Seconds delay, bool counts);
  void release(const InboxItem& item);
  // Returns the events that wait, without claiming them.
  std::vector<InboxItem> events_of(const Thread& thread);

  // Returns a blank state for an unknown pull request.
  PullState pull_state(const Thread& thread);
  std::vector<PullState> open_pulls(const std::string& repository);
  std::vector<PullState> pulls_merged_since(const std::string& repository, WallTime since);
  void save(const PullState& state);

  // Gives the run an id that no run has had, here or in its repository's store.
  void add(BotRun& run);
  RunId last_run_id();
  void use_up_run_ids(RunId last);
  void save(const BotRun& run);
  std::optional<BotRun> run(RunId id);
  std::vector<BotRun> open_runs();
  // These two return the newest run first.
  std::vector<BotRun> runs_of(const Thread& thread);
  std::vector<BotRun> ended_runs(int most);
  // Completes the migration to version 2. Gives each open run that has no stored request the one that `parse`
  // finds in its command.
  void add_missing_requests(
      const std::function<std::optional<RunOptions>(const std::string& command)>& parse);

  // Adds the message to the outbox. It replaces an earlier message with the same key.
  void send(const std::string& key, const OutboxMessage& message);
  void send(const CommitStatus& status);
  // Returns the state of the commit's last status `proctor`, whether or not the forge has it yet.
  std::optional<CommitState> last_state(const std::string& repository, const std::string& commit);
  bool has_message(const std::string& key);
  // Returns the oldest of the most urgent messages that are due. The new comments of one thread stay in
  // order, and so do the messages of one run to one webhook.
  std::optional<OutboxItem> next_message(Recipient recipient);
  std::vector<OutboxItem> undelivered_messages(Recipient recipient);
  // Returns the ids of the comments that are known to be posted, by their keys. An id of 0 is not yet known.
  std::map<std::string, std::int64_t> comment_ids();
  // Returns the newest of the messages that wait for this one, if any does.
  std::optional<OutboxItem> last_behind(const OutboxItem& item);
  // Completes this message, and all that it waits for.
  void complete_through(const OutboxItem& item);
  // A `comment_id` of 0 records that the comment is about to be posted.
  void set_comment_id(const OutboxItem& item, std::int64_t comment_id);
  // Marks the message as delivered or given up, unless it has been replaced in the meantime.
  void complete(const OutboxItem& item);
  void postpone(const OutboxItem& item, Seconds delay, bool counts);
  void delete_messages_before(WallTime time);

  BoardTable& boards() { return m_boards; }
  GateTable& gate() { return m_gate; }
  GroupTable& groups() { return m_groups; }
  WatchTable& watch() { return m_watch; }
  WaiverRequestTable& waiver_requests() { return m_waiver_requests; }

  // A table of small values by key. An unknown key has the empty value.
  std::string value(const std::string& key);
  // Returns the values whose keys start with `prefix`, by the rest of their keys.
  std::map<std::string, std::string> values(const std::string& prefix);
  void set_value(const std::string& key, const std::string& value);

  // A waiver request counts as an event.
  std::int64_t waiting_events();
  std::int64_t waiting_messages(Recipient recipient);
  // Counts ended runs by their verdict, and the others by their state.
  std::map<std::string, std::int64_t> run_counts();

 private:
  std::recursive_mutex m_mutex;
  std::string m_folder;
  const Clock& m_clock;
  Database m_database;
  BoardTable m_boards{m_database, m_mutex};
  GateTable m_gate{m_database, m_mutex};
  GroupTable m_groups{m_database, m_mutex};
  WaiverRequestTable m_waiver_requests{m_database, m_mutex};
  WatchTable m_watch{m_database, m_mutex};
  std::set<std::string> m_claimed_threads;
};

}  // namespace proctor
