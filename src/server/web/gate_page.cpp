#include "server/web/gate_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/gate_html.hpp"
#include "report/terminal.hpp"
#include "server/gate/gate_text.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_gate_runs = 20;
// Each of these costs the reading of a run's record.
constexpr size_t k_most_reuse_lookups = 2;

// Makes a row for each test that is required or has failed.
class GateRows {
 public:
  GateRows(const PageContext& context, std::string repository, const GateView& view)
      : m_context(context), m_repository(std::move(repository)), m_view(view) {}

  std::vector<GateRow> of(const Requirements& requirements, const GateHistory& history) && {
    for (const GateTest& test : requirements.tests) {
      if (test.required) {
        row(test.key).required = true;
      }
    }
    const Gate& gate = m_view.gate;
    for (const GateProof& proof : list_proofs(requirements, history)) {
      add_proof(proof);
    }
    for (const GateFlake& flake : gate.flaky) {
      GateRow& flaky = row(flake.key);
      flaky.state = GateRowState::flaky;
      flaky.evidence.push_back(
          {fmt::format("{}{} of {} attempts passed on this code", flaky.evidence.empty() ? "" : "; ",
                       flake.tally.passes, flake.tally.passes + flake.tally.failures)});
    }
    add_missing();
    for (const GateFailure& failure : gate.excused) {
      add_failure(failure, GateRowState::excused, requirements.content);
    }
    for (const GateFailure& failure : gate.standing) {
      add_failure(failure, GateRowState::failed, requirements.content);
    }
    return std::move(m_rows);
  }

 private:
  GateRow& row(const TestKey& key) {
    const auto [found, is_new] = m_indices.try_emplace(key, m_rows.size());
    if (is_new) {
      m_rows.push_back(
          {.stage = key.stage,
           .test = key.test,
           .share = key.shares > 1 ? fmt::format("share {} of {}", key.share + 1, key.shares) : "",
           .required = false});
    }
    return m_rows[found->second];
  }

  PageLink run_link(RunId run, const TestKey& key) const {
    return {fmt::format("run {}", run), fmt::format("{}?stage={}&text={}#tests", m_context.run_path(run),
                                                    url_encoded(key.stage), url_encoded(key.test))};
  }

  // The gate keeps only the run that has reused a result. That run's record says where the result came from.
  std::optional<RunId> source_of(const GateProof& proof) {
    if (!m_sources.contains(proof.run) && m_sources.size() < k_most_reuse_lookups) {
      auto& sources = m_sources[proof.run];
      auto store = m_context.store_of(m_repository);
      const auto record = store ? or_throw(store->load(proof.run)) : std::nullopt;
      for (size_t i = 0; record && i < record->stages.size(); ++i) {
        const StageHeader& stage = record->stages[i].header;
        for (const TestRecord& test : record->stages[i].tests) {
          sources[{stage.group, stage.step ? "" : test.id}] = test.result.reused_from;
        }
      }
    }
    const auto known = m_sources.find(proof.run);
    return known != m_sources.end() && proof.key.shares == 1 ? known->second[proof.key] : std::nullopt;
  }

  void add_proof(const GateProof& proof) {
    GateRow& proven = row(proof.key);
    proven.state = GateRowState::proven;
    proven.proven_by = proof.run;
    if (proof.outcome != Outcome::reused) {
      const char* what = proof.outcome == Outcome::xfailed   ? "failed as expected"
                         : proof.outcome == Outcome::skipped ? "skipped itself"
                                                             : nullptr;
      proven.evidence = {{fmt::format("{} in ", what != nullptr ? what : to_string(proof.outcome))},
                         run_link(proof.run, proof.key)};
    } else if (const auto source = source_of(proof)) {
      proven.proven_by = *source;
      proven.evidence = {{"ran in "},
                         run_link(*source, proof.key),
                         {" on the same inputs, and was reused by "},
                         run_link(proof.run, proof.key)};
    } else {
      proven.evidence = {{"ran earlier on the same inputs, and was reused by "},
                         {fmt::format("run {}", proof.run), m_context.run_path(proof.run)}};
    }
  }

  void add_missing() {
    const auto& open = m_view.open_run;
    for (const TestKey& key : m_view.gate.missing) {
      row(key).state = GateRowState::missing;
      row(key).evidence = open ? std::vector<PageLink>{{"a pass in "},
                                                       run_link(open->id, key),
                                                       {" will count when that run ends"}}
                               : std::vector<PageLink>{{"no result on this code"}};
    }
    for (const TestKey& key : m_view.gate.owing_repeats) {
      if (m_indices.contains(key)) {
        row(key).evidence.push_back({"; it is unwaived or added, so it must pass repeatedly"});
      }
    }
    for (const GateWithdrawal& withdrawn : m_view.gate.withdrawn) {
      row(withdrawn.key).evidence = {{"no longer reused, because the same code failed in "},
                                     run_link(withdrawn.failed_in, withdrawn.key)};
    }
  }

