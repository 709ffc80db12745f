#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "record/rules.hpp"
#include "schedule/packer.hpp"
#include "support/fake_executor.hpp"
#include "support/project.hpp"
#include "support/property.hpp"

namespace proctor::testing {
namespace {

template <typename T>
T any_of(std::initializer_list<T> choices) {
  return *(choices.begin() + any_int(0, static_cast<int>(choices.size()) - 1));
}

std::string any_resources() {
  std::string rules;
  for (int rule = any_of({0, 1, 2, 4}); rule > 0; --rule) {
    rules += fmt::format("- {{test: '{}', gpus: {}{}}}\n", any_of({"*", "s0*", "s1*", "*t1", "*t2", "*.py*"}),
                         any_of({1, 1, 1, 2}),
                         any_of({"", ", gpu_memory_gib: 2", ", gpu_memory_gib: 9", ", gpu_memory_gib: 30"}));
  }
  return "resources:\n" + rules;
}

std::vector<Gpu> with_any_memory(std::vector<Gpu> gpus) {
  for (Gpu& gpu : gpus) {
    gpu.memory_mib = any_int(0, 9) == 0 ? std::nullopt : std::optional(gpu.name == "A10" ? 23'028 : 81'559);
  }
  return gpus;
}

Files any_project() {
  Files files{.config = "runners: [{match: '*.py*', kind: pytest}]\n" + any_resources(),
              .durations = "{\"\": 1"};
  const int stages = any_int(1, 5);
  for (int stage = 0; stage < stages; ++stage) {
    const std::string gpu = any_of<std::string>({"CPU", "A10", "H100", "*"});
    files.stages += fmt::format(
        "- {{name: S{0}, list: l{0}, gpu: '{1}', gpus: {2}, shards: {3}, parallel: {4}, retry: {{times: "
        "{5}}}, needs: [{6}]}}\n",
        stage, gpu, gpu == "CPU" ? 0 : any_of({1, 1, 2, 3, 4}), any_int(1, 3), any_int(0, 3) > 0,
        any_int(0, 2), stage > 0 && any_int(0, 2) == 0 ? fmt::format("S{}", any_int(0, stage - 1)) : "");
    files.lists += fmt::format("l{}:\n- condition: {{}}\n  tests:\n", stage);
    for (int test = any_int(1, 6); test > 0; --test) {
      const std::string id = fmt::format("s{}{}t{}", stage, any_of({"", ".py::"}), test);
      files.lists += fmt::format("  - {}{}\n", id,
                                 any_of({"", "", "", "", " SKIP", " XFAIL", " UNSTABLE", " ISOLATION"}));
      files.durations += any_int(0, 1) == 0 ? "" : fmt::format(", \"{}\": 0.0{}", id, any_int(1, 9));
      files.waives += any_int(0, 9) > 0 ? "" : fmt::format("full:sm90/{} SKIP\n", id);
    }
  }
  files.durations += "}";
  return files;
}

void check_one_outcome_each(const RunRecord& record, const std::vector<Event>& events) {
  std::map<std::pair<size_t, size_t>, int> endings;
  size_t stage_endings = 0;
  for (const Event& event : events) {
    if (const auto* finished = std::get_if<TestFinished>(&event)) {
      ++endings[{finished->test.stage, finished->test.test}];
    } else if (const auto* started = std::get_if<AttemptStarted>(&event)) {
      RC_ASSERT(!endings.contains({started->test.stage, started->test.test}));
    }
    stage_endings += std::holds_alternative<StageFinished>(event) ? 1 : 0;
  }
  RC_ASSERT(stage_endings == record.stages.size());
  for (size_t stage = 0; stage < record.stages.size(); ++stage) {
    for (size_t index = 0; index < record.stages[stage].tests.size(); ++index) {
      const TestRecord& test = record.stages[stage].tests[index];
      RC_ASSERT((endings[{stage, index}]) == 1);
      RC_ASSERT(test.running.empty());
      RC_ASSERT(record.end.verdict != Verdict::passed || is_acceptable(test.result.outcome));
      const auto passes = std::ranges::count(test.attempts, Outcome::passed, &Attempt::outcome);
      RC_ASSERT(test.result.outcome != Outcome::passed || passes > 0);
      for (size_t part = 1; part <= test.parts.size(); ++part) {
        RC_ASSERT(test.result.outcome != Outcome::passed || count_results(test.attempts_at(part)) > 0U);
      }
    }
  }
}

void check_overlaps(const Plan& plan, const RunRecord& record, const FakeExecutor& executor,
                    const FakeRunOptions& options) {
  const auto stage_of = [&](const FakeExecutor::Use& use) -> const PlannedStage& {
    return *std::ranges::find(plan.stages, use.stage, &PlannedStage::name);
  };
  for (const auto& use : executor.uses()) {
    size_t together = 1;
    for (const auto& other : executor.uses()) {
      const bool needed = std::ranges::any_of(
          stage_of(use).needs, [&](size_t need) { return plan.stages[need].name == other.stage; });
      RC_ASSERT(!needed || other.end <= use.start);
      // An attempt that was cancelled as it started took no time.
      if (&other != &use && use.start < use.end && other.start <= use.start && use.start < other.end) {
        together += use.host == other.host ? 1 : 0;
        RC_ASSERT(use.host != other.host || (use.devices & other.devices).none() ||
                  (use.shared_mib > 0 && other.shared_mib > 0 && options.repeat == 0));
        RC_ASSERT(stage_of(use).definition->parallel ||
                  stage_of(use).definition != stage_of(other).definition);
      }
    }
    RC_ASSERT(together <= options.jobs.value_or(together));
    for (const size_t need : stage_of(use).needs) {
      RC_ASSERT(record.stages[need].verdict == Verdict::passed);
    }
  }
}

// A failure is set aside only for a reason, and one that shared a GPU counts only under a waiver.
void check_set_aside(const RunRecord& record) {
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const Attempt& attempt : test.set_aside) {
        RC_ASSERT(attempt.set_aside != SetAside::shared_gpu || attempt.shared_gpu);
        RC_ASSERT(attempt.set_aside != SetAside::retired_gpu || !record.retired_gpus.empty());
      }
      for (const Attempt& attempt : test.attempts) {
        RC_ASSERT(!attempt.shared_gpu || !is_failure(attempt.outcome) || test.result.waiver.has_value());
      }
    }
  }
}

