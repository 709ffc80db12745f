#pragma once

// Turns what processes have looked at into the paths on which their result depends.

#include <functional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "evidence/checkout_view.hpp"
#include "evidence/observed_path.hpp"
#include "record/observation.hpp"

namespace proctor {

// Why a result cannot rest on an observation.
struct Unobserved {
  enum class Cause {
    doubt,   // the processes could have read unseen, so the stage's whole inputs count
    change,  // a path is no longer what they saw, so the result proves nothing
  };

  Cause cause = Cause::doubt;
  std::string reason;
};

// Unites the observations, and checks that the view still shows what they saw. The paths are sorted.
// `counts_if_examined` is false for a file whose content counts only if it was opened.
tl::expected<std::vector<ObservedPath>, Unobserved> seen_paths(
    const std::vector<const ObservedAccess*>& observations, CheckoutView& view,
    const std::function<bool(const std::string&)>& counts_if_examined);

}  // namespace proctor
