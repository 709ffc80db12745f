#include "report/jobs/split_entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace proctor {
namespace {

// A shard that got none of the entry's cases reports a pass, which says nothing about the entry.
int share_weight(const TestRecord& share) {
  const bool is_empty =
      share.result.outcome == Outcome::passed &&
      std::ranges::all_of(share.attempts, [](const Attempt& one) { return one.cases.empty(); });
  return is_empty ? -1 : severity(share.result.outcome);
}

TestRecord joined_entry(const std::vector<TestRecord>& shares) {
  const TestRecord& worst = *std::ranges::max_element(shares, {}, share_weight);
  TestRecord entry{.id = worst.id, .finished = true, .result = worst.result, .analysis = worst.analysis};
  for (const TestRecord& share : shares) {
    for (const Attempt* own : share.every_attempt()) {
      Attempt attempt = *own;
      attempt.part = entry.parts.size() + std::max<size_t>(attempt.part, 1);
      attempt.number = static_cast<int>(entry.attempts.size() + entry.set_aside.size()) + 1;
      (attempt.set_aside ? entry.set_aside : entry.attempts).push_back(std::move(attempt));
    }
    entry.parts.resize(entry.parts.size() +
                       (share.attempts.empty() ? 0 : std::max<size_t>(share.parts.size(), 1)));
    if (share.result.reuse_missed) {
      entry.result.reuse_missed = share.result.reuse_missed;
    }
    // XFAIL on the entry expects a failure in some shard, not in each.
    if (worst.result.outcome == Outcome::xpassed && share.result.outcome == Outcome::xfailed &&
        share.result.waiver) {
      entry.result = share.result;
    }
  }
  entry.result.fingerprint.clear();  // each share has its own
  const auto cases = entry.cases(true);
  const Outcome outcome = entry.result.outcome;
  if (const auto count = std::ranges::count(cases, outcome, &CaseResult::outcome);
      is_failure(outcome) && count > 0) {
    entry.result.reason = fmt::format("{} of {} cases {}", count, cases.size(),
                                      outcome == Outcome::timeout ? "timed out" : "failed");
  }
  return entry;
}

StageRecord joined_stage(std::vector<StageRecord> shards, const ShardSet& set) {
  const StageRecord& worst = *std::ranges::max_element(
      shards, {}, [](const StageRecord& shard) { return verdict_weight(shard.verdict); });
  StageRecord stage{
      .header = worst.header, .finished = true, .verdict = worst.verdict, .reason = worst.reason};
  stage.header.name = set.group;
  std::map<std::string, std::vector<TestRecord>> shares;
  for (const std::string& id : set.spread) {
    shares[id];
  }
  for (StageRecord& shard : shards) {
    for (TestRecord& test : shard.tests) {
      const auto spread = shares.find(test.id);
      (spread == shares.end() ? stage.tests : spread->second).push_back(std::move(test));
    }
  }
  const bool lacks_shard = shards.size() < set.names.size();
  for (const auto& [id, of_entry] : shares) {
    if (of_entry.empty()) {
      continue;
    }
    TestRecord& entry = stage.tests.emplace_back(joined_entry(of_entry));
    if (lacks_shard && is_acceptable(entry.result.outcome) && entry.result.outcome != Outcome::waived) {
      entry.result = {Outcome::not_run, "some of its cases are in a shard that is missing"};
      stage.verdict = stage.verdict == Verdict::passed ? Verdict::incomplete : stage.verdict;
    }
  }
  return stage;
}

}  // namespace

int verdict_weight(Verdict verdict) {
  return verdict == Verdict::failed ? 2 : verdict == Verdict::passed ? 0 : 1;
}

void join_split_entries(std::vector<StageRecord>& stages, const ShardSet& set) {
  const auto is_shard = [&](const StageRecord& stage) { return stage.header.group == set.group; };
  const auto first = std::ranges::find_if(stages, is_shard);
  if (set.spread.empty() || first == stages.end()) {
    return;
  }
  const auto position = first - stages.begin();
  std::vector<StageRecord> shards;
  std::ranges::copy_if(stages, std::back_inserter(shards), is_shard);
  std::erase_if(stages, is_shard);
  stages.insert(stages.begin() + position, joined_stage(std::move(shards), set));
}

}  // namespace proctor
