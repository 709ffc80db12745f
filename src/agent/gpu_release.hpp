#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/protocol.hpp"
#include "base/clock.hpp"
#include "gpu/nvidia_smi.hpp"

namespace proctor {

// The questions that GpuRelease asks of the machine.
struct GpuQueries {
  // As `query_gpu_users` and `query_used_memory`.
  std::function<std::optional<std::vector<GpuUser>>(const std::vector<std::string>& tolerated)> users;
  std::function<std::map<std::string, long long>()> used_memory;
  std::function<bool(int pid)> is_running;
};

// Waits after a test until its GPUs are free. The driver frees a process's memory only some time after the
// process has ended.
class GpuRelease {
 public:
  // A sleep of `clock` that ends early also ends the wait.
  GpuRelease(GpuQueries queries, Clock& clock) : m_queries(std::move(queries)), m_clock(clock) {}

  // Call this once all of the test's processes are gone. With `check_memory`, the GPUs' memory use must also
  // be back at its idle level. Returns false if the GPUs may still be in use.
  bool wait(const TestRequest& request, bool check_memory);

 private:
  bool memory_is_back(const TestRequest& request) const;

  GpuQueries m_queries;
  Clock& m_clock;
  int m_unanswered = 0;  // how many queries in a row have failed
};

}  // namespace proctor
