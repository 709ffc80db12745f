#include "executor/common/request_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/placeholders.hpp"
#include "base/digest.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "catalog/resource_match.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

// Makes part of a log's name, for people who browse the folder. The numbers before it keep the name unique.
std::string readable(std::string_view name, size_t longest) {
  std::string text(name.substr(name.size() - std::min(name.size(), longest)));
  std::ranges::replace_if(
      text, [](char c) { return !is_alphanumeric(c) && c != '-'; }, '_');
  return text;
}

CaseAction action_of(const std::optional<AppliedWaiver>& waiver) {
  if (!waiver) {
    return CaseAction::run;
  }
  switch (waiver->marker) {
    case Marker::skip:
      return CaseAction::leave_out;
    case Marker::xfail:
      return CaseAction::expect_failure;
    case Marker::unstable:
      return CaseAction::expect_any_failure;
  }
  return CaseAction::run;
}

std::vector<ResourceRule> rules_for_agent(const Catalog& catalog, const StageDefinition& stage,
                                          const PlannedTest& test) {
  std::vector<ResourceRule> rules = resource_rules_of(catalog, stage, test);
  if (rules.empty() || !is_unconditional(rules.back())) {
    rules.emplace_back();
  }
  for (ResourceRule& rule : rules) {
    rule.demand = demand_in(stage, rule.demand);
  }
  return rules;
}

}  // namespace

CaseFilter case_filter(const CaseWaivers& waivers, const std::string& entry) {
  CaseFilter filter;
  for (const auto& [name, waiver] : waivers) {
    filter.by_name[name] = action_of(waiver);
  }
  // A case whose id is the entry itself does not always inherit the waiver of its file, class or function.
  if (const CaseAction own = action_of(waiver_of_case(waivers, entry, entry));
      own != filter.action_for(entry)) {
    filter.by_id[entry] = own;
  }
  return filter;
}

std::vector<std::string> runner_variables(const StageDefinition& stage, const Runner& runner) {
  std::vector<std::string> names;
  for (const auto& [name, value] : runner.env) {
    if (name == "PYTHONPATH" || !stage.env.contains(name)) {
      names.push_back(name);
    }
  }
  return names;
}

Command base_command(const std::string& root, const StageDefinition& stage, const Runner& runner) {
  Command command{runner.command, root, stage.env};
  for (std::string& word : command.words) {
    word = fill_placeholder(word, k_root_placeholder, root);
  }
  for (const std::string& name : runner_variables(stage, runner)) {
    const std::string value = fill_placeholder(runner.env.at(name), k_root_placeholder, root);
    if (const auto [variable, is_new] = command.env.emplace(name, value); !is_new) {
      variable->second.insert(0, value + ":");
    }
  }
  if (runner.dir != ".") {
    command.dir = (std::filesystem::path(root) / runner.dir).lexically_normal().string();
    command.dir.resize(std::max<size_t>(command.dir.find_last_not_of('/') + 1, 1));
  }
  command.env["PWD"] = command.dir;
  command.env["PROCTOR_STAGE"] = stage.name;
  return command;
}

std::string RequestBuilder::short_digest(const std::string& text) {
  constexpr size_t k_digits = 16;
  return sha256(text).substr(0, k_digits);
}

const std::vector<PlannedTest>& RequestBuilder::companions(const StageDefinition& stage,
                                                           const Runner& runner) {
  const auto [found, fresh] = m_companions.try_emplace({&stage, &runner});
  if (fresh) {
    // Waived entries are imported too, so that deleting a waiver cannot change another test's result.
    found->second = process_neighbours(m_plan, stage, runner);
  }
  return found->second;
}

