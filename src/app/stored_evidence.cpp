#include "app/stored_evidence.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <set>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "agent/frameworks/frameworks.hpp"
#include "executor/common/request_builder.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

// 128 bits.
constexpr size_t k_key_length = 32;

// Parts go in with their lengths, so that different lists of them never give the same text.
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
  text.add(test.id, test.timeout.count(), test.isolated, to_string(test.runner->kind), test.runner->dir);
  for (const std::string& word : test.runner->command) {
    text.add("word", word);
  }
  for (const Floor& floor : config.floors) {
    if (wildcard_match(floor.test, test.id)) {
      text.add("floor", floor.metric, floor.gpu, floor.least);
    }
  }
}

}  // namespace

StoredEvidence::StoredEvidence(const Plan& plan, const Inventory& inventory, std::string root,
                               const SourceState& sources, Store& store, const RunHeader& run)
    : m_plan(plan),
      m_inventory(inventory),
      m_root(std::move(root)),
      m_sources(sources.commit.empty() ? ""
                                       : fmt::format("{} {} {}", sources.commit, sources.tracked_changes,
                                                     sources.untracked_files)),
      m_store(store),
      m_run(run) {}

std::string StoredEvidence::file_digest(const std::string& path) {
  struct stat file {};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) {
    return "";
  }
  const auto [known, fresh] = m_digests.try_emplace(fmt::format(
      "{} {} {} {} {}", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec));
  if (fresh) {
    known->second = sha256_of_file(path).value_or(known->first);
  }
  return known->second;
}

// The runner's, and the entry's own.
std::vector<Command> StoredEvidence::programs_of(const PlannedStage& stage, const PlannedTest& test) const {
  std::vector<Command> programs(2, base_command(m_root, *stage.definition, *test.runner));
  programs.back().words = entry_words(test.runner->kind, test.id).value_or(std::vector<std::string>{});
  std::erase_if(programs, [](const Command& program) { return program.words.empty(); });
  return programs;
}

std::string StoredEvidence::key(TestRef ref) {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  // On a cluster, an any-GPU stage may get another model each time.
  if (m_sources.empty() || (!m_run.journals.empty() && stage.definition->gpu == k_any_gpu)) {
    return "";
  }
  Known& known = m_known[&test];
  if (known.digest.empty()) {
    // In a fresh checkout, the programs are built from the sources, and rarely to the same bytes.
    known = {fixed_digest(stage, test),
             m_plan.catalog->config.sandbox ? std::vector<Command>{} : programs_of(stage, test)};
  }
  KeyText text;
  text.add(known.digest);
  for (const Command& program : known.programs) {
    text.add(file_digest(find_program(program).value_or("")));
  }
  return text.digest();
}

std::string StoredEvidence::fixed_digest(const PlannedStage& stage, const PlannedTest& test) const {
  KeyText text;
  text.add(m_sources);
  if (!m_run.journals.empty()) {
    const JobOptions& job = stage.definition->slurm;
    text.add("slurm", join(job.wrapper, "\n"), join(job.srun_options, "\n"),
             stage.definition->gpu_type ? stage.definition->gpu_type->gres : "");
  }
  if (const auto& sandbox = m_plan.catalog->config.sandbox) {
    text.add("sandbox", sandbox->identity);
  }
  add_definitions(text, *stage.definition, test, m_plan.catalog->config);
  std::set<std::pair<std::string, std::optional<int>>> devices;
  for (const Gpu& gpu : m_inventory.gpus) {
    if (suits(gpu, *stage.definition)) {
      devices.emplace(gpu.name, gpu.sm());
    }
  }
  if (devices.empty()) {
    devices.emplace();
  }
  for (const auto& [name, sm] : devices) {
    text.add("gpu", name, sm.value_or(0), !name.empty() && m_inventory.declared,
             marker_of(test.waiver_on(sm)));
    if (test.runner->kind == RunnerKind::pytest) {
      const auto target = waiver_target(*stage.definition, stage.name, sm);
      for (const auto& [inner, waiver] : inner_waivers(m_plan.catalog->waivers, test.id, target)) {
        text.add("waiver", inner, marker_of(waiver));
      }
    }
  }
  return text.digest();
}

// A store that cannot answer proves nothing, and the test simply runs.
std::optional<RunId> StoredEvidence::proof(TestRef test) {
  const std::string wanted = m_run.reuse ? key(test) : "";
  return wanted.empty() ? std::nullopt
                        : m_store.proof(wanted, m_run.reuse_from, m_run.stamps).value_or(std::nullopt);
}

}  // namespace proctor
