#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "agent/protocol.hpp"
#include "base/clock.hpp"
#include "gpu/sample.hpp"

namespace proctor {

struct GpuCheck {
  std::vector<GpuFault> faults;
  bool free = true;  // false if the attempt's memory may still be in use
};

// Looks at an attempt's GPUs once the attempt has ended. A failure may be a GPU's and not the test's, and the
// driver frees a killed process's memory only after some time. After a plain pass, nvidia-smi is not asked.
class GpuRelease {
 public:
  using Sampler = std::function<GpuSample(const std::vector<std::string>& uuids)>;

  // How an attempt has ended.
  struct Ending {
    Outcome outcome = Outcome::passed;  // without regard to waivers
    bool worker_ended = true;           // all of the test's processes are gone
    bool was_abrupt = false;            // it failed unexpectedly, or a process had to be killed
  };

  // A sleep of `clock` that ends early also ends the check.
  GpuRelease(Sampler sampler, Clock& clock) : m_sampler(std::move(sampler)), m_clock(clock) {}

  GpuCheck check(const TestRequest& request, const Ending& ending);

 private:
  bool suspects_gpus(const TestRequest& request, const Ending& ending);
  GpuSample sample_with_retries(const std::vector<std::string>& uuids, bool may_sleep);

  Sampler m_sampler;
  Clock& m_clock;
  bool m_has_checked_skip = false;  // for the present worker
};

}  // namespace proctor
