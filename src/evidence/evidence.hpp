#pragma once

#include <optional>
#include <string>

#include "record/ids.hpp"

namespace proctor {

// Tells the scheduler which tests need not run again.
class Evidence {
 public:
  virtual ~Evidence() = default;

  // The reuse key: a digest of everything that the test's result depends on right now. It is empty if that
  // cannot be known.
  virtual std::string key(TestRef test) = 0;
  // The earlier run whose pass may be reused for this test.
  virtual std::optional<RunId> reusable_pass(TestRef test) = 0;
};

}  // namespace proctor
