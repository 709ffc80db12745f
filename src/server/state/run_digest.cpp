#include "server/state/run_digest.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_digested_failures = 3;
constexpr size_t k_most_digested_running = 256;
constexpr size_t k_most_digested_bytes = 300;

std::string digested_error(const TestRecord& test) {
  const Attempt* attempt = test.representative_attempt();
  return abridged(attempt != nullptr && !attempt->error.empty() ? attempt->error : test.result.reason,
                  k_most_digested_bytes);
}

// The verdict of two shards together.
Verdict joint_verdict(Verdict a, Verdict b) {
  for (const Verdict decisive : {Verdict::failed, Verdict::running}) {
    if (a == decisive || b == decisive) {
      return decisive;
    }
  }
  return a == b ? a : Verdict::incomplete;
}

void add_shard(StageDigest& digest, const RunRecord& record, size_t index) {
  const StageRecord& shard = record.stages[index];
  digest.tests += shard.tests.size();
  for (size_t t = 0; t < shard.tests.size(); ++t) {
    const TestRecord& test = shard.tests[t];
    digest.finished += test.finished ? 1 : 0;
    digest.running += test.running.empty() ? 0 : 1;
    digest.flaky += test.result.outcome == Outcome::flaky ? 1 : 0;
    if (is_failure(test.result.outcome) && ++digest.failed <= k_most_digested_failures) {
      digest.failures.push_back({{index, t}, test.id, shard.header.name, digested_error(test)});
    }
  }
}

std::vector<StageDigest> digest_stages(const RunRecord& record) {
  std::vector<StageDigest> stages;
  std::map<std::string, size_t> positions;
  for (size_t index = 0; index < record.stages.size(); ++index) {
    const StageRecord& shard = record.stages[index];
    const StageHeader& header = shard.header;
    const Verdict verdict = shard.finished ? shard.verdict : Verdict::running;
    const auto [position, is_new] =
        positions.try_emplace(header.group.empty() ? header.name : header.group, stages.size());
    StageDigest& stage = is_new
                             ? stages.emplace_back(StageDigest{
                                   position->first, header.gpus > 0 ? header.gpu : "", header.gates, verdict})
                             : stages[position->second];
    add_shard(stage, record, index);
    stage.verdict = stage.failed > 0 ? Verdict::failed : joint_verdict(stage.verdict, verdict);
  }
  return stages;
}

RunningTest running_test(const RunRecord& record, const AttemptStarted& attempt) {
  const RunHeader& header = record.header;
  RunningTest running{abridged(record.test(attempt.test).id, k_most_digested_bytes),
                      record.stages[attempt.test.stage].header.name,
                      attempt.place,
                      {},
                      attempt.gpu_count,
                      header.started + std::chrono::duration_cast<WallTime::duration>(attempt.started)};
  for (const int position : attempt.gpus) {
    running.gpus.push_back(std::cmp_less(position, header.gpu_indices.size())
                               ? header.gpu_indices[static_cast<size_t>(position)]
                               : position);
  }
  return running;
}

}  // namespace

bool RunDigest::has_failure() const {
  return std::ranges::any_of(stages,
                             [](const StageDigest& stage) { return stage.gates && stage.failed > 0; });
}

RunDigest digest_run(const RunRecord& record) {
  RunDigest digest{.stages = digest_stages(record), .probe_error = record.header.probe_error};
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      for (size_t i = 0; i < test.running.size() && digest.running.size() < k_most_digested_running; ++i) {
        digest.running.push_back(running_test(record, test.running[i]));
      }
    }
  }
  for (const RetiredGpu& gpu : record.retired_gpus) {
    digest.retired_gpus.push_back({gpu.index, gpu.name, gpu.uuid, gpu.place, gpu.reason});
  }
  return digest;
}

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, DigestedFailure& failure) {
  visit("stage_index", failure.ref.stage);
  visit("test_index", failure.ref.test);
  visit("test", failure.test);
  visit("stage", failure.stage);
  visit("error", failure.error);
}

void fields(const auto& visit, StageDigest& stage) {
  visit("name", stage.name);
  visit("gpu", stage.gpu);
  visit("gates", stage.gates);
  visit("verdict", stage.verdict);
  visit("tests", stage.tests);
  visit("finished", stage.finished);
  visit("running", stage.running);
  visit("flaky", stage.flaky);
  visit("failed", stage.failed);
  visit("failures", stage.failures);
}

void fields(const auto& visit, RunningTest& running) {
  visit("test", running.test);
  visit("stage", running.stage);
  visit("place", running.place);
  visit("gpus", running.gpus);
  visit("gpu_count", running.gpu_count);
  visit("started_ms", running.started);
}

void fields(const auto& visit, DigestedGpu& gpu) {
  visit("index", gpu.index);
  visit("name", gpu.name);
  visit("uuid", gpu.uuid);
  visit("place", gpu.place);
  visit("reason", gpu.reason);
}

void fields(const auto& visit, RunDigest& digest) {
  visit("stages", digest.stages);
  visit("running", digest.running);
  visit("retired_gpus", digest.retired_gpus);
  visit("probe_error", digest.probe_error);
}

std::string encode(const RunDigest& digest) {
  return dump(to_json_value(digest));
}

std::optional<RunDigest> decode_run_digest(std::string_view text) {
  return parse_fields<RunDigest>(text);
}

}  // namespace proctor
