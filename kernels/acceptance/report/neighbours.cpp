#include "acceptance/report/neighbours.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "acceptance/report/paths.hpp"

namespace kernels::acceptance {
namespace {

struct Sample {
  std::vector<int> gpus;
  std::string group;  // the same for neighbours
  Speed speed;
  double value;
  double least_share;

  bool is_valid() const { return std::isfinite(value) && value > 0; }
};

std::vector<Sample> samples_of(const Report& report) {
  std::vector<Sample> samples;
  for (int index = 0; index < std::ssize(report.gpus); ++index) {
    const Gpu& gpu = report.gpus[index];
    for (const auto& [speed, value] : gpu.speeds) {
      if (speed == Speed::HostToDevice || speed == Speed::DeviceToHost) {
        const std::string group = gpu.model + (gpu.used_nearest_memory ? "\nnear" : "\nfar");
        samples.push_back({{index}, group, speed, value, k_least_share_over_pcie});
      } else {
        samples.push_back({{index}, gpu.model, speed, value, k_least_share});
      }
    }
  }
  for (const Pair& pair : report.pairs) {
    const Path path = path_of(report, pair);
    // Such a copy uses only the two host links, which are compared above. Its speed also depends on the
    // socket on which the driver put its staging buffer.
    if (path.kind == Path::Kind::Host) {
      continue;
    }
    const std::string group =
        report.gpus[pair.from].model + "\n" + report.gpus[pair.to].model + "\n" + path.name;
    const double least_share = path.kind == Path::Kind::Nvlink ? k_least_share : k_least_share_over_pcie;
    for (const auto& [speed, value] : pair.speeds) {
      samples.push_back({{pair.from, pair.to}, group, speed, value, least_share});
    }
  }
  return samples;
}

const Sample* fastest_neighbour(const Sample& sample, const std::vector<Sample>& samples) {
  const Sample* fastest = nullptr;
  for (const Sample& other : samples) {
    if (&other != &sample && other.speed == sample.speed && other.group == sample.group && other.is_valid() &&
        (fastest == nullptr || other.value > fastest->value)) {
      fastest = &other;
    }
  }
  return fastest;
}

std::string describe_lag(const Sample& slow, const Sample& fastest) {
  const SpeedNames names = names_of(slow.speed);
  return std::string(names.description) + " is slow: " + fixed(slow.value, 1) + " " + names.unit + " is " +
         fixed(std::floor(100 * slow.value / fastest.value + 1e-3), 0) + "% of the " +
         fixed(fastest.value, 1) + " of " + subject_name(fastest.gpus) + " (at least " +
         fixed(100 * slow.least_share, 0) + "% is required)";
}

}  // namespace

Findings judge_speeds(const Report& report) {
  const std::vector<Sample> samples = samples_of(report);
  Findings findings;
  std::map<std::vector<int>, std::string> uncompared;
  for (const Sample& sample : samples) {
    const std::string description = names_of(sample.speed).description;
    const Sample* fastest = fastest_neighbour(sample, samples);
    if (!sample.is_valid()) {
      findings.push_back({Severity::Untested, sample.gpus, description + " could not be timed"});
    } else if (fastest == nullptr) {
      std::string& list = uncompared[sample.gpus];
      list += (list.empty() ? "" : ", ") + description;
    } else if (sample.value < sample.least_share * fastest->value) {
      findings.push_back({Severity::Fault, sample.gpus, describe_lag(sample, *fastest)});
    }
  }
  for (const auto& [gpus, list] : uncompared) {
    findings.push_back({Severity::Note, gpus, "it has no neighbour to compare these speeds with: " + list});
  }
  if (report.pairs.size() == 2 && report.pairs.front().peer_access) {
    findings.push_back(
        {Severity::Note, {}, "the node has one pair, so a link that is slow both ways passes"});
  }
  return findings;
}

Findings find_common_gpu(const Findings& findings) {
  std::set<std::pair<int, int>> links;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Fault && finding.gpus.size() == 2) {
      links.insert(std::minmax(finding.gpus[0], finding.gpus[1]));
    }
  }
  if (links.size() < 2) {
    return {};
  }
  for (const int gpu : {links.begin()->first, links.begin()->second}) {
    if (std::all_of(links.begin(), links.end(),
                    [&](const auto& link) { return link.first == gpu || link.second == gpu; })) {
      return {{Severity::Fault, {gpu}, "it is at one end of every pair that failed"}};
    }
  }
  return {};
}

}  // namespace kernels::acceptance
