#include "app/flaky_tests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "app/past_runs.hpp"
#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "plan/pytest_entry.hpp"
#include "waivers/request.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_waived_cases = 5;

class WaiverProposer {
 public:
  explicit WaiverProposer(const TestIndex& index) : m_catalog(index.catalog()), m_index(index) {}

  void propose(FlakyTest& test) {
    const HistoryKey& key = test.key;
    const auto stage = std::ranges::find(m_catalog.definitions, key.stage, &StageDefinition::name);
    const bool has_stage = stage != m_catalog.definitions.end();  // a list may have been run without one
    if (has_stage && stage->is_step()) {
      test.note = "a step cannot be waived";
      return;
    }
    if (m_index.entry_matches(key.test).empty()) {
      test.note = "no list has it any more";
      return;
    }
    // After --any-gpu, or a change to the stage, the results say nothing about the stage's own hardware.
    if (has_stage && stage->gpu_type && key.gpu != stage->gpu) {
      test.note = fmt::format("it flaked on {}, and {} runs on {}", key.gpu, stage->name, stage->gpu);
      return;
    }
    const GpuTypes& types = m_catalog.config.project.gpu_types;
    const GpuType* type = types.of_device(key.gpu);
    const Gpu device = type != nullptr ? Gpu{.name = key.gpu, .capability = type->capability} : Gpu{};
    const std::string scope = !has_stage                                            ? ""
                              : stage->gpu != k_any_gpu && !stage->takes_all_gpus() ? stage->gpu
                              : type != nullptr                                     ? type->name
                                                : std::string(leading_gpu_type(stage->name));
    const Flakiness& history = test.flakes.summary;
    const std::string reason =
        fmt::format("flaky: failed {} of {} attempts", history.failures, history.attempts);
    std::string caveat;
    for (const std::string& part : parts_of(test, caveat)) {
      const Waiver* line = nullptr;
      std::vector<std::string> names = test.entries;
      names.insert(names.end(), {key.test, part});
      for (const std::string& name : names) {
        const Waiver* found = has_stage ? deciding_line(m_catalog.waivers, name,
                                                        waiver_target(*stage, stage->name, device, types))
                                        : nullptr;
        line = found != nullptr && found->marker ? found : line;
      }
      if (line != nullptr) {
        test.note = "already waived at " + to_string(line->where);
      } else {
        add_command(test, {scope, part, Marker::unstable, reason});
      }
    }
    test.note = test.waive_arguments.empty() && !test.note.empty() ? test.note : caveat;
  }

 private:
  // If only a few cases of a file or folder flake, only those are waived, so that the others can still fail a
  // run.
  std::set<std::string> parts_of(const FlakyTest& test, std::string& caveat) const {
    std::set<std::string> cases;
    bool known = true;
    for (const Observation& seen : test.flakes.failing) {
      known = known && seen.error && !seen.error->cases.empty();
      if (known) {
        cases.insert(seen.error->cases.begin(), seen.error->cases.end());
      }
    }
    const auto has_own_name = [&](const std::string& id) {
      return target_path(id).ends_with(".py") || !m_index.entry_matches(id).empty();
    };
    if (!known || !std::ranges::all_of(cases, has_own_name)) {
      return {test.key.test};
    }
    if (cases.size() > k_most_waived_cases) {
      caveat = fmt::format("{} of its cases flake, so the command waives the whole entry", cases.size());
      return {test.key.test};
    }
    std::set<std::string> named;
    std::vector<std::string> others;
    for (const std::string& id : cases) {
      if (!m_index.entry_matches(id).empty()) {
        named.insert(id);
      } else {
        others.push_back(id);
      }
    }
    caveat = others.empty()
                 ? ""
                 : fmt::format("'waive add' cannot name {}; write its line by hand", join(others, ", "));
    return named;
  }

