#include "exec/job_maker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace proctor {
namespace {

// For people who browse the folder; the numbers before it keep the name unique.
std::string readable(std::string_view name, size_t longest) {
  std::string text(name.substr(name.size() - std::min(name.size(), longest)));
  std::ranges::replace_if(
      text, [](char c) { return !is_alphanumeric(c) && c != '-'; }, '_');
  return text;
}

}  // namespace

Command base_command(const std::string& root, const StageDefinition& stage, const Runner& runner) {
  Command command{runner.command, root, stage.env};
  if (runner.dir != ".") {
    command.dir = (std::filesystem::path(root) / runner.dir).lexically_normal().string();
    command.dir.resize(std::max<size_t>(command.dir.find_last_not_of('/') + 1, 1));
  }
  command.env["PWD"] = command.dir;
  command.env["PROCTOR_STAGE"] = stage.name;
  return command;
}

const std::vector<std::string>& JobMaker::companions(const StageDefinition& stage, const Runner& runner) {
  const auto [found, fresh] = m_companions.try_emplace({&stage, &runner});
  for (size_t s = 0; fresh && s < m_plan.stages.size(); ++s) {
    for (size_t t = 0; m_plan.stages[s].definition == &stage && t < m_plan.stages[s].tests.size(); ++t) {
      const PlannedTest& test = m_plan.stages[s].tests[t];
      if (test.runner == &runner && !test.always_skipped() && test.may_share_process()) {
        found->second.push_back(test.id);
      }
    }
  }
  return found->second;
}

TestJob JobMaker::make(const Assignment& assignment, const GpuPool::Claim& claim, std::optional<int> sm,
                       bool first) {
  const PlannedStage& stage = m_plan.stages[assignment.test.stage];
  const PlannedTest& test = stage.tests[assignment.test.test];
  const Config& config = m_plan.catalog->config;
  TestJob job{.kind = test.runner->kind,
              .id = test.id,
              .command = base_command(m_workspace.root, *stage.definition, *test.runner),
              .timeout = test.timeout,
              .hang = config.hang,
              .log = fmt::format("{}/{}.{}-{}-{}.{}.log", m_workspace.logs, assignment.test.stage + 1,
                                 assignment.test.test + 1, readable(stage.name, 60), readable(test.id, 60),
                                 assignment.attempt),
              .echo = m_workspace.echo,
              .gpus = claim.gpus,
              .gpu_release = config.gpu_release,
              .settled_cases = assignment.settled_cases};
  job.hang.silence = stage.definition->silence;
  job.command.env.insert(claim.env.begin(), claim.env.end());
  if (!claim.gpus.empty()) {
    job.tolerated = config.share_gpus_with;
  }
  if (job.kind == RunnerKind::pytest) {
    const WaiverTarget target = waiver_target(*stage.definition, stage.name, sm);
    job.waivers = inner_waivers(m_plan.catalog->waivers, test.id, target);
    if (first && test.may_share_process()) {
      job.companions = companions(*stage.definition, *test.runner);
    }
  }
  return job;
}

}  // namespace proctor
