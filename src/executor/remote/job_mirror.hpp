#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "base/descriptor.hpp"

namespace proctor {

// A descriptor that one thread makes readable, to end another's `poll`.
class Wakeup {
 public:
  Wakeup();
  int fd() const { return m_event.get(); }
  void signal() const;
  void clear() const;

 private:
  Descriptor m_event;
};

// The controller's copy of one job's orders and journal. The scheduler's thread adds orders and takes
// replies, and a link's thread does the opposite. Both are also written to files, from which a run is
// resumed.
class JobMirror {
 public:
  struct Folders {
    std::string spool;
    std::string logs;
    std::string exchange;  // where the session folders of all of the run's hosts are brought together
  };
  // An attempt that has been ordered, and whose end has not arrived.
  struct OpenAttempt {
    std::string log;  // this path and the next start at the run's folder
    std::string session;
    SlotNumber slot = 0;
    bool is_closing = false;
    size_t log_bytes = 0;  // that have arrived
  };

  // Reads the files, if there are any.
  JobMirror(std::string name, Folders folders);

  const std::string& name() const { return m_name; }
  const Folders& folders() const { return m_folders; }
  void wake_on_orders(const std::shared_ptr<Wakeup>& wakeup);

  Result<> add_order(const AgentRequest& request);
  std::vector<AgentRequest> orders_from(size_t first) const;
  size_t order_count() const;
  bool is_dismissed() const;
  bool is_cancelled(SlotNumber slot) const;

  void add_reply(AgentReply reply);
  std::vector<AgentReply> take_replies();
  size_t reply_count() const;
  // True once the journal has its last line.
  bool is_complete() const;

  // The keys are those of `attempt_key`.
  std::map<std::string, OpenAttempt> open_attempts() const;
  std::optional<OpenAttempt> open_attempt(const std::string& key) const;
  // Adds to the log of an open attempt, in the folder of the logs.
  Result<> store_log(const std::string& key, size_t offset, std::string_view bytes);

  void set_failure(std::string reason);
  std::optional<std::string> failure() const;
  void set_output(std::string tail);
  std::string output() const;

 private:
  void note_order(AgentRequest request);
  void note_reply(AgentReply reply);

  const std::string m_name;
  const Folders m_folders;
  mutable std::mutex m_mutex;
  std::weak_ptr<Wakeup> m_wakeup;
  std::vector<AgentRequest> m_orders;
  std::vector<AgentReply> m_untaken;
  size_t m_reply_count = 0;
  std::map<std::string, OpenAttempt> m_open;
  std::set<SlotNumber> m_cancelled;
  bool m_is_dismissed = false;
  bool m_is_complete = false;
  std::optional<std::string> m_failure;
  std::string m_output;
};

// The test that an order starts or announces, or null.
TestRequest* ordered_test(AgentRequest& request);

}  // namespace proctor
