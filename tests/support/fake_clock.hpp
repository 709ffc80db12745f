#pragma once

#include <functional>
#include <vector>

#include "base/clock.hpp"

namespace proctor::testing {

// A clock that moves only when it is advanced or asked to sleep. It keeps a log of the sleeps.
class FakeClock final : public Clock {
 public:
  Seconds now() const override { return m_now; }
  WallTime wall_time() const override {
    constexpr std::chrono::sys_days k_start = std::chrono::year{2026} / 3 / 1;
    return k_start + std::chrono::duration_cast<WallTime::duration>(m_now);
  }
  bool sleep(Seconds duration) override {
    sleeps.push_back(duration);
    advance(duration);
    return true;
  }

  void advance(Seconds duration) {
    m_now += duration;
    if (on_advance) {
      on_advance();
    }
  }

  std::vector<Seconds> sleeps;
  // Lets other fakes act as time passes.
  std::function<void()> on_advance;

 private:
  Seconds m_now{};
};

}  // namespace proctor::testing