// The stored form of the events gives the same record, and a run cut off after any of them is never green.
void check_replay(const RunRecord& record, const std::vector<Event>& events) {
  const auto cut = static_cast<size_t>(any_int(1, static_cast<int>(events.size()) - 1));
  RunRecord replayed;
  for (size_t i = 0; i < events.size(); ++i) {
    if (i == cut) {
      RunRecord abandoned = replayed;
      close_abandoned(abandoned);
      RC_ASSERT(abandoned.end.verdict == Verdict::incomplete || abandoned.end.verdict == Verdict::failed);
    }
    RC_ASSERT(replayed.apply(decode_event(encode(events[i])).value()));
  }
  RC_ASSERT(replayed.tally() == record.tally());
  RC_ASSERT(replayed.end.verdict == record.end.verdict);
}

}  // namespace

TEST_CASE("a run always ends, with one outcome for each test and no GPU or memory given twice") {
  check_property(300, [] {
    const Catalog catalog = load(any_project());
    const Plan plan = plan_of(catalog, {{.stage_list = {"*"}}});
    Names gpus(static_cast<size_t>(any_int(0, 4)), "A10");
    gpus.insert(gpus.end(), static_cast<size_t>(any_int(0, 4)), "H100");
    std::vector<std::vector<Gpu>> hosts{gpus_named(gpus)};
    if (any_int(0, 2) == 0) {
      hosts.push_back(
          gpus_named(Names(static_cast<size_t>(any_int(0, 3)), any_of<std::string>({"A10", "H100"}))));
    }
    std::ranges::transform(hosts, hosts.begin(), with_any_memory);
    FakeExecutor executor(plan, hosts);
    for (int loss = any_of({0, 0, 1, 3}); loss > 0; --loss) {
      executor.losses.emplace(
          any_int(0, 16) / 2.0,
          DevicesRetired{static_cast<HostId>(any_int(0, static_cast<int>(hosts.size()) - 1)),
                         Devices().set(static_cast<size_t>(any_int(0, 5))), "it is lost"});
    }
    executor.broken = Devices(static_cast<unsigned>(any_of({0, 0, 1, 2, 5})));
    std::minstd_rand random(static_cast<unsigned>(any_int(1, 1'000'000)));
    const auto rarity = static_cast<unsigned>(any_of({6, 12, 100}));
    const bool splits = any_int(0, 1) == 0;
    executor.script = [&](const std::string&, const Assignment& assignment) {
      constexpr std::array k_mishaps{Outcome::failed, Outcome::failed, Outcome::timeout, Outcome::skipped,
                                     Outcome::not_run};
      const size_t roll = random() % rarity;
      const Outcome outcome = roll < k_mishaps.size() ? k_mishaps.at(roll) : Outcome::passed;
      FakeAttempt attempt{outcome, 1.0 + static_cast<double>(random() % 4), outcome == Outcome::not_run};
      if (splits && assignment.part == 0 && random() % 3 == 0) {
        attempt.parts = {{"x"}, {"y", "z"}};
      }
      return attempt;
    };
    executor.foreign = Devices(static_cast<unsigned>(any_of({0, 0, 1, 6})));
    executor.foreign_until = any_of({7.0, 1e9});
    executor.interrupt_at = any_int(0, 4) == 0 ? std::optional<double>(any_int(0, 12)) : std::nullopt;
    const FakeRunOptions options{any_int(0, 1) == 0 ? std::nullopt : std::optional<size_t>(any_int(1, 4)),
                                 static_cast<size_t>(any_int(1, 3)), any_of({0, 0, 1, 3}),
                                 any_int(0, 1) == 0};
    const RunRecord record = executor.run(options);
    check_one_outcome_each(record, executor.events());
    check_overlaps(plan, record, executor, options);
    check_set_aside(record);
    check_replay(record, executor.events());
  });
}

