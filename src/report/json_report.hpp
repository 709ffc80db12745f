#pragma once

// The public JSON of plans and runs. Programs rely on these keys: add to them, never rename.

#include <optional>
#include <string>

#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

inline constexpr int k_json_schema = 1;

std::string plan_json(const Plan& plan);
std::string run_json(const RunRecord& run);

// With `stage`, the body holds that stage alone, so that a run's deliveries grow in step with its size.
std::string webhook_json(const RunRecord& run, std::string_view event, size_t sequence,
                         std::optional<size_t> stage);

}  // namespace proctor
