#pragma once

#include <vector>

#include "record/record.hpp"

namespace proctor {

// If the shards of `set` each ran a share of a split entry, replaces them by one stage, in which that entry
// stands once with all its cases. The entry has no result if it passed here but a shard is missing.
void join_split_entries(std::vector<StageRecord>& stages, const ShardSet& set);

// Orders verdicts by how much they matter: a failure, then the lack of a result, then a pass.
int verdict_weight(Verdict verdict);

}  // namespace proctor
