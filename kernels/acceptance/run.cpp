#include "acceptance/run.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>
#include <utility>

#include "acceptance/cuda/matmul.hpp"
#include "acceptance/measure/all_reduce.hpp"
#include "acceptance/measure/compute.hpp"
#include "acceptance/measure/memory.hpp"
#include "acceptance/measure/survey.hpp"
#include "acceptance/report/neighbours.hpp"
#include "acceptance/report/text.hpp"
#include "acceptance/settings.hpp"
#include "acceptance/unavailable.hpp"
#include "comm/watchdog.hpp"
#include "tests/support/harness.hpp"

namespace kernels::acceptance {
namespace {

using testing::print_line;
using testing::test_size;

// Every check takes seconds, apart from the time that the GEMM is asked to run.
constexpr Seconds k_hung_after{600};

enum class Gpus { InTurn, AtOnce };

// Runs checks, and turns what they return or throw into findings. A CUDA error can leave the whole process
// unable to use any GPU, so nothing more is started after one.
class Checks {
 public:
  Checks(Report& report, Seconds limit) : m_report(report), m_limit(limit) {}

  bool have_stopped() const { return m_stopped; }

  // Each GPU gets a thread of its own, with that GPU current.
  void on_gpus(const std::string& name, Gpus order, const std::function<Faults(Gpu&)>& check) {
    if (!announce(name)) {
      return;
    }
    std::vector<Outcome> outcomes(m_report.gpus.size());
    std::vector<std::jthread> threads;
    for (int gpu = 0; gpu < std::ssize(outcomes); ++gpu) {
      threads.emplace_back([&, gpu] {
        outcomes[gpu] = attempt(name, {gpu}, [&] {
          select_device(gpu);
          return check(m_report.gpus[gpu]);
        });
      });
      if (order == Gpus::InTurn) {
        threads.clear();
        if (outcomes[gpu].threw) {
          break;
        }
      }
    }
    threads.clear();
    for (const Outcome& outcome : outcomes) {
      record(name, outcome);
    }
  }

  void on_pairs(const std::string& name, const std::function<Faults(Pair&)>& check) {
    if (m_report.pairs.empty() || !announce(name)) {
      return;
    }
    for (Pair& pair : m_report.pairs) {
      if (!m_stopped) {
        record(name, attempt(name, {pair.from, pair.to}, [&] { return check(pair); }));
      }
    }
  }

  void on_node(const std::string& name, const std::function<void(Report&)>& check) {
    if (announce(name)) {
      record(name, attempt(name, {}, [&] {
               check(m_report);
               return Faults{};
             }));
    }
  }

 private:
  struct Outcome {
    Findings findings;
    bool threw = false;
  };

  bool announce(const std::string& name) const {
    if (!m_stopped) {
      print_line("checking " + name);
    }
    return !m_stopped;
  }

  Outcome attempt(const std::string& name, const std::vector<int>& gpus,
                  const std::function<Faults()>& check) const {
    const Watchdog watchdog("the check of " + name, m_limit, Seconds(0),
                            [&] { return subject_name(gpus) + " hangs"; });
    Outcome outcome;
    const auto untested = [&](const std::exception& reason) {
      outcome.findings.push_back(
          {Severity::Untested, gpus, name + " could not be checked: " + reason.what()});
    };
    try {
      for (const std::string& fault : check()) {
        outcome.findings.push_back({Severity::Fault, gpus, fault});
      }
    } catch (const Unavailable& reason) {
      untested(reason);
    } catch (const BuildMismatch& reason) {
      untested(reason);
    } catch (const OutOfMemory& reason) {
      untested(reason);
    } catch (const std::exception& error) {
      outcome = {{{Severity::Fault, gpus, "the check of " + name + " ended with an error: " + error.what()}},
                 true};
    }
    return outcome;
  }

  void record(const std::string& name, const Outcome& outcome) {
    m_report.add(outcome.findings);
    // A later check may hang, and then the process ends without a report.
    for (const Finding& finding : outcome.findings) {
      print_line("  " + subject_name(finding.gpus) + ": " + finding.text);
    }
    if (outcome.threw && !std::exchange(m_stopped, true)) {
      m_report.add({{Severity::Untested, {}, "no check was started after the error in " + name}});
    }
  }