// The estimates are arbitrary, and the stream of sharers would last far longer than the limit.
TEST_CASE("a large test is never starved by a stream of sharers") {
  check_property(100, [] {
    constexpr int k_longest = 10;
    constexpr size_t k_stream = 2000;
    const auto gpus = static_cast<size_t>(any_int(1, 4));
    const auto width = static_cast<size_t>(any_int(1, static_cast<int>(gpus)));
    const Devices all((1U << gpus) - 1);
    std::minstd_rand random(static_cast<unsigned>(any_int(1, 1'000'000)));
    const auto any_time = [&] { return Seconds(1 + random() % k_longest); };
    const bool underestimates = any_int(0, 1) == 0;
    std::vector<QueuedUnit> units{{0, any_time()}};
    while (units.size() < k_stream) {
      units.push_back({1 + random() % 2, underestimates ? Seconds(0.1) : any_time()});
    }
    Packer packer({{.memory_mib = any_of({0, 60})}, {.memory_mib = 10}, {.memory_mib = 25}}, units);
    packer.add_host(
        {0, gpus, SIZE_MAX, 1, {{0, {all, width}}, {1, {all, 1}}, {2, {all, 1}}}, std::vector(gpus, 72LL)});
    for (size_t entry = 1; entry < k_stream; ++entry) {
      packer.enqueue({entry});
    }
    const Seconds arrival(any_int(1, 15));
    const bool keeps_processes = any_int(0, 1) == 0;
    std::multimap<Seconds, Placement> ends;
    Seconds now{};
    const auto start = [&](const Placement& placement) {
      packer.dequeue(placement.unit);
      packer.occupy(placement, now);
      ends.emplace(now + any_time(), placement);
    };
    for (bool has_arrived = false; !has_arrived || !packer.waiting(0).empty();) {
      RC_ASSERT((now - arrival).count() <= 4.0 * k_longest);
      while (const auto placement = packer.choose(now)) {
        start(*placement);
      }
      const auto ended = ends.extract(ends.begin());
      now = ended.key();
      if (now >= arrival && !std::exchange(has_arrived, true)) {
        packer.enqueue({0});
      }
      const auto& lane = packer.waiting(packer.unit(ended.mapped().unit).lane);
      const auto next = keeps_processes && !lane.empty()
                            ? packer.take_over(ended.mapped(), *lane.begin(), now)
                            : std::nullopt;
      packer.vacate(ended.mapped());
      if (next) {
        start(*next);
      }
    }
  });
}

}  // namespace proctor::testing
