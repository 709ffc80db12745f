#pragma once

// A GPU stage in which every test skipped itself has tested nothing, often because a driver is missing. This
// is judged on all its shards together, so that the verdict does not depend on their number.

#include <string_view>
#include <vector>

#include "record/record.hpp"

namespace proctor {

inline constexpr std::string_view k_only_skips_reason =
    "every test that started skipped itself, so nothing was tested on the GPU";
inline constexpr std::string_view k_all_deselected_reason = "the arguments after -- deselect every test";

// True if the arguments after `--` have left none of its cases.
bool is_deselected(const TestRecord& test);

// `shards` belong to one stage, and all their tests have finished.
bool has_only_skips(const std::vector<const StageRecord*>& shards);

// True if this shard is the last of its stage to finish, and the stage has only skips.
bool ends_stage_of_skips(const RunRecord& run, size_t shard);

}  // namespace proctor
