#pragma once

// Runs the cases of a whole binary. They share one process, as they do when the binary is run by hand. If
// that process ends early, further ones run the cases that it left without a result.

#include <functional>
#include <string>
#include <vector>

#include "agent/frameworks/binary_process.hpp"
#include "base/clock.hpp"

namespace proctor {

struct BinaryCasesPlan {
  std::vector<std::string> names;
  bool is_default = false;  // true if the binary runs exactly these when it is given no names
  bool one_by_one = false;  // true if each needs a process of its own
  Seconds timeout{};
};

using ExecuteBinary = std::function<BinaryExecution(const std::vector<std::string>& names, Seconds timeout)>;

// Returns the cases with their names as ids. A failure that belongs to no test is a case with an empty id.
std::vector<CaseReport> run_binary_cases(const BinaryCasesPlan& plan, const ExecuteBinary& execute,
                                         const Clock& clock);

// Completes a case from what it printed. Only a failure keeps its output.
void explain_binary_case(CaseReport& report, const std::string& printed);

}  // namespace proctor
