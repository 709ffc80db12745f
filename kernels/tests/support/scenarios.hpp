// What the NCCL tests do with a team. Any rank can work out every rank's input from its number, and sums are
// of whole numbers, so each checks every element of its own result exactly.
#pragma once

#include <string>

#include "comm/team.hpp"

namespace kernels::testing {

std::string check_all_reduce(Team& team);
std::string check_all_gather(Team& team);
std::string check_reduce_scatter(Team& team);
std::string check_broadcast(Team& team);
// Times the four on large buffers, checks them, and reports from rank 0.
std::string measure_bus_bandwidth(Team& team);

std::string check_expert_exchange(Team& team);

// One line if `mismatches` is not empty.
inline std::string fault_line(const std::string& what, const Member& member, const std::string& mismatches) {
  return mismatches.empty() ? ""
                            : what + " on rank " + std::to_string(member.rank) + ": " + mismatches + "\n";
}

}  // namespace kernels::testing
