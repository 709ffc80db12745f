// The scenarios of the NCCL tests. Every input follows from the rank's number and consists of integers, so
// each rank can check every element of its own result exactly.
#pragma once

#include <string>

#include "comm/communicator.hpp"

namespace kernels::testing {

std::string check_all_reduce(Communicator& comm);
std::string check_all_gather(Communicator& comm);
std::string check_reduce_scatter(Communicator& comm);
std::string check_broadcast(Communicator& comm);
// Times the four collectives on large buffers and checks their results. Rank 0 reports the speeds.
std::string measure_bus_bandwidth(Communicator& comm);

std::string check_expert_exchange(Communicator& comm);

// Returns one line of a report, or an empty string if `mismatches` is empty.
inline std::string fault_line(const std::string& what, const RankContext& context,
                              const std::string& mismatches) {
  return mismatches.empty() ? ""
                            : what + " on rank " + std::to_string(context.rank) + ": " + mismatches + "\n";
}

}  // namespace kernels::testing
