#include "report/gpu_usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "catalog/resources.hpp"
#include "catalog/stage.hpp"
#include "catalog/yaml_text.hpp"

namespace proctor {
namespace {

constexpr double k_mib_per_gib = 1024;
// Memory is sampled, so a short peak may have been missed.
constexpr double k_memory_headroom = 1.25;
constexpr size_t k_most_rules = 10;
// A rule is not worth its line if it saves less than this share of the run's GPU time.
constexpr double k_least_saving = 0.01;

// A test may need more in a stage that this run did not have, so its rule names the stages that it did have.
struct MeasuredTest {
  std::vector<const Attempt*> attempts;
  std::set<std::string> stages;
};
using AttemptsByTest = std::map<std::string, MeasuredTest>;

// The pattern by which a rule names exactly what the attempt ran, or nothing if there is none.
std::optional<std::string> pattern_for(const TestRecord& test, const Attempt& attempt) {
  const bool is_part = attempt.part > 0 && attempt.part <= test.parts.size();
  if (attempt.part > 0 && (!is_part || test.parts[attempt.part - 1].size() != 1)) {
    return std::nullopt;
  }
  const std::string& name = is_part ? test.parts[attempt.part - 1].front() : test.id;
  if (contains(name, "*")) {
    return std::nullopt;
  }
  // A rule matches the cases of a part, and the part may be named after their file or function.
  const bool holds_cases = name != test.id && !attempt.cases.empty() && attempt.cases.front().id != name &&
                           attempt.cases.front().id.starts_with(name);
  return !holds_cases ? name : name + (contains(name, "::") ? "[*" : "::*");
}

// One entry may stand for a whole suite, so each of its parts has a peak of its own.
void add_peaks(TestRef ref, const TestRecord& test, std::vector<PeakMemory>& peaks) {
  std::map<size_t, long long> by_part;
  for (const Attempt* attempt : test.every_attempt()) {
    if (attempt->peak_memory_mib) {
      long long& peak = by_part[attempt->part <= test.parts.size() ? attempt->part : 0];
      peak = std::max(peak, *attempt->peak_memory_mib);
    }
  }
  for (const auto& [part, mib] : by_part) {
    peaks.push_back({ref, mib, part > 0 ? join_some(test.parts[part - 1], 1) : test.id});
  }
}

// The number of GPUs that the attempt kept from other tests. A test that shares takes a part of one.
double gpus_taken(const Attempt& attempt, int gpus, std::optional<long long> memory_mib) {
  if (gpus != 1 || !memory_mib || !attempt.device_memory_mib) {
    return gpus;
  }
  return 1.0 / static_cast<double>(std::max(shareable_mib(*attempt.device_memory_mib) / *memory_mib, 1LL));
}

// Only a pass shows what a test needs, so a test that has also failed, or was not measured, gets no rule.
std::optional<SuggestedRule> rule_for(const std::string& test, const std::vector<const Attempt*>& attempts) {
  SuggestedRule rule{test};
  long long peak = 0;
  bool has_metrics = false;
  for (const Attempt* attempt : attempts) {
    if (attempt->outcome != Outcome::passed || !attempt->peak_memory_mib) {
      return std::nullopt;
    }
    peak = std::max(peak, *attempt->peak_memory_mib);
    rule.gpus = std::max(rule.gpus, attempt->gpus_used.value_or(attempt->gpu_count));
    has_metrics = has_metrics || !attempt->metrics.empty();
  }
  // A test that measures its own speed should not have neighbours.
  const int gib =
      std::max(static_cast<int>(std::ceil(static_cast<double>(peak) * k_memory_headroom / k_mib_per_gib)), 1);
  const auto mib = has_metrics ? std::nullopt : std::optional(std::llround(gib * k_mib_per_gib));
  for (const Attempt* attempt : attempts) {
    const double before =
        gpus_taken(*attempt, attempt->gpu_count, attempt->shareable ? attempt->memory_mib : std::nullopt);
    const double after = gpus_taken(*attempt, std::min(rule.gpus, attempt->gpu_count), mib);
    rule.saves += attempt->duration * (before - after);
    rule.memory_gib = after < 1 ? gib : rule.memory_gib;
  }
  return rule;
}

std::vector<SuggestedRule> best_rules(const AttemptsByTest& tests, Seconds busy) {
  std::vector<SuggestedRule> rules;
  for (const auto& [test, measured] : tests) {
    if (auto rule = rule_for(test, measured.attempts); rule && rule->saves > Seconds(0)) {
      rule->stages.assign(measured.stages.begin(), measured.stages.end());
      rules.push_back(std::move(*rule));
    }
  }
  std::ranges::stable_sort(rules, std::greater{}, &SuggestedRule::saves);
  rules.resize(std::min(rules.size(), k_most_rules));
  Seconds total{};
  std::ranges::for_each(rules, [&](const SuggestedRule& rule) { total += rule.saves; });
  return total >= busy * k_least_saving ? rules : std::vector<SuggestedRule>{};
}

}  // namespace

std::optional<long long> peak_memory_mib(const TestRecord& test) {
  std::optional<long long> peak;
  for (const Attempt* attempt : test.every_attempt()) {
    peak = std::max(peak, attempt->peak_memory_mib);
  }
  return peak;
}

std::optional<GpuUsage> gpu_usage(const RunRecord& run) {
  const bool may_have_gpus =
      !run.header.gpus.empty() ||
      std::ranges::any_of(run.stages, [](const StageRecord& stage) { return stage.header.gpus > 0; });
  return may_have_gpus ? gpu_usage(run, timeline_of(run)) : std::nullopt;
}

std::optional<GpuUsage> gpu_usage(const RunRecord& run, const Timeline& timeline) {
  GpuUsage usage;
  for (const TimelineTrack& track : timeline.tracks) {
    usage.busy += track.busy() * track.gpus;
    usage.held += (track.busy() + track.idle()) * track.gpus;
  }
  if (usage.busy <= Seconds(0)) {
    return std::nullopt;
  }
  AttemptsByTest tests;
  for (size_t stage = 0; stage < run.stages.size(); ++stage) {
    const StageHeader& header = run.stages[stage].header;
    const bool checks_node = header.gpu == k_all_gpus || header.group.empty();
    for (size_t index = 0; index < run.stages[stage].tests.size(); ++index) {
      const TestRecord& test = run.test({stage, index});
      add_peaks({stage, index}, test, usage.peaks);
      for (const Attempt* attempt : test.every_attempt()) {
        const bool may_have_rule =
            attempt->gpu_count > 0 && header.nodes == 1 && !header.step && !checks_node;
        if (const auto pattern = may_have_rule ? pattern_for(test, *attempt) : std::nullopt) {
          tests[*pattern].attempts.push_back(attempt);
          tests[*pattern].stages.insert(header.group);
        }
      }
    }
  }
  std::ranges::stable_sort(usage.peaks, std::greater{}, &PeakMemory::mib);
  usage.rules = best_rules(tests, usage.busy);
  return usage;
}

bool is_worth_showing(const GpuUsage& usage) {
  return usage.busy >= Seconds(1) || !usage.peaks.empty();
}

std::string describe_utilisation(const GpuUsage& usage) {
  return fmt::format("GPUs {:.0f}% busy: {} of GPU time in tests, {} idle", usage.utilisation() * 100,
                     format_duration(usage.busy), format_duration(usage.held - usage.busy));
}

std::string format_memory(long long mib) {
  const double gib = static_cast<double>(mib) / k_mib_per_gib;
  return gib < 1 ? fmt::format("{} MiB", mib) : fmt::format("{:.1f} GiB", gib);
}

std::string describe_saving(const GpuUsage& usage) {
  Seconds total{};
  std::ranges::for_each(usage.rules, [&](const SuggestedRule& rule) { total += rule.saves; });
  return fmt::format("Put {} first in proctor.yml's 'resources' to save about {} of GPU time:",
                     usage.rules.size() == 1 ? "this rule" : "these rules", format_duration(total));
}

std::string rules_yaml(const GpuUsage& usage) {
  std::string text = "resources:\n";
  for (const SuggestedRule& rule : usage.rules) {
    std::vector<std::string> stages(rule.stages.size());
    std::ranges::transform(rule.stages, stages.begin(),
                           [](const std::string& name) { return yaml_scalar(name); });
    text += fmt::format("  - {{test: {}, stages: [{}], gpus: {}{}}}  # saves {}\n", yaml_scalar(rule.test),
                        join(stages, ", "), rule.gpus,
                        rule.memory_gib ? fmt::format(", gpu_memory_gib: {}", *rule.memory_gib) : "",
                        format_duration(rule.saves));
  }
  return text;
}

}  // namespace proctor
