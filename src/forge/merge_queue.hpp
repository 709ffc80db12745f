#pragma once

// Reads what GitHub says about the groups of its merge queue.

#include <optional>
#include <string>

#include "forge/payload.hpp"

namespace proctor {

inline constexpr std::string_view k_queue_refs = "heads/gh-readonly-queue/";

// Reads the event `merge_group`.
std::optional<MergeGroupChanged> read_merge_group(const Payload& json, const std::string& repository);
// Reads a git reference. Returns nothing unless its name is that of a group.
std::optional<MergeGroupChanged> read_queue_ref(const Payload& json, const std::string& repository);

}  // namespace proctor
