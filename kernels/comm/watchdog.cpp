#include "comm/watchdog.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace kernels {

bool poll_until(const std::function<bool()>& done, Seconds limit, Seconds interval) {
  const Stopwatch stopwatch;
  while (!done()) {
    if (stopwatch.elapsed() >= limit) {
      return false;
    }
    std::this_thread::sleep_for(interval);
  }
  return true;
}

Watchdog::Watchdog(std::string operation, Seconds limit, Seconds grace, std::function<std::string()> explain)
    : m_operation(std::move(operation)), m_limit(limit), m_explain(std::move(explain)) {
  m_exit_thread = std::thread([this, grace] {
    std::unique_lock lock(m_mutex);
    if (!m_scope_ended.wait_for(lock, m_limit + grace, [this] { return m_has_ended; })) {
      end_process();
    }
  });
}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(m_mutex);
    m_has_ended = true;
  }
  m_scope_ended.notify_one();
  m_exit_thread.join();
}

void Watchdog::wait_until(const std::function<bool()>& done, Seconds interval) const {
  if (!poll_until(done, m_limit - m_stopwatch.elapsed(), interval)) {
    throw std::runtime_error(report());
  }
}

std::string Watchdog::report() const {
  std::ostringstream text;
  text << m_operation << " did not finish within " << m_limit.count() << " s: " << m_explain();
  return text.str();
}

void Watchdog::end_process() const {
  // The explanation reads shared files, and the file system may be what hangs. The alarm then ends the
  // process.
  constexpr unsigned k_seconds_to_explain = 15;
  alarm(k_seconds_to_explain);
  std::fprintf(stderr, "watchdog: %s is blocked in a call; ending the process\n", m_operation.c_str());
  try {
    std::fprintf(stderr, "watchdog: %s\n", report().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "watchdog: %s\n", error.what());
  }
  std::_Exit(EXIT_FAILURE);
}

}  // namespace kernels
