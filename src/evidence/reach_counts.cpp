#include "evidence/reach_counts.hpp"

#include <algorithm>

namespace proctor {
namespace {

size_t& count_for(ReachCounts& counts, const TestForecast& test) {
  if (test.proof || test.reach == Reach::unreached) {
    return counts.unreached;
  }
  return test.reach == Reach::reached       ? counts.reached
         : test.reach == Reach::awaits_step ? counts.awaiting_step
                                            : counts.unobserved;
}

}  // namespace

std::string_view to_string(Reach reach) {
  switch (reach) {
    case Reach::no_observation:
      return "no_observation";
    case Reach::turned_off:
      return "turned_off";
    case Reach::unreached:
      return "unreached";
    case Reach::reached:
      return "reached";
    case Reach::awaits_step:
      return "awaits_step";
    case Reach::not_observed:
      break;
  }
  return "not_observed";
}

ReachCounts count_reach(const ReuseForecast& forecast) {
  ReachCounts counts;
  for (const auto& stage : forecast.stages) {
    for (const TestForecast& test : stage) {
      if (!test.waived && test.reach != Reach::not_observed) {
        // If a split entry has no pass although each of its known files has one, it may have a new file.
        const size_t least = test.parts == 0 || !test.proof ? 1 : 0;
        counts.unreached += test.proven_parts;
        count_for(counts, test) += std::max(test.parts - test.proven_parts, least);
      }
    }
  }
  return counts;
}

}  // namespace proctor
