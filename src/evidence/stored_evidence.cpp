#include "evidence/stored_evidence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/digest.hpp"
#include "base/wildcard.hpp"
#include "evidence/reuse_rule.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

// In hexadecimal digits, which makes 128 bits.
constexpr size_t k_key_length = 32;

// The text that a key is the digest of. Each part is written with its length, so that two different lists of
// parts never give the same text.
class KeyText {
 public:
  template <typename... Parts>
  void add(const Parts&... parts) {
    (add_one(fmt::format("{}", parts)), ...);
  }
  std::string digest() const { return sha256(m_text).substr(0, k_key_length); }

 private:
  void add_one(const std::string& part) {
    m_text.append(std::to_string(part.size())).append(":").append(part);
  }

  std::string m_text;
};

std::string_view marker_of(const std::optional<AppliedWaiver>& waiver) {
  return waiver ? to_string(waiver->marker) : "";
}

void add_definitions(KeyText& text, const StageDefinition& stage, const PlannedTest& test,
                     const Config& config) {
  text.add(stage.name, stage.gpu, stage.gpus, stage.nodes, stage.task_count(), stage.parallel,
           stage.silence.value_or(Seconds(0)).count());
  for (const auto& [name, value] : stage.env) {
    text.add("env", name, value);
  }
  text.add(test.id, test.timeout.count(), test.isolated, test.runner->kind.name, test.runner->dir);
  if (test.split != Split::none) {
    text.add(test.split == Split::by_file ? "by file" : "by case", test.shard.index, test.shard.count);
  }
  if (test.runner->isolate == Isolate::entry) {
    text.add("isolate");
  }
  if (stage.tasks == Tasks::leader) {
    text.add("leader");
  }
  // A list's TIMEOUT overrides a test's own marker, which the stage's limit of the same length does not.
  if (test.has_listed_timeout) {
    text.add("listed timeout");
  }
  for (const auto& [name, value] : test.runner->env) {
    text.add("runner env", name, value);
  }
  for (const std::string& word : test.runner->command) {
    text.add("word", word);
  }
  for (const Floor& floor : config.project.floors) {
    if (wildcard_match(floor.test, test.id)) {
      text.add("floor", floor.metric, floor.gpu, floor.least);
    }
  }
}

}  // namespace

std::string StoredEvidence::key(TestRef ref) {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  const auto [fixed, is_new] = m_fixed_digests.try_emplace(&test);
  if (is_new) {
    fixed->second = fixed_digest(stage, test);
  }
  if (fixed->second.empty()) {
    return "";
  }
  KeyText text;
  text.add(fixed->second);
  // The programs of a sandboxed run are left out. It builds them from the sources in a fresh checkout, and
  // two builds rarely give the same bytes.
  if (!m_plan.catalog->config.operator_settings.sandbox) {
    for (const std::string& digest : m_inputs.programs(stage, test)) {
      text.add(digest);
    }
  }
  return text.digest();
}

std::string StoredEvidence::fixed_digest(const PlannedStage& stage, const PlannedTest& test) const {
  const auto terms = m_inputs.executor_terms(*stage.definition);
  if (m_inputs.sources.empty() || !terms) {
    return "";
  }
  KeyText text;
  text.add(m_inputs.sources);
  for (const std::string& term : *terms) {
    text.add(term);
  }
  if (const auto& sandbox = m_plan.catalog->config.operator_settings.sandbox) {
    text.add("sandbox", sandbox->identity);
  }
  add_definitions(text, *stage.definition, test, m_plan.catalog->config);
  if (test.runner->kind.has_node_ids) {
    std::ranges::for_each(m_plan.pytest_arguments,
                          [&](const std::string& word) { text.add("argument", word); });
  }
  if (stage.definition->takes_all_gpus()) {
    text.add("gpus", m_inputs.inventory.gpus.size());
  }
  std::map<std::pair<std::string, std::optional<int>>, Gpu> devices;
  for (const Gpu& gpu : m_inputs.inventory.gpus) {
    if (suits(gpu, *stage.definition)) {
      devices[{gpu.name, gpu.sm()}] = gpu;
    }
  }
  if (devices.empty()) {
    devices.emplace();
  }
  for (const auto& [kind, gpu] : devices) {
    text.add("gpu", gpu.name, gpu.sm().value_or(0), !gpu.name.empty() && m_inputs.inventory.declared,
             marker_of(test.waiver_on(gpu)));
    if (test.runner->kind.has_cases) {
      const auto target =
          waiver_target(*stage.definition, stage.name, gpu, m_plan.catalog->config.project.gpu_types);
      for (const auto& [inner, waiver] :
           case_waivers(m_plan.catalog->waivers, test.id, test.runner->kind, target)) {
        text.add("waiver", inner, marker_of(waiver));
      }
    }
  }
  return text.digest();
}

// If the history cannot be read, nothing is reused and the test runs.
std::optional<RunId> StoredEvidence::reusable_pass(TestRef test) {
  const std::string wanted =
      m_run.reuse && !m_plan.stages[test.stage].tests[test.test].must_run ? key(test) : "";
  if (wanted.empty()) {
    return std::nullopt;
  }
  const auto results = m_history.results_with_key(wanted);
  return results ? choose_reusable_pass(*results, m_run.reuse_from, m_run.stamps) : std::nullopt;
}

}  // namespace proctor
