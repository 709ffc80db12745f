#pragma once

// What `runs` and `history` both say of a run.

#include <string>
#include <vector>

#include "base/json.hpp"
#include "report/terminal.hpp"
#include "store/store.hpp"

namespace proctor {

inline constexpr int k_most_rows = 1'000'000;

inline Json run_identity_json(const RunSummary& run) {
  return {
      {"run", run.id}, {"started", format_utc(run.started)}, {"commit", run.commit}, {"dirty", run.dirty}};
}

// Run, Started, Commit. A + marks uncommitted changes.
inline std::vector<std::string> run_identity_cells(const RunSummary& run) {
  return {std::to_string(run.id), format_local(run.started),
          run.commit.empty() ? "-" : short_commit(run.commit) + (run.dirty ? "+" : "")};
}

}  // namespace proctor
