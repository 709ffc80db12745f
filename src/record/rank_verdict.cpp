#include "record/rank_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace proctor {
namespace {

// Returns "rank 3 on n1" or "ranks 2 on n1, 3 on n2", or an empty text if no rank is wanted.
std::string name_ranks(const std::vector<RankResult>& ranks, const auto& wanted) {
  std::vector<std::string> names;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (wanted(ranks[rank])) {
      names.push_back(std::to_string(rank) + (ranks[rank].node.empty() ? "" : " on " + ranks[rank].node));
    }
  }
  return names.empty() ? "" : fmt::format("rank{} {}", names.size() == 1 ? "" : "s", join_some(names, 8));
}

bool rank_has_failed(const RankResult& rank) {
  return rank.attempt && !is_acceptable(rank.attempt->outcome);
}

// Ranks that wait for a hung one time out together, so all that had not finished are named.
Attempt name_unfinished_ranks(const std::vector<RankResult>& ranks, Attempt attempt) {
  const std::string hung = name_ranks(
      ranks, [](const RankResult& rank) { return rank.started && (!rank.attempt || rank_has_failed(rank)); });
  const std::string absent = name_ranks(ranks, [](const RankResult& rank) { return !rank.started; });
  attempt.reason += (hung.empty() ? "" : "; " + hung + " had not finished") +
                    (absent.empty() ? "" : "; " + absent + " never started");
  return attempt;
}

// What the launcher itself printed, as the end of a reason. mpirun frames its messages with lines of dashes.
std::string launcher_message(std::string_view output) {
  constexpr size_t k_longest = 300;
  std::vector<std::string> said;
  for (const std::string_view line : lines(output)) {
    if (!line.starts_with("[rank ") && std::ranges::any_of(line, is_alphanumeric)) {
      said.emplace_back(trim(line));
    }
  }
  return said.empty() ? "" : ": " + abridged(join(said, " "), k_longest);
}

}  // namespace

const RankResult* first_failed_rank(const std::vector<RankResult>& ranks) {
  const auto time_of = [](const RankResult& rank) { return std::pair(rank.arrival, rank.attempt->duration); };
  const RankResult* first = nullptr;
  for (const RankResult& rank : ranks) {
    if (rank_has_failed(rank) && (first == nullptr || time_of(rank) < time_of(*first))) {
      first = &rank;
    }
  }
  return first;
}

Attempt judge_ranks(const std::vector<RankResult>& ranks, const Attempt& launcher) {
  const RankResult* blamed = first_failed_rank(ranks);
  if (blamed != nullptr && blamed->attempt->outcome != Outcome::timeout) {
    Attempt attempt = *blamed->attempt;
    attempt.reason =
        name_ranks(ranks, [&](const RankResult& rank) { return &rank == blamed; }) + ": " + attempt.reason;
    return attempt;
  }
  if (blamed != nullptr || launcher.outcome == Outcome::timeout) {
    return name_unfinished_ranks(ranks, blamed != nullptr ? *blamed->attempt : launcher);
  }
  if (launcher.outcome == Outcome::cancelled) {
    return launcher;
  }
  const std::string said = launcher_message(launcher.tail);
  if (std::ranges::none_of(ranks, &RankResult::started)) {
    return {.outcome = Outcome::not_run,
            .reason = fmt::format("the launcher started no rank ({}){}", launcher.reason, said)};
  }
  // A rank reports even a test that crashed, so a missing report is an infrastructure fault.
  const std::string silent = name_ranks(ranks, [](const RankResult& rank) { return !rank.attempt; });
  if (!silent.empty() || launcher.outcome != Outcome::passed) {
    return {.outcome = silent.empty() ? Outcome::failed : Outcome::not_run,
            .reason = fmt::format("the launcher ended with {}{}{}", launcher.reason,
                                  silent.empty() ? "" : ", and " + silent + " gave no result", said)};
  }
  return *std::ranges::max(ranks, BySeverity{}, [](const RankResult& rank) {
            return rank.attempt->outcome;
          }).attempt;
}

}  // namespace proctor
