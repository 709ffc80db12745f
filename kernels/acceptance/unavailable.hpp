#pragma once

#include <stdexcept>

namespace kernels::acceptance {

// A check cannot run, for a reason that is no fault of the node, such as a library that is missing or too
// old.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kernels::acceptance
