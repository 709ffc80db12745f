#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/state/bot_run.hpp"
#include "server/state/letters.hpp"
#include "server/state/pull_notes.hpp"
#include "store/database.hpp"

namespace proctor {

// Events and letters of one line are dealt with in order; lines do not wait for each other.
struct InboxItem {
  std::int64_t id = 0;
  ForgeEvent event;
  int setbacks = 0;
  int crashes = 0;  // times that it was taken up and never put down
};

enum class Recipient { forge, webhook };

struct OutboxItem {
  std::int64_t id = 0;
  std::string key;
  Letter letter;
  std::int64_t version = 0;
  std::int64_t comment_id = 0;
  bool maybe_posted = false;
  int setbacks = 0;
  WallTime written;
};

// The server's memory: its inbox, runs and outbox. Threads share one object, and processes one file. Every
// function throws DatabaseError when the file fails.
class BotStore {
 public:
  explicit BotStore(const std::string& folder);

  // All of `work` or none of it.
  void transaction(const std::function<void()>& work);

  // False for an event that is known already.
  bool receive(const ForgeEvent& event);
  // The caller has the item's line until it calls `put_down`, after `settle` or `postpone`.
  std::optional<InboxItem> take_up();
  void settle(const InboxItem& item);
  void postpone(const InboxItem& item, Seconds delay, bool counts);
  void put_down(const InboxItem& item);

  // Blank for one that is not known.
  PullNotes notes(const Thread& thread);
  std::vector<PullNotes> open_pulls(const std::string& repository);
  void save(const PullNotes& notes);

  // Gives it its id.
  void add(BotRun& run);
  void save(const BotRun& run);
  std::optional<BotRun> run(RunId id);
  std::vector<BotRun> open_runs();
  // Newest first.
  std::vector<BotRun> runs_of(const Thread& thread);
  std::vector<BotRun> ended_runs(int most);

  // Takes the place of an earlier letter with this key.
  void send(const std::string& key, const Letter& letter);
  bool has_letter(const std::string& key);
  std::optional<OutboxItem> next_letter(Recipient lane);
  void note_comment(const OutboxItem& item, std::int64_t comment_id);
  // Delivered, or given up.
  void settle(const OutboxItem& item);
  void postpone(const OutboxItem& item, Seconds delay, bool counts);
  void forget_letters_before(WallTime time);

  // Small things to remember. A fact that is not known is empty.
  std::string fact(const std::string& key);
  void set_fact(const std::string& key, const std::string& value);

  std::int64_t waiting_events();
  std::int64_t waiting_letters(Recipient lane);
  // By verdict, or by state for those that have none yet.
  std::map<std::string, std::int64_t> run_counts();

 private:
  std::recursive_mutex m_mutex;
  Database m_database;
  std::set<std::string> m_busy_lines;
};

}  // namespace proctor
