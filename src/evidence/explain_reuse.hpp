#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evidence/observed_path.hpp"
#include "evidence/reuse_decider.hpp"

namespace proctor {

// What `why` says about the reuse of a test in one stage.
struct ReuseExplanation {
  TestForecast forecast;
  std::string sentence;  // such as "runs again, because it failed in run 7"
  // The remaining members are set if the fingerprint differs from that of the test's last proof.
  std::optional<RunId> compared_with;
  std::vector<std::string> terms;
  // For an observed test, only those that it looked at. A folder that it listed ends in a slash.
  std::vector<FileDifference> files;
  std::string observation_doubt;  // why its last pass counts for the stage's whole inputs
  std::optional<ReuseMiss> miss;  // that has turned observation off
};

// What a test looked at when it last passed under observation.
struct LastObservation {
  std::string part;  // a file of a split entry; empty for the whole entry
  Reach reach = Reach::not_observed;
  std::optional<RunId> run;  // without it, the stage's whole inputs count
  std::vector<ObservedPath> paths;
  std::vector<FileDifference> changes;  // among those paths, if a change has reached the test
  std::string observation_doubt;
  std::optional<ReuseMiss> miss;
};

struct StageReuse {
  std::string stage;
  std::string entry;
  ReuseExplanation explanation;
};

std::string_view to_string(FileDifference::Kind kind);

ReuseExplanation explain_reuse(ReuseDecider& decider, TestRef test);
// The first is of the whole entry. For a split entry, one for each of its files follows.
std::vector<LastObservation> last_observations(ReuseDecider& decider, TestRef test);

}  // namespace proctor
