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
      if (forecast.of({s, t}).reused) {
        saved += stage.tests[t].estimate.value_or(measured / count) *
                 gpus_taken(*stage.definition, stage.tests[t]);
      }
    }
  }
  return saved;
}

}  // namespace proctor