TestRequest RequestBuilder::base_request(const std::string& name, const StageDefinition& stage,
                                         const Runner& runner, const TestSite& site) const {
  const Config& config = m_plan.catalog->config;
  TestRequest request{.kind = runner.kind.name,
                      .command = base_command(m_workspace.root, stage, runner),
                      .hang = config.project.hang,
                      .log = fmt::format("{}/{}.log", m_workspace.logs, name),
                      .exchange = m_workspace.exchange,
                      .echo = m_workspace.echo,
                      .wrapped = !site.wrapper.empty() || stage.nodes > 1,
                      .ranks = site.ranks,
                      .gpus = site.gpus,
                      .gpu_release = config.policy.gpu_release};
  request.hang.silence = stage.silence;
  request.command.words.insert(request.command.words.begin(), site.wrapper.begin(), site.wrapper.end());
  request.command.env.insert(site.env.begin(), site.env.end());
  if (config.operator_settings.sandbox && !m_workspace.is_copy) {
    request.command.sandbox = config.operator_settings.sandbox->command;
    request.command.env.insert(config.operator_settings.sandbox->env.begin(),
                               config.operator_settings.sandbox->env.end());
    request.exchange = config.operator_settings.sandbox->exchange;
    request.wrapped = request.wrapped || !request.command.sandbox.empty();
  }
  request.ranks.leader = stage.tasks == Tasks::leader;
  request.run = m_run;
  request.runner_variables = runner_variables(stage, runner);
  if (runner.kind.has_node_ids) {
    request.arguments = m_plan.pytest_arguments;
    request.session_folder = request.exchange_folder() + "/session-" + short_digest(runner.dir);
  }
  request.secret_names = config.policy.secrets;
  if (!site.gpus.empty()) {
    request.tolerated = config.policy.share_gpus_with;
  }
  if (!request.ranks.folder.empty()) {
    request.ranks.folder += "/ranks-" + random_token();
    request.ranks.rendezvous_folder = request.command.sandbox.empty()
                                          ? request.ranks.folder
                                          : request.exchange + "/rendezvous-" + random_token();
    request.command.env["PROCTOR_RENDEZVOUS"] = request.ranks.rendezvous_folder + "/rendezvous";
    request.command.env["PROCTOR_WORLD_SIZE"] = std::to_string(request.ranks.count);
    request.command.env["PROCTOR_NODES"] = std::to_string(stage.nodes);
  }
  return request;
}

TestRequest RequestBuilder::make_check(const std::string& name, const StageDefinition& stage,
                                       const std::vector<std::string>& words, Seconds timeout,
                                       const TestSite& site) const {
  TestRequest request = base_request(name, stage, Runner{}, site);
  request.id = quote_words(words);
  request.timeout = timeout;
  request.echo = false;
  return request;
}

TestRequest RequestBuilder::make(const Assignment& assignment, const TestSite& site, bool first) {
  const PlannedStage& stage = m_plan.stages[assignment.test.stage];
  const PlannedTest& test = stage.tests[assignment.test.test];
  const bool is_one_case = test.is_split_by_suite() && assignment.cases.only.size() == 1;
  const std::string name = fmt::format(
      "{}.{}-{}-{}.{}", assignment.test.stage + 1, assignment.test.test + 1, readable(stage.name, 60),
      readable(is_one_case ? assignment.cases.only.front() : test.id, 60), assignment.attempt);
  if (assignment.closes) {
    const PlannedStage& source = m_plan.stages[assignment.closes->stage];
    TestSite alone = site;
    alone.ranks = {};
    TestRequest request =
        base_request(name, *source.definition, *source.tests[assignment.closes->test].runner, alone);
    request.attempt_id = {assignment.test, assignment.attempt, assignment.part};
    request.id = source.tests[assignment.closes->test].id;
    request.timeout = source.definition->timeout;
    request.closing = true;
    return request;
  }
  TestRequest request = base_request(name, *stage.definition, *test.runner, site);
  request.attempt_id = {assignment.test, assignment.attempt, assignment.part};
  request.id = test.id;
  request.timeout = test.timeout;
  request.cases = assignment.cases;
  request.observed = assignment.observed;
  if (test.split == Split::none) {
    request.cases.only.clear();  // its one part is the whole entry
  }
  request.demand = assignment.demand;
  if (const auto& memory = assignment.demand.memory_mib) {
    request.command.env["PROCTOR_GPU_MEMORY_MIB"] = std::to_string(*memory);
  }
  if (test.has_case_rules && assignment.part == 0 && test.runner->kind.has_node_ids) {
    request.resources = rules_for_agent(*m_plan.catalog, *stage.definition, test);
  }
  request.comment = test.comment;
  request.split = test.split;
  request.shard = test.shard;
  request.filter = case_filter(
      case_waivers(m_plan, assignment.test.stage, test, site.device, assignment.cases.only), test.id);
  if (!stage.runs_whole) {
    request.filter.excluded = m_plan.excluded_names;
  }
  if (assignment.follower && request.filter.excluded.empty()) {
    const PlannedTest& follower = stage.tests[assignment.follower->test];
    const CaseFilter filter =
        case_filter(case_waivers(m_plan, assignment.test.stage, follower, site.device, {}), follower.id);
    request.follower =
        filter.by_id.empty() && filter.by_name.empty() && !follower.has_case_rules ? follower.id : "";
  }
  if (first && request.observed.empty() && test.runner->kind.has_node_ids && test.may_share_process() &&
      stage.definition->nodes == 1) {
    for (const PlannedTest& companion : companions(*stage.definition, *test.runner)) {
      request.companions.push_back(companion.id);
      if (companion.has_listed_timeout) {
        request.listed_timeouts.emplace(companion.id, companion.timeout);
      }
    }
  }
  if (test.has_listed_timeout) {
    request.listed_timeouts.emplace(test.id, test.timeout);
  }
  return request;
}

}  // namespace proctor
