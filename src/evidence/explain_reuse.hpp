#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evidence/reuse_decider.hpp"

namespace proctor {

// What `why` says about the reuse of a test in one stage.
struct ReuseExplanation {
  TestForecast forecast;
  std::string sentence;  // such as "runs again, because it failed in run 7"
  // The remaining members are set if the fingerprint differs from that of the test's last proof.
  std::optional<RunId> compared_with;
  std::vector<std::string> terms;
  std::vector<FileDifference> files;
};

struct StageReuse {
  std::string stage;
  std::string entry;
  ReuseExplanation explanation;
};

std::string_view to_string(FileDifference::Kind kind);

ReuseExplanation explain_reuse(ReuseDecider& decider, TestRef test);

}  // namespace proctor
