#include "support/fake_framework.hpp"

#include <algorithm>

#include "agent/case_filter.hpp"
#include "agent/supervisor.hpp"

namespace proctor::testing {
namespace {

class FakeEntryRunner final : public EntryRunner {
 public:
  FakeEntryRunner(const FakeFramework& framework, Supervisor& supervisor)
      : m_framework(framework), m_supervisor(supervisor) {}

  AttemptReport run(const TestRequest& request) override {
    const auto next = m_framework.announced_after.find(request.id);
    m_announced = next == m_framework.announced_after.end() ? std::nullopt : std::optional(next->second);
    const auto entry = m_framework.suite.find(request.id);
    if (entry == m_framework.suite.end()) {
      return {{.outcome = Outcome::failed, .ran = false, .reason = "no such test"}};
    }
    std::vector<std::string> ids(entry->second.size());
    std::ranges::transform(entry->second, ids.begin(), &FakeFramework::Case::id);
    ChosenCases chosen = choose_cases(ids, {}, request.cases, request.filter);
    AttemptReport report{.cases = std::move(chosen.settled)};
    for (const std::string& id : chosen.to_run) {
      const FakeFramework::Case& one = *std::ranges::find(entry->second, id, &FakeFramework::Case::id);
      m_framework.log.push_back("run " + id);
      m_supervisor.log().write(one.output);
      report.cases.push_back({.id = id, .outcome = one.outcome});
    }
    return report;
  }

  std::optional<TestRequest> announced_request() const override { return m_announced; }

  void kill_process() override {
    if (std::exchange(m_announced, std::nullopt)) {
      m_framework.log.emplace_back("kill");
    }
  }

 private:
  const FakeFramework& m_framework;
  Supervisor& m_supervisor;
  std::optional<TestRequest> m_announced;
};

}  // namespace

Result<std::vector<std::string>> FakeFramework::entry_words(const std::string& entry) const {
  return std::vector{entry};
}

SuiteListing FakeFramework::list(const EntryGroup& group) const {
  SuiteListing listing;
  for (const std::string& entry : group.entries) {
    log.push_back("list " + entry);
    const auto found = suite.find(entry);
    if (found == suite.end()) {
      listing.problems.push_back({entry, "no such test"});
      continue;
    }
    listing.listed_in_full[entry] = true;
    std::ranges::transform(found->second, std::back_inserter(listing.cases), &Case::id);
  }
  return listing;
}

std::unique_ptr<EntryRunner> FakeFramework::make_runner(Supervisor& supervisor) const {
  log.emplace_back("make runner");
  return std::make_unique<FakeEntryRunner>(*this, supervisor);
}

FrameworkLookup FakeFramework::lookup() const {
  return [this](const std::string& name) -> const Framework* { return name == kind().name ? this : nullptr; };
}

}  // namespace proctor::testing
