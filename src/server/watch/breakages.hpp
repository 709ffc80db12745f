#pragma once

// Decides which failures of a branch are searched for, and what each search does next.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/state/branch_state.hpp"
#include "server/state/server_config.hpp"
#include "server/watch/commit_line.hpp"

namespace proctor {

// These bound the GPU time when many tests break at once.
inline constexpr size_t k_most_searches_per_commit = 3;
inline constexpr size_t k_most_open_searches = 10;
inline constexpr size_t k_most_probes = 40;

// Brings the breakages up to date after a report of `commit`. A search ends once its test passes again or is
// gone.
void follow_tests(BranchState& state, BranchTests& tests, const std::string& commit, const CommitLine& line,
                  WallTime now);

// Gives each new failure its breakage, unless one of the `running` commits may yet show where it began.
void open_breakages(BranchState& state, BranchTests& tests, const CommitLine& line,
                    const std::vector<std::string>& running, const Repository& repository);

struct SearchEnd {
  std::string summary;  // for the log
  bool is_confirmed = false;
  std::optional<std::string> culprit;
};

std::variant<BisectProbe, SearchEnd> next_search_step(const Breakage& breakage,
                                                      std::optional<Seconds> most_gpu_time);

// How far a search without a culprit has come.
struct SearchProgress {
  std::string ending;                   // why it has ended, as in "the test is flaky"; empty while it goes on
  std::vector<std::string> candidates;  // the commits that may have broken the test, oldest first
};

SearchProgress search_progress(const Breakage& breakage, std::optional<Seconds> most_gpu_time);

}  // namespace proctor
