#include "analysis/branch_results.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "record/regression.hpp"

namespace proctor {
namespace {

// The extremes of one metric in its newest passes.
class MetricSamples {
 public:
  // The values of one run must come together.
  void add(RunId run, double value) {
    if (!m_lowest.empty() && run == m_last_run) {
      m_lowest.back() = std::min(m_lowest.back(), value);
      m_highest.back() = std::max(m_highest.back(), value);
    } else if (m_lowest.size() < k_most_baseline_passes) {
      m_last_run = run;
      m_lowest.push_back(value);
      m_highest.push_back(value);
    }
  }

  MetricBaseline baseline() const { return {m_lowest.size(), median(m_lowest), median(m_highest)}; }

 private:
  static double median(std::vector<double> values) {
    std::ranges::sort(values);
    return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
  }

  RunId m_last_run = 0;
  std::vector<double> m_lowest;
  std::vector<double> m_highest;
};

}  // namespace

bool is_branch_result(const Observation& seen, const TargetBranch& target) {
  return seen.clean && (seen.branch.empty() || seen.series == seen.branch) &&
         target.commits.contains(seen.commit);
}

std::string branch_name(const TargetBranch& target) {
  constexpr std::string_view k_remote = "origin/";
  constexpr size_t k_shortest_commit = 7;
  const std::string name = target.name.substr(target.name.starts_with(k_remote) ? k_remote.size() : 0);
  const bool is_commit =
      name.size() >= k_shortest_commit && name.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_commit || name.find_first_of("~^@") != std::string::npos ? "" : name;
}

bool is_in_change(const std::string& commit, const TargetBranch& target) {
  const auto found = target.commits.find(commit);
  return found != target.commits.end() && found->second.in_change;
}

Baselines baselines_from(std::vector<MeasuredPass> passes, const TargetBranch& target,
                         const std::string& watched) {
  std::erase_if(passes, [&](const MeasuredPass& pass) {
    return watched.empty() ? !is_in_change(pass.commit, target)
                           : pass.branch != watched || !target.commits.contains(pass.commit);
  });
  std::ranges::sort(passes, {}, [&](const MeasuredPass& pass) {
    return std::pair(target.commits.at(pass.commit).age, -pass.run);
  });
  std::map<std::tuple<BaselineKey, std::string, MetricBaselines::key_type>, MetricSamples> samples;
  for (const MeasuredPass& pass : passes) {
    for (const Metric& metric : pass.metrics) {
      if (std::isfinite(metric.value)) {
        samples[{pass.key, pass.device, {metric.name, metric.unit}}].add(pass.run, metric.value);
      }
    }
  }
  Baselines baselines;
  for (const auto& [place, values] : samples) {
    const auto& [key, device, metric] = place;
    baselines[key][device][metric] = values.baseline();
  }
  return baselines;
}

}  // namespace proctor
