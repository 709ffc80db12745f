#pragma once

// Tells the numbers that a test measured from those that vary between runs, such as ids, ports and times.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct MeasuredValues {
  std::vector<double> values;
  std::string codes;  // long error codes, which must match exactly
};

// Covers only numbers that `without_noise` masks. Short integers are compared as part of the text.
MeasuredValues measured_values(std::string_view text);

// True if each value differs from its counterpart by at most 5% of the larger one.
bool values_are_close(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace proctor
