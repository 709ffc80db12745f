#pragma once

#include <poll.h>

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/time.hpp"
#include "executor/link/frame.hpp"

namespace proctor {

// One end of a stream of frames. No call waits for the other end.
class Connection {
 public:
  // Sends the next few frames of something long. Returns false once it has sent the last.
  using Task = std::function<bool()>;

  // The other end hears from this one at least this often.
  static constexpr Seconds k_heartbeat{0.5};

  Connection(Descriptor input, Descriptor output);

  // The frame goes ahead of all lanes.
  void send(const Frame& frame);
  // A lane's tasks run in order, and only while little is waiting to be written.
  void queue(const std::string& lane, Task task);
  void queue(const std::string& lane, Frame frame);
  bool is_idle(const std::string& lane) const { return !m_lanes.contains(lane); }

  // Runs tasks, and writes as much as the stream takes.
  void write();
  // Call this often during work that keeps `write` from being called. It runs no task.
  void keep_alive();
  // The frames that have arrived. Fails once the stream has ended.
  Result<std::vector<Frame>> read();

  std::array<pollfd, 2> waited_for() const;
  bool has_unwritten() const { return !m_unwritten.empty() || !m_lanes.empty(); }
  // How long nothing has arrived.
  Seconds silence() const { return steady_now() - m_last_read; }

 private:
  void write_waiting();
  void run_tasks();

  Descriptor m_input;
  Descriptor m_output;
  std::string m_unread;
  std::string m_unwritten{k_link_greeting};
  std::map<std::string, std::deque<Task>> m_lanes;
  std::string m_last_lane;
  bool m_is_greeted = false;
  Seconds m_last_read = steady_now();
  Seconds m_last_sent = steady_now();
};

}  // namespace proctor
