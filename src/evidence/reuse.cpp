#include "evidence/reuse.hpp"

namespace proctor {

Seconds gpu_time_saved(const Plan& plan, const ReuseForecast& forecast) {
  Seconds saved{};
  for (size_t s = 0; s < plan.stages.size(); ++s) {
    const PlannedStage& stage = plan.stages[s];
    Seconds measured{};
    double count = 0;
    for (const PlannedTest& test : stage.tests) {
      if (test.estimate && !test.always_skipped()) {
        measured += *test.estimate;
        ++count;
      }
    }
    for (size_t t = 0; count > 0 && t < stage.tests.size(); ++t) {
      const TestForecast& test = forecast.of({s, t});
      if (test.reused || test.proven_parts > 0) {
        const double share =
            test.reused ? 1 : static_cast<double>(test.proven_parts) / static_cast<double>(test.parts);
        saved += share * stage.tests[t].estimate.value_or(measured / count) *
                 gpus_taken(*stage.definition, stage.tests[t]);
      }
    }
  }
  return saved;
}

}  // namespace proctor
