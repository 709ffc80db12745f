#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "support/bisect_world.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

struct SimulatedTest {
  bool has_culprit;
  unsigned chance_percent;           // of a failure before the culprit, with the same error
  unsigned broken_percent = 100;     // of a failure from the culprit on
  unsigned unbuildable_percent = 0;  // of the commits between the ends
};

struct SimulationTally {
  int right = 0;
  int wrong = 0;
  int withheld = 0;
  int runs = 0;
};

// Only the generator's raw numbers are used, because the distributions differ between standard libraries.
SimulationTally simulate_searches(const SimulatedTest& test, int searches) {
  constexpr int k_commits = 32;
  std::mt19937 random(test.chance_percent + test.broken_percent + test.unbuildable_percent);
  const auto happens = [&](unsigned percent) { return random() % 100 < percent; };
  const auto commits = numbered_commits(k_commits);
  SimulationTally tally;
  for (int search = 0; search < searches; ++search) {
    const int culprit = test.has_culprit ? 1 + static_cast<int>(random() % k_commits) : k_commits + 1;
    std::vector<bool> builds(commits.size(), true);
    for (size_t at = 1; test.unbuildable_percent > 0 && at < k_commits; ++at) {
      builds[at] = !happens(test.unbuildable_percent);
    }
    const auto played = play_bisection(commits, [&](int at) {
      const bool fails = happens(at >= culprit ? test.broken_percent : test.chance_percent);
      const ProbeOutcome outcome = fails ? ProbeOutcome::failed : ProbeOutcome::passed;
      return builds[static_cast<size_t>(at)] ? outcome : ProbeOutcome::not_built;
    });
    const auto named = played.conclusion.culprit();
    ++(!named ? tally.withheld : *named == std::to_string(culprit) ? tally.right : tally.wrong);
    tally.runs += played.runs;
  }
  return tally;
}

// Most failures of a flaky test have no culprit, so ten such searches are made for each that has one.
void check_simulation(int searches, bool prints) {
  const auto simulate = [&](const SimulatedTest& test) {
    const int count = test.has_culprit ? searches : 10 * searches;
    const SimulationTally tally = simulate_searches(test, count);
    if (prints) {
      fmt::print("| {} | {}% | {}% | {} | {} | {} | {} | {:.1f} |\n",
                 test.has_culprit ? fmt::format("fails {}%", test.broken_percent) : "none",
                 test.chance_percent, test.unbuildable_percent, count, tally.right, tally.wrong,
                 tally.withheld, static_cast<double>(tally.runs) / count);
    }
    return tally;
  };
  if (prints) {
    fmt::print(
        "| Culprit | Chance failures | Do not build | Searches | Right | Wrong | Withheld | Mean runs |\n");
  }
  CHECK(simulate({true, 0}).right == searches);
  for (const unsigned chance : {5U, 10U, 20U}) {
    const SimulationTally with = simulate({true, chance});
    const int wrong = with.wrong + simulate({false, chance}).wrong;
    CHECK(wrong * 1000 <= with.right + wrong);
    CHECK(with.right * 100 >= searches * 70);
  }
  const SimulationTally obstructed = simulate({true, 20, 100, 10});
  CHECK(obstructed.wrong * 1000 <= obstructed.right + obstructed.wrong);
  // These lie outside the promise, and show where it ends.
  if (prints) {
    simulate({true, 50});
    simulate({false, 50});
    simulate({true, 0, 90});
    simulate({true, 0, 50});
  }
}

TEST_CASE("at most one culprit in 1000 is wrong if tests fail one run in five by chance") {
  check_simulation(1000, false);
}

TEST_CASE("the table of the bisection simulation", "[.][bisect-table]") {
  check_simulation(10'000, true);
}

}  // namespace
}  // namespace proctor
