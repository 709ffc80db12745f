#include "base/clock.hpp"

#include <algorithm>
#include <ctime>

namespace proctor {
namespace {

class SystemClock final : public Clock {
 public:
  Seconds now() const override { return steady_now(); }
  WallTime wall_time() const override { return wall_now(); }

  bool sleep(Seconds duration) override {
    const auto total = std::chrono::duration_cast<std::chrono::nanoseconds>(std::max(duration, Seconds(0)));
    const auto whole = std::chrono::floor<std::chrono::seconds>(total);
    const timespec time{whole.count(), (total - whole).count()};
    return ::nanosleep(&time, nullptr) == 0;
  }
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace proctor
