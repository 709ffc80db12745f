#include "server/watch/standings.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace proctor {
namespace {

// Of a test that keeps failing, the first and the last failures are kept.
constexpr size_t k_most_kept_failures = 8;

auto order_of(const auto& result, const CommitLine& line) {
  return std::pair(line.position(result.commit), result.run);
}

void clear_up_to(TestStanding& standing, const TestedAt& at, const CommitLine& line) {
  if (order_of(at, line) > order_of(standing.cleared, line)) {
    standing.cleared = at;
    std::erase_if(standing.failures,
                  [&](const BranchFailure& failure) { return order_of(failure, line) < order_of(at, line); });
  }
}

void add_failure(TestStanding& standing, const BranchFailure& failure, const CommitLine& line) {
  if (order_of(failure, line) < order_of(standing.cleared, line)) {
    return;
  }
  auto& failures = standing.failures;
  failures.push_back(failure);
  std::ranges::sort(failures, {}, [&](const BranchFailure& one) { return order_of(one, line); });
  if (failures.size() > k_most_kept_failures) {
    failures.erase(std::find_if(failures.begin() + 1, failures.end() - 2,
                                [](const BranchFailure& one) { return one.breakage.empty(); }));
  }
}

}  // namespace

void add_report(BranchTests& tests, const BranchReport& report, const CommitLine& line) {
  if (!line.position(report.commit)) {
    return;
  }
  const TestedAt at{report.commit, report.run};
  const bool is_newest = order_of(at, line) > order_of(tests.newest, line);
  std::map<TestKey, TestStanding> known;
  for (TestStanding& standing : tests.tests) {
    known.emplace(TestKey(standing.key), std::move(standing));
  }
  // Only the newest commit says which tests there are.
  std::map<TestKey, TestStanding> listed;
  const auto update = [&](const TestKey& key, const auto& change) {
    if (is_newest || known.contains(key)) {
      auto node = known.extract(key);
      change(listed[key] = node ? std::move(node.mapped()) : TestStanding{key});
    }
  };
  for (const TestKey& key : report.passed) {
    update(key, [&](TestStanding& standing) {
      clear_up_to(standing, at, line);
      standing.passed = order_of(at, line) > order_of(standing.passed, line) ? at : standing.passed;
    });
  }
  for (const TestKey& key : report.excused) {
    update(key, [&](TestStanding& standing) { clear_up_to(standing, at, line); });
  }
  for (const TestKey& key : report.unknown) {
    update(key, [](TestStanding& /*standing*/) {});
  }
  for (const BranchFailure& failure : report.failures) {
    update(failure.key, [&](TestStanding& standing) { add_failure(standing, failure, line); });
  }
  if (is_newest) {
    tests.newest = at;
  } else {
    listed.merge(known);
  }
  tests.tests.clear();
  for (auto& [key, standing] : listed) {
    tests.tests.push_back(std::move(standing));
  }
}

std::vector<BranchFailure> current_failures(const BranchTests& tests) {
  std::vector<BranchFailure> failures;
  for (const TestStanding& standing : tests.tests) {
    if (!standing.failures.empty()) {
      failures.push_back(standing.failures.back());
    }
  }
  return failures;
}

}  // namespace proctor
