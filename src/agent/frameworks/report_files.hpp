#pragma once

// The files to which a test binary writes its report. A launcher such as mpirun gives every rank the same
// arguments, so a shell between the launcher and the binary chooses a file for each rank.

#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"

namespace proctor {

struct ReportFile {
  std::string text;
  std::optional<ExitStatus> status;  // of the rank that wrote it, if that is known
};

// In each of these functions, `command` ends with the binary, and `arguments` follow it.
class ReportFiles {
 public:
  ReportFiles(const TestRequest& request, bool for_each_rank);

  // Returns the command with a last argument that is `option` joined to the report's path.
  Command reporting(const Command& command, const std::vector<std::string>& arguments,
                    const std::string& option) const;
  // Returns the command with each rank's standard output as its report. It needs `for_each_rank`.
  Command redirected(const Command& command, const std::vector<std::string>& arguments) const;
  // Reads the files and removes them.
  std::vector<ReportFile> collect() const;

 private:
  std::string m_path;
  bool m_for_each_rank;
};

}  // namespace proctor
