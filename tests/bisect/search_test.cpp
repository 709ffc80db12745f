#include "bisect/search.hpp"

#include <algorithm>
#include <random>

#include "support/bisect_world.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

using CommitIds = std::vector<std::string>;

auto broken_from(int culprit) {
  return [culprit](int commit) { return commit >= culprit ? ProbeOutcome::failed : ProbeOutcome::passed; };
}

std::vector<ProbeResult> stored_up_to(int last, ProbeOutcome outcome) {
  std::vector<ProbeResult> stored;
  for (int commit = 0; commit <= last; ++commit) {
    stored.push_back({std::to_string(commit), outcome, true});
  }
  return stored;
}

TEST_CASE("a search finds any culprit in log2 probes besides the ends and the confirmation") {
  for (int culprit = 1; culprit <= 64; ++culprit) {
    const auto played = play_bisection(numbered_commits(64), broken_from(culprit));
    CHECK(played.conclusion.culprit() == std::to_string(culprit));
    CHECK(played.probes <= 2 + 6 + 3);
    CHECK(played.runs <= 2 + 6 + 6 + 2);
  }
}

TEST_CASE("commits with their parent's fingerprint cost a search nothing") {
  auto commits = numbered_commits(1000);
  for (size_t index = 0; index < commits.size(); ++index) {
    commits[index].fingerprint = std::to_string(index / 250);
  }
  CHECK(count_relevant_commits(commits) == 4);
  for (const int culprit : {250, 500, 750, 1000}) {
    const auto played = play_bisection(commits, broken_from(culprit));
    CHECK(played.conclusion.culprit() == std::to_string(culprit));
    CHECK(played.probes <= 2 + 2 + 4);
  }
}

TEST_CASE("a fingerprint that misses an input does not shift the blame") {
  auto commits = numbered_commits(30);
  for (const size_t width : {10, 100}) {
    for (size_t index = 0; index < commits.size(); ++index) {
      commits[index].fingerprint = std::to_string(index / width);
    }
    for (int culprit = 1; culprit <= 30; ++culprit) {
      CHECK(play_bisection(commits, broken_from(culprit)).conclusion.culprit() == std::to_string(culprit));
    }
  }
}

TEST_CASE("stored results narrow a search, but the culprit and its parent still run") {
  auto stored = stored_up_to(39, ProbeOutcome::passed);
  stored.push_back({"40", ProbeOutcome::failed, true});
  const auto played = play_bisection(numbered_commits(64), broken_from(40), stored);
  CHECK(played.conclusion.culprit() == "40");
  CHECK(played.runs == 1 + 7 + 3);
}

TEST_CASE("stored results that cannot be repeated are dropped together") {
  const auto broken =
      play_bisection(numbered_commits(64), broken_from(0), stored_up_to(63, ProbeOutcome::passed));
  CHECK(broken.conclusion.finding == BisectFinding::good_fails);
  CHECK(broken.runs == 1 + 1 + 3);
  const auto fixed =
      play_bisection(numbered_commits(64), broken_from(60), stored_up_to(63, ProbeOutcome::failed));
  CHECK(fixed.conclusion.culprit() == "60");
  CHECK(fixed.probes <= 12);
}

TEST_CASE("a search checks both of its ends") {
  const auto passing = play_bisection(numbered_commits(3), broken_from(4));
  CHECK(passing.conclusion.finding == BisectFinding::bad_passes);
  CHECK(passing.conclusion.candidates == CommitIds{"1", "2", "3"});
  CHECK(passing.runs == 1);
  const auto failing = play_bisection(numbered_commits(3), broken_from(0)).conclusion;
  CHECK(failing.finding == BisectFinding::good_fails);
  CHECK(failing.candidates.empty());
  const auto lost = play_bisection(numbered_commits(3), [](int) { return ProbeOutcome::no_result; });
  CHECK(lost.conclusion.finding == BisectFinding::bad_untestable);
  CHECK(lost.conclusion.candidates == CommitIds{"1", "2", "3"});
  CHECK(lost.runs == 2);
}

TEST_CASE("a bad end that does not build leaves the commits after the last stored pass as candidates") {
  const auto candidates = [](int last_pass) {
    return play_bisection(
               numbered_commits(4), [](int) { return ProbeOutcome::not_built; },
               stored_up_to(last_pass, ProbeOutcome::passed))
        .conclusion.candidates;
  };
  CHECK(candidates(2) == CommitIds{"3", "4"});
  CHECK(candidates(4) == CommitIds{"1", "2", "3", "4"});
}

TEST_CASE("commits that cannot be judged give candidates only if they are in the way") {
  for (const ProbeOutcome obstacle :
       {ProbeOutcome::not_built, ProbeOutcome::other_error, ProbeOutcome::missing, ProbeOutcome::skipped,
        ProbeOutcome::no_result}) {
    const auto play = [&](int culprit) {
      const auto execute = [&](int at) { return at >= 7 && at <= 9 ? obstacle : broken_from(culprit)(at); };
      return play_bisection(numbered_commits(16), execute).conclusion;
    };
    CHECK(play(6).culprit() == "6");
    CHECK(play(11).culprit() == "11");
    CHECK(play(8).finding == BisectFinding::untestable);
    CHECK(play(8).candidates == CommitIds{"7", "8", "9", "10"});
  }
}

TEST_CASE("a long row of commits that do not build is not tried one by one") {
  const auto played = play_bisection(numbered_commits(500), [](int at) {
    return at > 100 && at < 400 ? ProbeOutcome::not_built : broken_from(200)(at);
  });
  CHECK(played.conclusion.candidates.size() == 300);
  CHECK(played.probes < 25);
}

TEST_CASE("a later pass stands in for a good end that lacks the test") {
  const auto play = [](int culprit) {
    const auto execute = [&](int at) { return at < 3 ? ProbeOutcome::missing : broken_from(culprit)(at); };
    return play_bisection(numbered_commits(8), execute).conclusion;
  };
  CHECK(play(4).culprit() == "4");
  CHECK(play(3).candidates == CommitIds{"1", "2", "3"});
}

TEST_CASE("a machine that breaks during a search convicts no commit") {
  for (int working_runs = 1; working_runs < 8; ++working_runs) {
    int runs = 0;
    const auto execute = [&](int at) {
      return ++runs > working_runs ? ProbeOutcome::failed : broken_from(30)(at);
    };
    CHECK(!play_bisection(numbered_commits(32), execute).conclusion.culprit());
  }
}

TEST_CASE("a search ends whatever the results are, and in whatever order they are stored") {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    auto commits = numbered_commits(1 + static_cast<int>(random() % 12));
    std::vector<ProbeResult> stored;
    for (BisectCommit& commit : commits) {
      commit.fingerprint = std::string(random() % 3, 'x');
      if (random() % 4 == 0) {
        stored.push_back({commit.id, static_cast<ProbeOutcome>(random() % 7), true});
      }
    }
    int runs = 0;
    const auto execute = [&](int at) {
      REQUIRE(++runs < 500);
      return random() % 4 == 0 ? static_cast<ProbeOutcome>(random() % 7) : broken_from(3)(at);
    };
    auto played = play_bisection(commits, execute, stored, 1 + round % 7);
    std::ranges::reverse(played.results);
    const auto again = std::get<BisectConclusion>(next_bisect_step(commits, played.results, 1 + round % 7));
    CHECK(again.finding == played.conclusion.finding);
    CHECK(again.candidates == played.conclusion.candidates);
  }
}

}  // namespace
}  // namespace proctor
