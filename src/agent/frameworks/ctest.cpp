// The `ctest` framework: an entry selects tests from the CMake build folder that is the runner's `dir`.

#include "agent/frameworks/ctest_listing.hpp"
#include "agent/frameworks/ctest_runner.hpp"
#include "plan/ctest_entry.hpp"

namespace proctor {
namespace {

class CtestFramework final : public Framework {
 public:
  RunnerKind kind() const override {
    return {.name = k_ctest_kind, .default_command = {"ctest"}, .has_cases = true};
  }

  Result<std::vector<std::string>> entry_words(const std::string& entry) const override {
    return CtestEntry::parse(entry).map([](const CtestEntry&) { return std::vector<std::string>{}; });
  }

  SuiteListing list(const EntryGroup& group) const override {
    const auto listed = list_ctest(group.command);
    if (!listed) {
      return {.problems = {{"", listed.error().message}}};
    }
    SuiteListing listing;
    std::vector<size_t> selected;
    for (const std::string& id : group.entries) {
      const auto entry = CtestEntry::parse(id);
      const auto tests = entry ? entry->select(listed->suite) : std::vector<size_t>{};
      if (tests.empty()) {
        listing.problems.push_back(
            {id, entry ? entry->explain_no_match(listed->suite) : entry.error().message});
      }
      listing.listed_in_full[id] = !tests.empty();
      selected.insert(selected.end(), tests.begin(), tests.end());
    }
    selected = listed->suite.with_fixtures(std::move(selected));
    if (const auto order = listed->suite.in_start_order(selected); !order) {
      listing.problems.push_back({"", order.error().message});
    }
    for (const size_t test : selected) {
      listing.cases.push_back(listed->suite.id(test));
      listing.traits.push_back(
          {.id = listed->suite[test].name, .gpu_resources = listed->suite[test].gpu_resources});
    }
    return listing;
  }

  std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const override {
    return make_ctest_runner(supervisor);
  }
};

}  // namespace

const Framework& ctest_framework() {
  static const CtestFramework framework;
  return framework;
}

}  // namespace proctor
