#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "runtime/stopwatch.hpp"

namespace kernels {

// Calls `done` until it returns true. Returns false if `limit` passes first.
bool poll_until(const std::function<bool()>& done, Seconds limit, Seconds interval);

// Limits the time spent in a scope. `wait_until` throws when the limit is reached. If the scope has still not
// ended after a further `grace`, some call is blocked forever. The watchdog then prints the same explanation
// and ends the process with status 1.
class Watchdog {
 public:
  // `explain` describes the cause of a timeout. It may be called from another thread.
  Watchdog(std::string operation, Seconds limit, Seconds grace, std::function<std::string()> explain);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  void wait_until(const std::function<bool()>& done, Seconds interval) const;

 private:
  std::string report() const;
  [[noreturn]] void end_process() const;

  std::string m_operation;
  Seconds m_limit;
  std::function<std::string()> m_explain;
  Stopwatch m_stopwatch;
  std::mutex m_mutex;
  std::condition_variable m_scope_ended;
  bool m_has_ended = false;
  std::thread m_exit_thread;
};

}  // namespace kernels
