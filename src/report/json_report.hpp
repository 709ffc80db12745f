#pragma once

// The public JSON of plans and runs. Other programs rely on its keys, so keys may be added but never renamed.

#include <optional>
#include <string>

#include "evidence/reuse.hpp"
#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

inline constexpr int k_json_schema = 1;

// `reuse` is set for `plan --reuse-test`.
std::string plan_json(const Plan& plan, const std::optional<ReuseForecast>& reuse = {});
std::string run_json(const RunRecord& run);

// If `stage` is set, the body holds only that stage. This keeps the total size of a run's deliveries
// proportional to the size of the run.
std::string webhook_json(const RunRecord& run, std::string_view event, size_t sequence,
                         std::optional<size_t> stage);

}  // namespace proctor
