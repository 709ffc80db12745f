#pragma once

// Chooses scopes that cover a test in some stages, and in no others.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "waivers/effect.hpp"

namespace proctor {

const StageDefinition& stage_of(const Catalog& catalog, const Occurrence& occurrence);

// True if one of the scopes covers the occurrence.
bool lies_in_scopes(const Catalog& catalog, const std::vector<std::string>& scopes,
                    const Occurrence& occurrence);

// Returns the stage's hardware as a scope. If the stage takes any GPU, that is `model`, or without a model
// the first word of the stage's name.
std::string hardware_scope(const StageDefinition& stage, const std::string& model = "");

// Returns the first of the candidates that covers only allowed occurrences of the test.
std::optional<std::string> first_scope_within(const TestIndex& index, const std::string& test,
                                              const std::vector<std::string>& candidates,
                                              const std::function<bool(const Occurrence&)>& is_allowed);

// True if a list that no stage names has the test. `run --list` can run such a list on any hardware.
bool is_in_list_without_stage(const TestIndex& index, const std::string& test);

// Returns the scopes that hardware, as the user types it, stands for. A sharded stage gives one scope for all
// its shards.
Result<std::vector<std::string>> scopes_of_hardware(const Catalog& catalog, const std::string& typed);

}  // namespace proctor
