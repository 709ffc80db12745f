#pragma once

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

#include "support/catch.hpp"

namespace proctor::testing {

// Checks the property on random inputs. The seed is fixed, so that a failure can be reproduced.
template <typename Property>
void check_property(int cases, Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20260101;
  parameters.maxSuccess = cases;
  rc::detail::TestListenerAdapter quiet;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters, quiet);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  INFO(message.str());
  REQUIRE(result.template is<rc::detail::SuccessResult>());
}

// Picks a number in the inclusive range. Unlike RapidCheck's own ranges, it does not favour small numbers in
// the first cases.
inline int any_int(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

}  // namespace proctor::testing
