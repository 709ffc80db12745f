#include "reference/expected.hpp"

#include <cmath>
#include <sstream>

namespace kernels::reference {
namespace {

bool matches(float actual, Expected expected) {
  return std::abs(actual - expected.value) <= expected.tolerance;
}

template <class T>
bool matches(T actual, T expected) {
  return actual == expected;
}

void print(std::ostream& out, Expected expected) {
  out << expected.value << " within " << expected.tolerance;
}

template <class T>
void print(std::ostream& out, T value) {
  out << +value;
}

template <class Actual, class Wanted>
std::string compare(const std::vector<Actual>& actual, const std::vector<Wanted>& expected) {
  std::ostringstream report;
  report.precision(9);
  if (actual.size() != expected.size()) {
    report << actual.size() << " elements, expected " << expected.size();
    return report.str();
  }
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!matches(actual[i], expected[i]) && wrong++ == 0) {
      first = i;
    }
  }
  if (wrong > 0) {
    report << wrong << " of " << actual.size() << " wrong; element " << first << " is " << +actual[first]
           << ", expected ";
    print(report, expected[first]);
  }
  return report.str();
}

}  // namespace

std::string mismatches(const std::vector<float>& actual, const std::vector<Expected>& expected) {
  return compare(actual, expected);
}

std::string mismatches(const std::vector<float>& actual, const std::vector<float>& expected) {
  return compare(actual, expected);
}

std::string mismatches(const std::vector<std::uint8_t>& actual, const std::vector<std::uint8_t>& expected) {
  return compare(actual, expected);
}

std::string mismatches(const std::vector<std::uint64_t>& actual, const std::vector<std::uint64_t>& expected) {
  return compare(actual, expected);
}

}  // namespace kernels::reference
