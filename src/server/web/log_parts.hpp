#pragma once

// Finds the logs of a run, and reads as much of one as a page can show.

#include <optional>
#include <string>

#include "record/record.hpp"
#include "report/html/log_html.hpp"

namespace proctor {

// Returns the path of the run's log that has this file name, or an empty one. While a test runs in a job on a
// shared file system, its log is still in the job's folder. `log_folder` is the run's folder in the store.
std::string find_log(const RunRecord& run, const std::string& log_folder, const std::string& name);

struct LogRange {
  // The part starts at `from`. Without that, it ends at `to`, or else at the end of the log.
  std::optional<size_t> from;
  std::optional<size_t> to;
  size_t most_bytes = 0;
  size_t most_lines = 0;
};

// Returns whole lines, unless a single line is too long. Returns nothing unless the path is a regular file,
// and not a link to one, since a test may be able to replace its own log.
std::optional<LogPart> read_log_part(const std::string& path, const LogRange& range);

}  // namespace proctor
