#include "app/flaky_tests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "plan/pytest_entry.hpp"
#include "waivers/request.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_waived_cases = 5;

class WaiverProposer {
 public:
  explicit WaiverProposer(const Catalog& catalog) : m_catalog(catalog), m_index(catalog) {}

  void propose(FlakyTest& test) {
    const HistoryKey& key = test.key;
    const auto stage = std::ranges::find(m_catalog.definitions, key.stage, &StageDefinition::name);
    const bool has_stage = stage != m_catalog.definitions.end();  // a list may have been run without one
    if (has_stage && stage->is_step()) {
      test.note = "a step cannot be waived";
      return;
    }
    if (m_index.listings(key.test).empty()) {
      test.note = "no list has it any more";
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
      for (const std::string& name : {key.test, part}) {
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
    const auto is_of_pytest = [](const std::string& id) { return target_path(id).ends_with(".py"); };
    if (!known || !std::ranges::all_of(cases, is_of_pytest)) {
      return {test.key.test};
    }
    if (cases.size() > k_most_waived_cases) {
      caveat = fmt::format("{} of its cases flake, so the command waives the whole entry", cases.size());
      return {test.key.test};
    }
    std::set<std::string> named;
    std::vector<std::string> others;
    for (const std::string& id : cases) {
      if (tests_to_waive(m_index, id, "") == std::vector{id}) {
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
    if (new_waivers(m_index, {waiver}, true, diagnostics).empty()) {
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
  TestIndex m_index;
  std::set<std::string> m_proposed;
};

}  // namespace

Result<std::vector<FlakyTest>> rank_flaky_tests(History& history) {
  const auto keys = history.failed_keys();
  if (!keys) {
    return fail(keys.error());
  }
  std::vector<FlakyTest> tests;
  for (const HistoryKey& key : *keys) {
    auto observations = history.observations(key);
    if (!observations) {
      return fail(observations.error());
    }
    if (auto flakes = find_flakes(std::move(*observations))) {
      tests.push_back({key, std::move(*flakes)});
    }
  }
  std::ranges::sort(tests, [](const FlakyTest& a, const FlakyTest& b) {
    return std::tie(b.flakes.gpu_lost, b.flakes.lost, a.key) <
           std::tie(a.flakes.gpu_lost, a.flakes.lost, b.key);
  });
  return tests;
}

void propose_waivers(std::vector<FlakyTest>& tests, const Catalog& catalog) {
  WaiverProposer proposer(catalog);
  for (FlakyTest& test : tests) {
    proposer.propose(test);
  }
}

}  // namespace proctor
