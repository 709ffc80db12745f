#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bisect/search.hpp"

namespace proctor {

// Commits named "0" to `last`, each with a fingerprint of its own.
inline std::vector<BisectCommit> numbered_commits(int last) {
  std::vector<BisectCommit> commits;
  for (int number = 0; number <= last; ++number) {
    commits.push_back({std::to_string(number), std::to_string(number)});
  }
  return commits;
}

struct PlayedBisection {
  BisectConclusion conclusion;
  std::vector<ProbeResult> results;
  int runs = 0;
  int probes = 0;
};

// Plays a search to its end. `execute` runs the test once at the commit with that number.
inline PlayedBisection play_bisection(const std::vector<BisectCommit>& commits,
                                      const std::function<ProbeOutcome(int)>& execute,
                                      std::vector<ProbeResult> stored = {},
                                      int confirmations = k_default_confirmations) {
  PlayedBisection played{.results = std::move(stored)};
  for (;; ++played.probes) {
    const BisectStep step = next_bisect_step(commits, played.results, confirmations);
    const auto* probe = std::get_if<BisectProbe>(&step);
    if (probe == nullptr) {
      played.conclusion = std::get<BisectConclusion>(step);
      return played;
    }
    for (int run = 0; run < probe->runs; ++run, ++played.runs) {
      played.results.push_back({probe->commit, execute(std::stoi(probe->commit))});
    }
  }
}

}  // namespace proctor
