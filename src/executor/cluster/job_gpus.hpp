#pragma once

// What a cluster job finds out about its GPUs, on its node.

#include <optional>

#include "agent/protocol.hpp"
#include "executor/cluster/job_relay.hpp"
#include "gpu/monitor.hpp"

namespace proctor {

class JobGpus {
 public:
  explicit JobGpus(GpuProbe probe);

  // The first line of the job's journal.
  const HostReady& ready_message() const { return m_ready; }
  // `agent` is the process that runs the attempt.
  void begin_attempt(int agent, const TestRequest& request);
  // Adds the memory that the attempt was seen to use.
  void end_attempt(int agent, Attempt& attempt);

 private:
  HostReady m_ready;
  std::optional<GpuMonitor> m_monitor;
};

}  // namespace proctor
