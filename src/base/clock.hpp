#pragma once

#include "base/time.hpp"

namespace proctor {

// The source of time for code that waits or retries, so that tests can run it without sleeping.
class Clock {
 public:
  virtual ~Clock() = default;

  // The time since an arbitrary start. It never jumps.
  virtual Seconds now() const = 0;
  virtual WallTime wall_time() const = 0;
  // Returns false if a signal ended the sleep early.
  virtual bool sleep(Seconds duration) = 0;
};

// The machine's own clock. Threads may share it.
Clock& system_clock();

}  // namespace proctor
