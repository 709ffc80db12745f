#include "server/checkout/gate_planning.hpp"

#include <algorithm>

#include "base/digest.hpp"

namespace proctor {
namespace {

void add_review(Requirements& requirements, const Review& review) {
  for (const Review::Loss& loss : review.lacking) {
    if (std::ranges::count(review.unselected, loss.stage) == 0) {
      requirements.lacking.push_back(loss.stage);
    }
  }
  requirements.target_unreadable = review.target_unreadable;
  requirements.exemption = review.exemption;
}

// Returns false if the new plan has errors.
bool adjust_plan(Preparation& prepared, const Catalog& target, const GateQuery& query,
                 const PlanTools& tools) {
  Planning& planning = *prepared.planning;
  if (!query.only.empty()) {
    auto plan = tools.make({.again = find_entries(*planning.catalog, query.only), .again_alone = true});
    if (plan) {
      planning.plan = std::move(*plan);
      planning.plan.partial_flags = {"--test"};
    }
    return plan.has_value();
  }
  if (query.request) {
    prepared.gate = plan_for_gate(planning.plan, planning.inputs, target, prepared.review.unselected,
                                  *query.request, tools);
    if (!prepared.gate) {
      return false;
    }
    add_review(prepared.gate->requirements, prepared.review);
  }
  return true;
}

std::string joint_fingerprint(const ReuseForecast& forecast) {
  std::string joint;
  for (const auto& stage : forecast.stages) {
    for (const TestForecast& test : stage) {
      if (test.fingerprint.empty()) {
        return "";
      }
      joint += test.fingerprint + "\n";
    }
  }
  return joint.empty() ? "" : sha256(joint);
}

}  // namespace

void apply_gate(Preparation& prepared, const Catalog& target, const RunOptions& options,
                const GateQuery& query, const PlanTools& tools) {
  if (!adjust_plan(prepared, target, query, tools)) {
    prepared.planning.reset();
    return;
  }
  const Plan& plan = prepared.planning->plan;
  const bool reuses = !options.disable_reuse && !options.repeat && !options.selection.debug;
  std::optional<ReuseForecast> reuse;
  if (reuses && (query.within || !options.reuse_run)) {
    reuse = query.within ? tools.forecast_within(plan, *query.within) : tools.forecast(plan);
  }
  prepared.forecast = forecast_run(plan, reuse ? &*reuse : nullptr, options.repeat.value_or(0));
  if (reuse && !query.only.empty()) {
    prepared.forecast.fingerprint = joint_fingerprint(*reuse);
  }
}

}  // namespace proctor
