#include "record/skipped_stages.hpp"

#include <algorithm>
#include <map>

namespace proctor {

bool is_deselected(const TestRecord& test) {
  return test.result.outcome == Outcome::skipped && !test.attempts.empty() && !test.attempts.back().ran;
}

bool has_only_skips(const std::vector<const StageRecord*>& shards) {
  bool has_skip = false;
  std::map<std::string_view, size_t> shares;  // of each entry
  std::vector<std::string_view> passes_without_cases;
  for (const StageRecord* shard : shards) {
    for (const TestRecord& test : shard->tests) {
      const Outcome outcome = test.result.outcome;
      ++shares[test.id];
      has_skip = has_skip || (outcome == Outcome::skipped && !is_deselected(test) && shard->header.gpus > 0);
      if (outcome == Outcome::passed &&
          std::ranges::all_of(test.attempts, [](const Attempt& one) { return one.cases.empty(); })) {
        passes_without_cases.emplace_back(test.id);
      } else if (severity(outcome) > severity(Outcome::skipped)) {
        return false;
      }
    }
  }
  // An entry that is spread over the shards passes in one that got none of its cases.
  return has_skip && std::ranges::all_of(passes_without_cases, [&](auto id) { return shares[id] > 1; });
}

bool ends_stage_of_skips(const RunRecord& run, size_t shard) {
  const StageHeader& own = run.stages[shard].header;
  std::vector<const StageRecord*> shards{&run.stages[shard]};
  const bool is_sharded = !own.group.empty() && own.group != own.name;
  for (size_t step = 1; is_sharded && own.gpus > 0 && step < run.stages.size(); ++step) {
    const StageRecord& other = run.stages[(shard + step) % run.stages.size()];
    if (other.header.group != own.group) {
      continue;
    }
    if (!other.finished) {
      return false;
    }
    shards.push_back(&other);
  }
  return own.gpus > 0 && has_only_skips(shards);
}

}  // namespace proctor
