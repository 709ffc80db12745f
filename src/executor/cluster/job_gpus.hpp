#pragma once

// What a cluster job finds out about its GPUs, on its node.

#include "agent/protocol.hpp"
#include "executor/cluster/job_relay.hpp"

namespace proctor {

// The first line of the job's journal.
HostReady ready_message(GpuProbe probe);

}  // namespace proctor
