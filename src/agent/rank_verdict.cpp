#include "agent/rank_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// "rank 3 on n1", or "ranks 2 on n1, 3 on n2"; empty when there is none.
std::string name_ranks(const std::vector<RankState>& ranks, const auto& wanted) {
  std::vector<std::string> names;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (wanted(ranks[rank])) {
      names.push_back(std::to_string(rank) + (ranks[rank].node.empty() ? "" : " on " + ranks[rank].node));
    }
  }
  return names.empty() ? "" : fmt::format("rank{} {}", names.size() == 1 ? "" : "s", join_some(names, 8));
}

bool has_failed(const RankState& rank) {
  return rank.attempt && !is_acceptable(rank.attempt->outcome);
}

// Ranks that wait for a hung one time out together, so all that had not finished are named.
Attempt timed_out(const std::vector<RankState>& ranks, Attempt attempt) {
  const std::string hung = name_ranks(
      ranks, [](const RankState& rank) { return rank.started && (!rank.attempt || has_failed(rank)); });
  const std::string absent = name_ranks(ranks, [](const RankState& rank) { return !rank.started; });
  attempt.reason += (hung.empty() ? "" : "; " + hung + " had not finished") +
                    (absent.empty() ? "" : "; " + absent + " never started");
  return attempt;
}

Attempt decide(const std::vector<RankState>& ranks, const Attempt& ending, const RankState* culprit) {
  if (culprit != nullptr && culprit->attempt->outcome != Outcome::timeout) {
    Attempt attempt = *culprit->attempt;
    attempt.reason =
        name_ranks(ranks, [&](const RankState& rank) { return &rank == culprit; }) + ": " + attempt.reason;
    return attempt;
  }
  if (culprit != nullptr || ending.outcome == Outcome::timeout) {
    return timed_out(ranks, culprit != nullptr ? *culprit->attempt : ending);
  }
  if (ending.outcome == Outcome::cancelled) {
    return ending;
  }
  if (std::ranges::none_of(ranks, &RankState::started)) {
    return {.outcome = Outcome::not_run, .reason = "the launcher started no rank (" + ending.reason + ")"};
  }
  // A rank reports even a test that crashed, so its silence is a fault of the machinery.
  const std::string silent = name_ranks(ranks, [](const RankState& rank) { return !rank.attempt; });
  if (!silent.empty() || ending.outcome != Outcome::passed) {
    return {.outcome = silent.empty() ? Outcome::failed : Outcome::not_run,
            .reason = fmt::format("the launcher ended with {}{}", ending.reason,
                                  silent.empty() ? "" : ", and " + silent + " gave no result")};
  }
  return *std::ranges::max(ranks, BySeverity{}, [](const RankState& rank) {
            return rank.attempt->outcome;
          }).attempt;
}

}  // namespace

TestDone judge_ranks(const std::vector<RankState>& ranks, const Attempt& ending) {
  // The first to fail; the others may only have lost their peer.
  const RankState* culprit = nullptr;
  for (const RankState& rank : ranks) {
    const bool is_earlier =
        has_failed(rank) && (culprit == nullptr || std::pair(rank.order, rank.attempt->duration) <
                                                       std::pair(culprit->order, culprit->attempt->duration));
    culprit = is_earlier ? &rank : culprit;
  }
  TestDone done{.report = {decide(ranks, ending, culprit), culprit != nullptr ? culprit->node : ""}};
  done.report.attempt.leaks.clear();
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const std::string& leak :
         ranks[rank].attempt ? ranks[rank].attempt->leaks : std::vector<std::string>{}) {
      done.report.attempt.leaks.push_back(fmt::format("{} of rank {}", leak, rank));
    }
  }
  return done;
}

}  // namespace proctor
