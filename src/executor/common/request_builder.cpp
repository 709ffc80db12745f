#include "executor/common/request_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/shell_words.hpp"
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

const std::vector<std::string>& RequestBuilder::companions(const StageDefinition& stage,
                                                           const Runner& runner) {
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

TestRequest RequestBuilder::placed(const std::string& name, const StageDefinition& stage,
                                   const Runner& runner, const TestSite& placement) const {
  const Config& config = m_plan.catalog->config;
  TestRequest job{.kind = runner.kind.name,
                  .command = base_command(m_workspace.root, stage, runner),
                  .hang = config.project.hang,
                  .log = fmt::format("{}/{}.log", m_workspace.logs, name),
                  .echo = m_workspace.echo,
                  .wrapped = !placement.wrapper.empty(),
                  .ranks = placement.ranks,
                  .gpus = placement.gpus,
                  .gpu_release = config.policy.gpu_release};
  job.hang.silence = stage.silence;
  job.command.words.insert(job.command.words.begin(), placement.wrapper.begin(), placement.wrapper.end());
  job.command.env.insert(placement.env.begin(), placement.env.end());
  if (config.operation.sandbox) {
    job.command.sandbox = config.operation.sandbox->command;
    job.exchange = config.operation.sandbox->exchange;
    job.wrapped = job.wrapped || !job.command.sandbox.empty();
  }
  if (!placement.gpus.empty()) {
    job.tolerated = config.policy.share_gpus_with;
  }
  if (!job.ranks.folder.empty()) {
    job.ranks.folder += "/ranks-" + random_token();
    job.ranks.meeting =
        job.command.sandbox.empty() ? job.ranks.folder : job.exchange + "/meeting-" + random_token();
    job.command.env["PROCTOR_RENDEZVOUS"] = job.ranks.meeting + "/rendezvous";
    job.command.env["PROCTOR_WORLD_SIZE"] = std::to_string(job.ranks.count);
    job.command.env["PROCTOR_NODES"] = std::to_string(stage.nodes);
  }
  return job;
}

TestRequest RequestBuilder::make_check(const std::string& name, const StageDefinition& stage,
                                       const std::vector<std::string>& words, Seconds timeout,
                                       const TestSite& placement) const {
  TestRequest job = placed(name, stage, Runner{}, placement);
  job.id = quote_words(words);
  job.timeout = timeout;
  job.echo = false;
  return job;
}

TestRequest RequestBuilder::make(const Assignment& assignment, const TestSite& placement, bool first) {
  const PlannedStage& stage = m_plan.stages[assignment.test.stage];
  const PlannedTest& test = stage.tests[assignment.test.test];
  const std::string name = fmt::format("{}.{}-{}-{}.{}", assignment.test.stage + 1, assignment.test.test + 1,
                                       readable(stage.name, 60), readable(test.id, 60), assignment.attempt);
  TestRequest job = placed(name, *stage.definition, *test.runner, placement);
  job.attempt_id = {assignment.test, assignment.attempt, assignment.part};
  job.id = test.id;
  job.timeout = test.timeout;
  job.cases = assignment.cases;
  if (test.runner->kind.has_node_ids) {
    job.waivers = case_waivers(m_plan.catalog->waivers, test.id,
                               waiver_target(*stage.definition, stage.name, placement.sm));
    if (first && test.may_share_process() && stage.definition->nodes == 1) {
      job.companions = companions(*stage.definition, *test.runner);
    }
  }
  return job;
}

}  // namespace proctor