  void add_command(FlakyTest& test, const Waiver& waiver) {
    Diagnostics diagnostics;
    if (new_waivers(m_index, {waiver}, diagnostics).empty()) {
      test.note = diagnostics.all().back().message;
      return;
    }
    if (!m_proposed.insert(waiver.name()).second) {
      test.note = "the command for another of its stages covers it";
      return;
    }
    std::vector<std::string> words{"waive", "add", "--unstable", "--reason", waiver.reason};
    if (!waiver.scope.empty()) {
      words.insert(words.end(), {"--on", waiver.scope});
    }
    words.push_back(waiver.test);
    test.waive_arguments.push_back(std::move(words));
  }

  const Catalog& m_catalog;
  const TestIndex& m_index;
  std::set<std::string> m_proposed;
};

// These tests lack their `flakes`.
Result<std::vector<FlakyTest>> all_flaky_tests(Store& store, std::optional<int> most_runs) {
  return store.flake_costs(most_runs).map([](std::vector<FlakeCost>&& costs) {
    std::ranges::sort(costs, [](const FlakeCost& a, const FlakeCost& b) {
      return std::tie(b.gpu_lost, b.lost, a.key) < std::tie(a.gpu_lost, a.lost, b.key);
    });
    std::vector<FlakyTest> tests;
    tests.reserve(costs.size());
    for (FlakeCost& cost : costs) {
      tests.push_back({.key = std::move(cost.key), .entries = std::move(cost.entries)});
    }
    return tests;
  });
}

std::vector<FlakyTest> with_nested_cases(std::vector<FlakyTest> tests) {
  std::map<HistoryKey, FlakyTest*> entries;
  for (FlakyTest& test : tests) {
    if (test.entries.empty()) {
      entries.emplace(test.key, &test);
    }
  }
  std::set<HistoryKey> nested;
  for (const FlakyTest& test : tests) {
    for (const std::string& entry : test.entries) {
      if (const auto found = entries.find({entry, test.key.stage, test.key.gpu}); found != entries.end()) {
        found->second->cases.push_back(test);
        nested.insert(test.key);
      }
    }
  }
  std::erase_if(tests, [&](const FlakyTest& test) { return nested.contains(test.key); });
  return tests;
}

}  // namespace

Result<std::vector<FlakyTest>> rank_flaky_tests(Store& store, const TestResolver& resolver,
                                                const std::optional<std::string>& typed) {
  auto all = all_flaky_tests(store, std::nullopt);
  if (!all) {
    return all;
  }
  std::set<std::string> names;
  for (const FlakyTest& test : *all) {
    names.insert(test.key.test);
    names.insert(test.entries.begin(), test.entries.end());
  }
  if (typed) {
    const auto matching = matching_test_names(resolver, *typed, {names.begin(), names.end()});
    names = {matching.begin(), matching.end()};
  }
  const auto is_named = [&](const std::string& name) { return names.contains(name); };
  std::erase_if(*all, [&](const FlakyTest& test) {
    return !is_named(test.key.test) && std::ranges::none_of(test.entries, is_named);
  });
  return with_nested_cases(std::move(*all));
}

Result<std::vector<FlakyTest>> rank_recently_flaky_tests(Store& store, int most_runs) {
  return all_flaky_tests(store, most_runs).map(with_nested_cases);
}

Result<> read_flakes(Store& store, std::vector<FlakyTest>& tests) {
  for (FlakyTest& test : tests) {
    auto history = store.recent_observations(test.key);
    if (!history) {
      return fail(history.error());
    }
    test.flakes = find_flakes(std::move(*history)).value_or(Flakes{});
    if (auto inner = read_flakes(store, test.cases); !inner) {
      return inner;
    }
  }
  // Another process may have pruned a test's runs since it was ranked.
  std::erase_if(tests, [](const FlakyTest& test) { return test.flakes.failing.empty(); });
  return {};
}

void propose_waivers(std::vector<FlakyTest>& tests, const TestIndex& index) {
  WaiverProposer proposer(index);
  for (FlakyTest& test : tests) {
    proposer.propose(test);
  }
}

}  // namespace proctor
