#include "acceptance/report/text.hpp"

#include <algorithm>
#include <cmath>

#include "acceptance/report/paths.hpp"

namespace kernels::acceptance {
namespace {

using Row = std::vector<std::string>;

constexpr const char* k_absent = "-";

// The first `text_columns` columns are aligned to the left, and the others to the right.
std::string lay_out(const std::vector<Row>& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - row[column].size(), ' ');
      line += (column < text_columns ? row[column] + padding : padding + row[column]) + "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string speed_cell(const Speeds& speeds, Speed speed) {
  return speeds.contains(speed) ? fixed(speeds.at(speed), 1) : k_absent;
}

// A row without a fault is "ok" only if every check has run.
std::string result_cell(const Report& report, const std::vector<int>& gpus) {
  std::string result = "ok";
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Fault && finding.gpus == gpus) {
      return "FAILED";
    }
    if (finding.severity == Severity::Untested && (finding.gpus.empty() || finding.gpus == gpus)) {
      result = "untested";
    }
  }
  return result;
}

std::string gpu_table(const Report& report) {
  std::vector<Row> rows{{"GPU", "Model", "Arch", "PCI address", "NVLinks", "Memory", "e2m1"},
                        {"", "", "", "", "up", "tested", ""}};
  for (const Speed speed : k_gpu_speeds) {
    rows[0].emplace_back(names_of(speed).heading);
    rows[1].emplace_back(names_of(speed).unit);
  }
  rows[0].emplace_back("Result");
  for (int index = 0; index < std::ssize(report.gpus); ++index) {
    const Gpu& gpu = report.gpus[index];
    Row row{std::to_string(index),
            gpu.model,
            "sm_" + std::to_string(gpu.architecture),
            gpu.bus_id,
            gpu.nvlinks ? std::to_string(gpu.nvlinks->up) : k_absent,
            gpu.memory_share ? fixed(100 * *gpu.memory_share, 0) + "%" : k_absent,
            gpu.converts_e2m1 ? (*gpu.converts_e2m1 ? "ok" : "wrong") : k_absent};
    for (const Speed speed : k_gpu_speeds) {
      row.push_back(speed_cell(gpu.speeds, speed));
    }
    row.push_back(result_cell(report, {index}));
    rows.push_back(row);
  }
  return lay_out(rows, 4);
}

double microseconds(Seconds time) {
  return time.count() * 1e6;
}

std::string all_reduce_table(const Report& report) {
  std::vector<Row> rows{{"all_reduce", "FP32 time", "algbw", "busbw", "BF16 time", "algbw", "busbw"},
                        {"", "us", "GB/s", "GB/s", "us", "GB/s", "GB/s"}};
  for (const auto& [bytes, fp32, bf16] : report.all_reduce) {
    Row row{size_text(bytes)};
    for (const Seconds time : {fp32, bf16}) {
      row.insert(row.end(), {fixed(microseconds(time), 1), fixed(algorithm_bandwidth(bytes, time), 2),
                             fixed(bus_bandwidth(bytes, time, report.gpus.size()), 2)});
    }
    rows.push_back(row);
  }
  return lay_out(rows, 0);
}

std::string lines_of(const Report& report, Severity severity, const char* label) {
  std::string text;
  for (const auto& [its_severity, gpus, description] : report.findings) {
    if (its_severity != severity) {
      continue;
    }
    text += label;
    if (gpus.size() == 1) {
      text += gpu_name(gpus[0]) + " (" + report.gpus[gpus[0]].bus_id + "): ";
    } else if (gpus.size() == 2) {
      text += subject_name(gpus) + ": ";
    }
    text += description + "\n";
  }
  return text;
}

std::string verdict(const Report& report) {
  if (!lines_of(report, Severity::Fault, "").empty()) {
    return "The node FAILED.";
  }
  return objections(report).empty() ? "The node passed."
                                    : "The node is NOT ACCEPTED: some checks could not run.";
}

}  // namespace

std::string pair_table(const Report& report) {
  std::vector<Row> rows{{"From", "To", "Path"}, {"", "", ""}};
  for (const Speed speed : k_pair_speeds) {
    rows[0].emplace_back(names_of(speed).heading);
    rows[1].emplace_back(names_of(speed).unit);
  }
  rows[0].emplace_back("Result");
  for (const Pair& pair : report.pairs) {
    Row row{std::to_string(pair.from), std::to_string(pair.to), path_of(report, pair).name};
    for (const Speed speed : k_pair_speeds) {
      row.push_back(speed_cell(pair.speeds, speed));
    }
    row.push_back(result_cell(report, {pair.from, pair.to}));
    rows.push_back(row);
  }
  return lay_out(rows, 3);
}

std::string objections(const Report& report) {
  return lines_of(report, Severity::Fault, "FAULT: ") + lines_of(report, Severity::Untested, "UNTESTED: ");
}

std::string report_text(const Report& report) {
  const Versions& versions = report.versions;
  std::string text = "Node acceptance of " + report.host + "\n";
  text += "Driver " + versions.driver + ", CUDA " + versions.cuda + ", NCCL " + versions.nccl +
          ", cuBLASLt " + versions.cublaslt + "\n";
  if (report.emulated) {
    text += "This node is emulated. Its speeds come from a modelled clock, and say nothing about any GPU.\n";
  }
  text += "\n" + gpu_table(report);
  if (!report.pairs.empty()) {
    text += "\n" + pair_table(report);
  }
  if (!report.all_reduce.empty()) {
    text += "\n" + all_reduce_table(report);
  }
  return text + "\n" + lines_of(report, Severity::Note, "Note: ") + objections(report) + verdict(report) +
         "\n";
}

std::vector<Metric> metrics_of(const Report& report) {
  std::vector<Metric> metrics;
  for (const auto& [speed, value] : lowest_speeds(report)) {
    metrics.push_back({std::string("node.") + names_of(speed).metric, value, names_of(speed).unit});
  }
  if (!report.all_reduce.empty()) {
    const AllReduceTimes& largest = report.all_reduce.back();
    const std::size_t ranks = report.gpus.size();
    metrics.insert(
        metrics.end(),
        {{"node.all_reduce.latency", microseconds(report.all_reduce.front().fp32), "us"},
         {"node.all_reduce.bus_bandwidth", bus_bandwidth(largest.bytes, largest.fp32, ranks), "GB/s"},
         {"node.all_reduce_bf16.bus_bandwidth", bus_bandwidth(largest.bytes, largest.bf16, ranks), "GB/s"}});
  }
  std::erase_if(metrics, [](const Metric& metric) { return !std::isfinite(metric.value); });
  return metrics;
}

}  // namespace kernels::acceptance
