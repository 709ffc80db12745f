// What programs write: nvidia-smi, Slurm, tests and their frameworks, and Proctor's own events and journals.
// An input that starts with `{` is lines of the latter.
// Links: app

#include <algorithm>
#include <cmath>
#include <set>

#include "agent/frameworks/frameworks.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "executor/slurm/commands.hpp"
#include "fuzz/harness.hpp"
#include "gpu/nvidia_smi.hpp"
#include "record/record.hpp"

namespace proctor::fuzz {
namespace {

// Two tests must never be handed one GPU under two names.
void check_distinct(const std::vector<Gpu>& gpus) {
  PROPERTY(gpus.size() <= k_max_gpus);
  std::set<int> indices;
  std::set<std::string> tokens;
  for (const Gpu& gpu : gpus) {
    PROPERTY(gpu.index >= 0 && indices.insert(gpu.index).second);
    PROPERTY(!gpu.token.empty() && tokens.insert(gpu.token).second);
  }
}

void check_nvidia_smi(std::string_view output) {
  const std::vector<Gpu> gpus = parse_gpu_rows(output);
  check_distinct(gpus);
  Diagnostics diagnostics;
  check_distinct(visible_gpus(gpus, split(output, '\n').back(), diagnostics));
  for (const Gpu& gpu : gpus) {
    PROPERTY(contains(output, std::to_string(gpu.index)) && gpu.memory_mib.value_or(0) >= 0);
    PROPERTY(visible_gpus(gpus, std::to_string(gpu.index), diagnostics).at(0).uuid == gpu.uuid);
  }
  for (const GpuUser& user : parse_user_rows(output)) {
    PROPERTY(user.pid >= 0 && contains(output, std::to_string(user.pid)));
  }
}

void check_slurm(std::string_view output) {
  // The id is looked for in squeue's output, and given to scancel.
  const auto id = parse_submission({ExitStatus{}, std::string(output)});
  PROPERTY(id ? std::to_string(parse_integer(*id).value()) == *id
              : printable_line(id.error().message) == id.error().message);

  for (const auto& [job, partition] : parse_queue(output, "run:")) {
    PROPERTY(job.name.empty() || contains(output, "|run:" + job.name));
    PROPERTY(contains(
        output, job.id + "|" + job.state_text + "|" + job.nodes + "|" + (partition ? *partition + "|" : "")));
  }
  if (const auto limit = parse_slurm_time(split(output, '\n').front())) {
    const StageDefinition stage;
    const auto arguments = allocation_arguments({.stage = &stage, .limit = *limit}, {});
    const auto asked = parse_slurm_time(split(arguments.back(), '=').back());
    PROPERTY(asked && *asked >= *limit && *asked < *limit + Seconds(60));
  }
}

void check_listings(std::string_view output) {
  for (const auto& names : {parse_catch2_listing(output), parse_gtest_listing(output)}) {
    // An entry without a name stands for the whole binary.
    for (const std::string& name : names) {
      PROPERTY(!name.empty() && parse_binary_entry("dir/tests::" + name).name == name);
    }
    if (!names.empty()) {
      const auto words = catch2_selection(names.front(), names);
      PROPERTY(!words.front().starts_with('-') && std::ranges::count(words, "~" + words.front()) == 0);
      PROPERTY(std::ranges::count(gtest_selection(names.front(), names), '-') <= 3);
    }
  }
}

AttemptLog log_of(std::string_view output, size_t piece) {
  AttemptLog log(1024);
  PROPERTY(log.open("/dev/null"));
  for (size_t at = 0; at < output.size(); at += piece) {
    log.write(output.substr(at, piece));
  }
  PROPERTY(log.close());
  return log;
}

void check_test_output(std::string_view output) {
  const AttemptLog log = log_of(output, output.size());
  for (const Metric& metric : log.metrics()) {
    PROPERTY(!metric.name.empty() && std::isfinite(metric.value) && printable(metric.name) == metric.name);
  }
  const std::string tail = log.tail();
  PROPERTY(printable(tail) == tail && contains(tail, error_line(tail)));

  // A pipe delivers output in any pieces.
  const AttemptLog pieces = log_of(output, 1 + output.size() / 7);
  PROPERTY(pieces.tail() == tail && pieces.catch2_totals() == log.catch2_totals());
  PROPERTY(pieces.skip_reason() == log.skip_reason());
  PROPERTY(std::ranges::equal(pieces.metrics(), log.metrics(), {}, &Metric::value, &Metric::value));

  // No false green: a pass takes both the exit status and the framework's word.
  for (const ExitStatus status : {ExitStatus{}, ExitStatus{.code = 77}, ExitStatus{.signal = 11}}) {
    PROPERTY(judge_catch2(status, log).outcome != Outcome::passed ||
             (status.is(0) && (contains(output, "All tests passed") || contains(output, "test cases: "))));
    PROPERTY(judge_gtest(status, log, std::string(output)).outcome != Outcome::passed ||
             (status.is(0) && contains(output, "<testcase")));
  }
}

template <typename Message>
std::optional<Message> round_trip(std::string_view line, std::optional<Message> (*decode)(std::string_view)) {
  auto message = decode(line);
  if (message) {
    const std::string written = encode(*message);
    const auto again = decode(written);
    PROPERTY(!contains(written, "\n") && again && encode(*again) == written);
    PROPERTY(!decode(std::string_view(written).substr(0, written.size() - 1)));  // a torn line
  }
  return message;
}

void check_records(std::string_view text) {
  RunRecord record;
  for (const std::string_view line : lines(text)) {
    if (const auto event = round_trip(line, decode_event)) {
      record.apply(*event);
    }
    round_trip(line, decode_request);
    round_trip(line, decode_reply);
  }
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      PROPERTY(std::isfinite(test.duration().count()));
      std::set<std::string> ids;
      for (const CaseResult& result : test.cases(false)) {
        PROPERTY(ids.insert(result.id).second);
      }
    }
  }
}

void check_outputs(std::string_view bytes) {
  if (bytes.starts_with('{')) {
    check_records(bytes);
    return;
  }
  check_nvidia_smi(bytes);
  check_slurm(bytes);
  check_listings(bytes);
  check_test_output(bytes);
}

const Target k_outputs("outputs", check_outputs);

}  // namespace
}  // namespace proctor::fuzz
