#include "acceptance/report/paths.hpp"

#include <algorithm>
#include <initializer_list>

namespace kernels::acceptance {
namespace {

int switch_links(const Gpu& gpu) {
  return gpu.nvlinks ? gpu.nvlinks->to_switches : 0;
}

int links_between(const Report& report, const Pair& pair) {
  return pair.direct_nvlinks +
         std::min(switch_links(report.gpus[pair.from]), switch_links(report.gpus[pair.to]));
}

// Returns an empty string if nothing says that the pair should use NVLink. Links that are down prove nothing,
// because a PCIe card without a bridge reports all its links as down.
std::string why_nvlink_is_expected(const Report& report, const Pair& pair, ExpectNvlink expect) {
  if (expect == ExpectNvlink::All) {
    return "PROCTOR_EXPECT_NVLINK is 'all'";
  }
  const Gpu& from = report.gpus[pair.from];
  const Gpu& to = report.gpus[pair.to];
  if (expect == ExpectNvlink::None || is_mig_instance(from) || is_mig_instance(to)) {
    return "";
  }
  if (links_between(report, pair) > 0 || pair.uses_nvlink.value_or(false)) {
    return "the driver reports NVLink between them";
  }
  if (from.model != to.model) {
    return "";
  }
  if (switch_links(from) > 0 || switch_links(to) > 0) {
    return gpu_name(switch_links(from) > 0 ? pair.from : pair.to) + " is joined to an NVSwitch";
  }
  return always_has_nvlink(from.model) ? "every board of the " + from.model + " has it" : "";
}

}  // namespace

Path path_of(const Report& report, const Pair& pair) {
  const std::string route = pair.pcie_route.empty() ? "" : " (" + pair.pcie_route + ")";
  if (!pair.peer_access) {
    return {Path::Kind::Host, "through the host" + route};
  }
  if (!report.gpus[pair.from].nvlinks || !report.gpus[pair.to].nvlinks) {
    return {Path::Kind::Unknown, "direct, of unknown kind"};
  }
  const int links = links_between(report, pair);
  if (pair.uses_nvlink.value_or(links > 0)) {
    return {Path::Kind::Nvlink, links > 0 ? "NVLink x" + std::to_string(links) : "NVLink"};
  }
  return {Path::Kind::Pcie, "PCIe" + route};
}

bool always_has_nvlink(const std::string& model) {
  std::string words = " " + model + " ";
  std::replace(words.begin(), words.end(), '-', ' ');
  const auto has_any = [&](std::initializer_list<const char*> parts) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](const char* part) { return words.find(part) != std::string::npos; });
  };
  // The SXM H100 calls itself "H100 80GB HBM3", and later SXM models have no suffix at all.
  return !has_any({" NVL ", " PCIe ", " PCIE "}) &&
         has_any({" SXM", " HBM3", " H20 ", " H200 ", " B200 ", " B300 ", " GB200 ", " GB300 "});
}

Findings judge_paths(const Report& report, ExpectNvlink expect) {
  Findings findings;
  bool some_path_is_unknown = false;
  for (const Pair& pair : report.pairs) {
    const Path path = path_of(report, pair);
    const std::string reason = why_nvlink_is_expected(report, pair, expect);
    if (path.kind == Path::Kind::Unknown) {
      some_path_is_unknown = true;
    } else if (path.kind != Path::Kind::Nvlink && !reason.empty()) {
      findings.push_back({Severity::Fault,
                          {pair.from, pair.to},
                          "the path is " + path.name + ", but NVLink is expected: " + reason});
    }
  }
  if (some_path_is_unknown && expect != ExpectNvlink::None) {
    findings.push_back(
        {Severity::Untested,
         {},
         "NVLink was not checked, because NVML (libnvidia-ml.so.1) did not describe every GPU; "
         "if the node has no NVLink, set PROCTOR_EXPECT_NVLINK=none"});
  }
  return findings;
}

Findings judge_link_counts(const Report& report, ExpectNvlink expect) {
  Findings findings;
  const auto& gpus = report.gpus;
  for (int gpu = 0; gpu < std::ssize(gpus) && expect != ExpectNvlink::None; ++gpu) {
    if (!gpus[gpu].nvlinks) {
      continue;
    }
    int best = gpu;
    for (int other = 0; other < std::ssize(gpus); ++other) {
      if (gpus[other].model == gpus[gpu].model && gpus[other].nvlinks &&
          gpus[other].nvlinks->up > gpus[best].nvlinks->up) {
        best = other;
      }
    }
    if (best == gpu) {
      continue;
    }
    const std::string counts = "it has " + std::to_string(gpus[gpu].nvlinks->up) + " up, and " +
                               gpu_name(best) + " has " + std::to_string(gpus[best].nvlinks->up);
    // The driver cannot tell a card without a bridge from one whose bridge is dead.
    const bool may_have_no_bridge = expect != ExpectNvlink::All && gpus[gpu].nvlinks->up == 0 &&
                                    switch_links(gpus[best]) == 0 && !always_has_nvlink(gpus[gpu].model);
    if (!may_have_no_bridge) {
      findings.push_back({Severity::Fault, {gpu}, "NVLinks are down: " + counts});
    } else if (expect == ExpectNvlink::Auto) {
      findings.push_back({Severity::Untested,
                          {gpu},
                          "its NVLink bridge is missing or dead: " + counts +
                              "; if it should have no bridge, set PROCTOR_EXPECT_NVLINK=some"});
    }
  }
  return findings;
}

}  // namespace kernels::acceptance
