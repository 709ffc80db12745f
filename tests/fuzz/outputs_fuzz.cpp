// Fuzzes the readers of what programs write: nvidia-smi, Slurm, tests and their frameworks.
// An input that starts with `{` is read as lines of Proctor's own events and journals instead.
// Links: app

#include <algorithm>
#include <cmath>
#include <set>

#include "agent/attempt_log.hpp"
#include "agent/frameworks/catch2.hpp"
#include "agent/frameworks/gtest.hpp"
#include "agent/frameworks/test_binary.hpp"
#include "agent/output_lines.hpp"
#include "agent/protocol.hpp"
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
  const std::string number = id ? id->substr(0, id->find('@')) : "";
  PROPERTY(id ? std::to_string(parse_integer(number).value()) == number
              : printable_line(id.error().message) == id.error().message);

  for (const QueueRow& row : parse_queue(output, "run:")) {
    const JobStatus& job = row.status;
    PROPERTY(job.name.empty() || contains(output, "|run:" + job.name));
    PROPERTY(contains(output, job.id + "|" + job.state_text + "|" + job.nodes + "|" + row.partition + "|"));
  }
  if (const auto limit = parse_slurm_time(split(output, '\n').front())) {
    const StageDefinition stage;
    const auto arguments = allocation_arguments({}, {.stage = &stage, .limit = *limit});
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
      PROPERTY(std::ranges::count(gtest_selection({names.front()}, names), '-') <= 3);
    }
  }
}

AttemptLog log_of(std::string_view output, size_t piece, Catch2Output& catch2) {
  AttemptLog log(1024);
  log.observe_lines([&](std::string_view line) { catch2.read(line); });
  PROPERTY(log.open("/dev/null"));
  for (size_t at = 0; at < output.size(); at += piece) {
    log.write(output.substr(at, piece));
  }
  PROPERTY(log.close());
  return log;
}

void check_test_output(std::string_view output) {
  Catch2Output catch2;
  const AttemptLog log = log_of(output, output.size(), catch2);
  for (const Metric& metric : log.metrics()) {
    PROPERTY(!metric.name.empty() && std::isfinite(metric.value) && printable(metric.name) == metric.name);
  }
  const std::string tail = log.tail();
  PROPERTY(printable(tail) == tail && contains(tail, error_line(tail)));

  // A pipe delivers output in any pieces.
  Catch2Output catch2_in_pieces;
  const AttemptLog pieces = log_of(output, 1 + output.size() / 7, catch2_in_pieces);
  PROPERTY(pieces.tail() == tail && catch2_in_pieces.totals == catch2.totals);
  PROPERTY(pieces.skip_reason() == log.skip_reason());
  PROPERTY(std::ranges::equal(pieces.metrics(), log.metrics(), {}, &Metric::value, &Metric::value));

  // A test passes only if both its exit status and its framework say so.
  for (const ExitStatus status : {ExitStatus{}, ExitStatus{.code = 77}, ExitStatus{.signal = 11}}) {
    PROPERTY(judge_catch2(status, catch2, log.skip_reason()).outcome != Outcome::passed ||
             (status.is(0) && (contains(output, "All tests passed") || contains(output, "test cases: "))));
    const BinaryEnding ending{std::string(output), status};
    PROPERTY(read_gtest_report(ending).cases.empty() || contains(output, "<testcase"));
    PROPERTY(read_catch2_xml(ending).cases.empty() || contains(output, "<TestCase"));
  }
}

template <typename Message>
std::optional<Message> round_trip(std::string_view line, std::optional<Message> (*decode)(std::string_view)) {
  auto message = decode(line);
  if (message) {
    const std::string written = encode(*message);
    const auto again = decode(written);
    PROPERTY(!contains(written, "\n") && again && encode(*again) == written);
    PROPERTY(!decode(
        std::string_view(written).substr(0, written.size() - 1)));  // a line that was cut short is refused
  }
  return message;
}

// Without waivers, an entry is acceptable only if each of its cases is.
void check_report(const AttemptReport& report) {
  const Attempt attempt = judge_attempt(report, "entry", {});
  PROPERTY(!is_acceptable(attempt.outcome) || !report.ranks.empty() ||
           std::ranges::all_of(report.cases, is_acceptable, &CaseReport::outcome));
  PROPERTY(!is_acceptable(attempt.outcome) || std::ranges::all_of(report.ranks, &RankReport::finished));
}

void check_records(std::string_view text) {
  RunRecord record;
  for (const std::string_view line : lines(text)) {
    if (const auto event = round_trip(line, decode_event)) {
      record.apply(*event);
    }
    round_trip(line, decode_request);
    const auto reply = round_trip(line, decode_reply);
    if (const auto* done = reply ? std::get_if<TestDone>(&*reply) : nullptr) {
      check_report(done->report);
    }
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
