#pragma once

// The fields by which both `runs` and `history` identify a run.

#include <string>
#include <vector>

#include "app/runs/list_runs.hpp"
#include "base/json.hpp"
#include "report/terminal.hpp"

namespace proctor {

inline Json run_identity_json(const RunSummary& run) {
  return {
      {"run", run.id}, {"started", format_utc(run.started)}, {"commit", run.commit}, {"dirty", run.dirty}};
}

// Returns the columns Run, Started and Commit. A + after the commit marks uncommitted changes.
inline std::vector<std::string> run_identity_cells(const RunSummary& run) {
  return {std::to_string(run.id), format_local(run.started),
          run.commit.empty() ? "-" : short_commit(run.commit) + (run.dirty ? "+" : "")};
}

}  // namespace proctor