  void add_failure(const GateFailure& failure, GateRowState state, const PullContent& tested) {
    const TestEvidence& evidence = failure.evidence;
    const PullContent& where = evidence.content;
    GateRow& failed = row(failure.test.key);
    failed.state = state;
    failed.proven_by = 0;
    failed.error = evidence.error ? evidence.error->text : "";
    failed.evidence = {{evidence.outcome == Outcome::timeout ? "timed out in " : "failed in "},
                       run_link(evidence.run, evidence.key)};
    const auto add = [&](const char* words, PageLink link) {
      failed.evidence.insert(failed.evidence.end(), {{words}, std::move(link)});
    };
    if (where.pull != tested.pull) {
      add(" of ", {fmt::format("#{}", where.pull), m_context.pull_path({m_repository, where.pull})});
    }
    if (where.head != tested.head) {
      add(", on ", {short_commit(where.head), m_context.forge_links(m_repository).commit(where.head)});
    }
    if (const size_t attempts = failure.tally.passes + failure.tally.failures; attempts > 1) {
      add("; ", {fmt::format("{} of {} attempts passed", failure.tally.passes, attempts)});
    }
    if (!failed.required) {
      add("; it is not required, ",
          {state == GateRowState::excused ? "and the target has the same error" : "but its failure stands"});
    }
  }

  const PageContext& m_context;
  std::string m_repository;
  const GateView& m_view;
  std::vector<GateRow> m_rows;
  std::map<TestKey, size_t> m_indices;
  std::map<RunId, std::map<TestKey, std::optional<RunId>>> m_sources;
};

std::vector<PageFact> gate_facts(const PageContext& context, const PullState& pull, const GateView* view) {
  const ForgeLinks forge = context.forge_links(pull.thread.repository);
  std::vector<PageFact> facts{{"Pull request",
                               {{fmt::format("#{}", pull.thread.pull), forge.pull(pull.thread.pull)},
                                {pull.open     ? ""
                                 : pull.merged ? ", merged"
                                               : ", closed"}}},
                              {"Head", {{short_commit(pull.head), forge.commit(pull.head)}}},
                              {"By", {{pull.author}}},
                              {"Target", {{pull.branch}}}};
  if (view != nullptr && view->requirements && view->merged) {
    const std::string& base = view->requirements->content.base;
    facts.back().value.insert(facts.back().value.end(), {{" at "}, {short_commit(base), forge.commit(base)}});
  }
  if (view != nullptr && view->commit.pull != pull.thread.pull) {
    facts.push_back({"Shares its head and status with",
                     {{fmt::format("#{}", view->commit.pull),
                       context.pull_path({pull.thread.repository, view->commit.pull})}}});
  }
  if (view != nullptr && view->open_run) {
    facts.push_back(
        {"Waits for", {{fmt::format("run {}", view->open_run->id), context.run_path(view->open_run->id)}}});
  }
  return facts;
}

void add_gate(GatePage& page, const PageContext& context, const PullState& pull, const GateView* view) {
  // The requirements of a closed pull request are pruned, and without them the gate would speak of errors.
  if (view == nullptr || (!pull.open && !view->requirements && view->commit.overridden.empty())) {
    page.status = pull.open ? "not tested" : pull.merged ? "merged" : "closed";
    page.summary =
        pull.open ? "The head has no status yet." : "Its head has no gate, or the gate is no longer kept.";
    page.advice = pull.open ? "`/bot run` tests the head." : "";
    return;
  }
  page.status = to_string(view->gate.state);
  page.overridden = !view->commit.overridden.empty();
  page.summary = describe_status(*view);
  if (const auto& requirements = view->requirements) {
    page.advice = pull.open ? describe_next_step(*view) : "";
    page.rows =
        GateRows(context, page.repository, *view)
            .of(*requirements, context.bot.store.gate().history(page.repository, requirements->content));
    page.lacking_stages = view->gate.lacking;
    page.skipped_stages = view->gate.only_skipped;
  }
}

}  // namespace

WebResponse gate_page(const PageContext& context, const PageRequest& request) {
  const long long number = parse_integer(request.names[0]).value_or(0);
  const bool is_valid = number > 0 && number <= std::numeric_limits<int>::max();
  const Thread thread{request.repository->name, is_valid ? static_cast<int>(number) : 0};
  const PullState pull = context.bot.store.pull_state(thread);
  if (!is_valid || pull.head.empty()) {
    return context.notice(404, "The server knows no such pull request");
  }
  auto view = context.bot.gate().view(thread.repository, pull.head);
  if (view && view->commit.branch != pull.branch) {
    view.reset();
  }
  GatePage page{
      .repository = thread.repository,
      .pull = thread.pull,
      .title = pull.title,
      .facts = gate_facts(context, pull, view ? &*view : nullptr),
      .all_runs_href = fmt::format("{}/runs?repository={}&pull={}", context.root,
                                   url_encoded(thread.repository), thread.pull),
      .links = {context.repository_path(thread.repository) + "/history?test=", context.root + "/runs/"},
      .filter = {request.parameter("text"), request.parameter("state"), request.parameter("stage"),
                 request.parameter("page")},
      .live = pull.open};
  add_gate(page, context, pull, view ? &*view : nullptr);
  const ForgeLinks forge = context.forge_links(thread.repository);
  for (const BotRun& run : context.bot.store.runs_of(thread)) {
    if (page.runs.size() < k_most_gate_runs) {
      const std::string& commit = run.revision.commit;
      page.runs.push_back({run.id,
                           state_text(run),
                           run.command,
                           run.user,
                           {short_commit(commit), forge.commit(commit)},
                           run.requested});
    }
  }
  return html_page(gate_html(page, context.navigation(request.repository)));
}

}  // namespace proctor