  Report& m_report;
  Seconds m_limit;
  bool m_stopped = false;
};

// All GPUs multiply at once, so that the node's power supply and cooling carry their full load.
void check_gemm(Checks& checks, const Report& report, GemmFormat format, Seconds time) {
  const auto is_able = [&](const Gpu& gpu) { return has_tensor_cores_for(format, gpu.architecture); };
  if (checks.have_stopped() || std::none_of(report.gpus.begin(), report.gpus.end(), is_able)) {
    return;
  }
  // The emulation would need days for the GPU's shape. Its own has several tiles of scales, and a padded one.
  const GemmShape shape =
      is_emulated() ? GemmShape{256, 16, 128, 61, 7} : GemmShape{8192, 8192, 8192, 251, 241};
  const GemmProblem problem = make_gemm_problem(format, shape);
  checks.on_gpus(names_of(speed_of(format)).description, Gpus::AtOnce,
                 [&](Gpu& gpu) { return is_able(gpu) ? sustain_gemm(gpu, problem, time) : Faults{}; });
}

void measure(Report& report, Seconds gemm_time) {
  Checks checks(report, k_hung_after + 2 * gemm_time);
  checks.on_gpus("the memory", Gpus::AtOnce, check_memory_patterns);
  checks.on_gpus("the copies on the device", Gpus::InTurn, measure_device_copy);
  // GPUs that share a PCIe switch would slow each other.
  checks.on_gpus("the copies from and to the host", Gpus::InTurn, measure_host_copies);
  for (const GemmFormat format : {GemmFormat::Bf16, GemmFormat::Fp8, GemmFormat::Nvfp4}) {
    // On the emulation's clock, this is the time of a few products.
    check_gemm(checks, report, format, is_emulated() ? Seconds(15e-9) : gemm_time);
  }
  const auto has_e2m1 = [](const Gpu& gpu) { return !why_unsupported(Feature::Nvfp4, gpu.architecture); };
  if (std::any_of(report.gpus.begin(), report.gpus.end(), has_e2m1)) {
    checks.on_gpus("the e2m1 conversion", Gpus::InTurn,
                   [&](Gpu& gpu) { return has_e2m1(gpu) ? check_e2m1(gpu) : Faults{}; });
  }
  checks.on_pairs("the paths between GPUs",
                  [](Pair& pair) { return measure_pair(pair, test_size(1 << 25, 256)); });
  // NCCL does not support MIG instances.
  if (report.gpus.size() > 1 && std::none_of(report.gpus.begin(), report.gpus.end(), is_mig_instance)) {
    checks.on_node("all_reduce", measure_all_reduce);
  }
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void publish(const Report& report) {
  for (const auto& [name, value, unit] : metrics_of(report)) {
    testing::report_speed(name, value, unit);
  }
  const std::string text = report_text(report);
  print_line("\n" + text);
  if (const char* folder = std::getenv("PROCTOR_OUTPUT"); folder != nullptr && *folder != '\0') {
    const std::string path = std::string(folder) + "/node_acceptance.txt";
    if (!(std::ofstream(path) << text << std::flush)) {
      throw std::runtime_error("cannot write " + path);
    }
  }
}

}  // namespace

Report accept_node() {
  const ExpectNvlink expect_nvlink = expected_nvlink();
  const Seconds time = gemm_time();
  const int devices = testing::require_all_gpus(1);

  Report report = survey_node(devices);
  report.host = host_name();
  const CudaVersions cuda = cuda_versions();
  report.versions.driver += " (for CUDA " + cuda_version_text(cuda.driver) + ")";
  report.versions.cuda = cuda_version_text(cuda.toolkit);
  report.versions.nccl = loaded_nccl_version();
  report.versions.cublaslt = cublaslt_version();

  measure(report, time);

  survey_links(report);
  report.add(find_missing_gpus(devices));
  report.add(find_mig_instances(report));
  report.add(judge_link_counts(report, expect_nvlink));
  report.add(judge_paths(report, expect_nvlink));
  report.add(judge_speeds(report));
  report.add(find_common_gpu(report.findings));
  publish(report);
  return report;
}

}  // namespace kernels::acceptance
