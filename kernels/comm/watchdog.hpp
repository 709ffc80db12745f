#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "runtime/stopwatch.hpp"

namespace kernels {

// Asks `done` until it is true; false if `limit` passes first.
bool poll_until(const std::function<bool()>& done, Seconds limit, Seconds interval);

// Bounds the time spent in its scope. Waiting through `wait_until` fails with an exception at the limit. If
// the scope has still not ended after a further `grace`, some call is blocked for good, and the process is
// ended with status 1 and the same explanation.
class Watchdog {
 public:
  // `explain` says who is to blame. It may be called from another thread.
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
  std::thread m_last_resort;
};

}  // namespace kernels
