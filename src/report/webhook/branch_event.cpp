#include "report/webhook/branch_event.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace proctor {

std::string branch_event_json(const BranchEvent& happened) {
  constexpr size_t k_most_listed = 50;
  constexpr size_t k_error_bytes = 1000;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json failures = Json::array();
  for (size_t i = 0; i < std::min(happened.failures.size(), k_most_listed); ++i) {
    const BranchEvent::Failure& failure = happened.failures[i];
    failures.push_back({{"test", failure.test},
                        {"stage", failure.stage},
                        {"gpu", or_null(failure.gpu)},
                        {"error", abridged(failure.error, k_error_bytes)}});
  }
  Json culprit;
  if (const auto& found = happened.culprit) {
    culprit = {{"commit", found->commit},
               {"subject", abridged(found->subject, k_error_bytes)},
               {"pull", found->pull == 0 ? Json() : Json(found->pull)},
               {"author", or_null(found->author)}};
  }
  return dump({{"schema", 1},
               {"event", to_string(happened.event)},
               {"project", happened.project},
               {"branch", happened.branch},
               {"commit", happened.commit},
               {"run", happened.run},
               {"job_url", or_null(happened.url)},
               {"failure_count", happened.failures.size()},
               {"failures", std::move(failures)},
               {"culprit", std::move(culprit)}});
}

}  // namespace proctor
