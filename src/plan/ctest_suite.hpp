#pragma once

// What scheduling needs to know about the tests of a CMake build folder, and the rules of CTest that follow
// from it. Tests are referred to by their positions in the suite.

#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace proctor {

struct CtestTest {
  std::string name;
  std::vector<std::string> labels;
  std::vector<size_t> depends;  // it starts after these have ended, if they run at all
  // Names of fixtures.
  std::vector<std::string> sets_up;
  std::vector<std::string> cleans_up;
  std::vector<std::string> fixtures;  // that it requires
  std::vector<std::string> locks;
  std::vector<std::string> gpu_resources;  // the type of each GPU that its RESOURCE_GROUPS ask for
  int processors = 1;
  double cost = 0;
  bool serial = false;
  bool disabled = false;
};

// Returns the id of a test's case. It is the name itself, unless a list or the waive file could not carry
// that. Then it is the name in quotes.
std::string ctest_case_id(const std::string& name);

class CtestSuite {
 public:
  explicit CtestSuite(std::vector<CtestTest> tests);

  const std::vector<CtestTest>& tests() const { return m_tests; }
  size_t size() const { return m_tests.size(); }
  const CtestTest& operator[](size_t test) const { return m_tests[test]; }
  // Ids are unique. If tests in several folders have one name, the later ones are "name [2]" and so on.
  const std::string& id(size_t test) const { return m_ids[test]; }
  // Returns the tests that have this name or id.
  std::vector<size_t> named(const std::string& name) const;

  // The tests that must not fail if this one is to start.
  std::vector<size_t> setups_of(size_t test) const;
  // The set-ups and clean-ups that run whenever this test does.
  std::vector<size_t> fixture_tests_of(size_t test) const;
  // Returns the tests, followed by the fixtures' tests that they need, directly or not.
  std::vector<size_t> with_fixtures(std::vector<size_t> tests) const;
  // Sorts the tests into the order in which one CTest job would run them. Fails if they wait for each other.
  Result<std::vector<size_t>> in_start_order(std::vector<size_t> tests) const;
  // For each test, the first of all the tests that it is tied to by dependencies and fixtures.
  std::vector<size_t> first_tied_tests() const;

 private:
  using Index = std::map<std::string, std::vector<size_t>>;

  std::vector<size_t> required_from(const Index& by_fixture, size_t test) const;

  std::vector<CtestTest> m_tests;
  std::vector<std::string> m_ids;
  Index m_by_name;
  Index m_setups;
  Index m_cleanups;
};

}  // namespace proctor
