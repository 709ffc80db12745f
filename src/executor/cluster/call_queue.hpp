#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

namespace proctor {

// Runs calls one after another on a thread of its own. The destructor waits for those that are queued.
class CallQueue {
 public:
  template <typename Call>
  auto add(Call call) {
    auto task = std::make_shared<std::packaged_task<decltype(call())()>>(std::move(call));
    auto result = task->get_future();
    const std::scoped_lock lock(m_mutex);
    m_calls.emplace_back([task] { (*task)(); });
    m_changed.notify_one();
    return result;
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(m_mutex);
    while (m_changed.wait(lock, stop, [&] { return !m_calls.empty(); })) {
      const auto call = std::move(m_calls.front());
      m_calls.pop_front();
      lock.unlock();
      call();
      lock.lock();
    }
  }

  std::mutex m_mutex;
  std::condition_variable_any m_changed;
  std::deque<std::function<void()>> m_calls;
  std::jthread m_thread{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace proctor
