#include "server/gate/gate_keeper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/gate/gate_text.hpp"
#include "server/gate/group_keeper.hpp"

namespace proctor {
namespace {

// Before there was a gate, this key held the branch against which a commit's status was earned.
std::string released_target_key(const std::string& repository, const std::string& commit) {
  return "status-target:" + repository + ":" + commit;
}

CommitState commit_state(GateState state) {
  switch (state) {
    case GateState::success:
      return CommitState::success;
    case GateState::pending:
      return CommitState::pending;
    case GateState::failure:
      return CommitState::failure;
    case GateState::error:
      break;
  }
  return CommitState::error;
}

}  // namespace

PullContent pull_content(const BotRun& run) {
  const Revision& revision = run.revision;
  return {run.thread.pull, revision.commit, revision.branch, revision.target,
          revision.tree.empty() ? revision.commit : revision.tree};
}

std::optional<RunId> find_run_to_reuse(BotStore& store, const Thread& thread, const std::string& name) {
  const auto runs = store.runs_of(thread);
  const auto found = std::ranges::find_if(runs, [&](const BotRun& run) {
    return run.begun &&
           (name == "last" || name == std::to_string(run.id) || name == fmt::format("#{}", run.id));
  });
  return found == runs.end() ? std::nullopt : std::optional(found->id);
}

GateQuery GateKeeper::query_for(const BotRun& run) const {
  GateQuery query{.scope = reuse_scope(run), .within = run.reuse_from};
  if (!query.within && run.request && run.request->reuse_run) {
    query.within = find_run_to_reuse(m_store, run.thread, *run.request->reuse_run);
  }
  if (run.baseline) {
    query.only = {run.baseline->tests.begin(), run.baseline->tests.end()};
  } else if (run.probe) {
    query.only = {run.probe->key};
  } else if (run.thread.pull != 0 && run.request && !run.request->list) {
    const PullContent content = pull_content(run);
    query.request = {content, m_store.gate().history(run.thread.repository, content), m_clock.wall_time(),
                     run.retry, !run.request->disable_reuse && !run.request->reuse_run};
  }
  return query;
}

std::optional<GateView> GateKeeper::view(const std::string& repository, const std::string& head) const {
  auto commit = m_store.gate().commit(repository, head);
  if (!commit) {
    return std::nullopt;
  }
  GateView view{std::move(*commit), m_store.gate().requirements(repository, head)};
  Circumstances circumstances{view.commit.stopped.empty() ? Activity::idle : Activity::stopped,
                              view.commit.approved, !view.commit.overridden.empty()};
  for (BotRun& run : m_store.open_runs()) {
    if (run.thread.repository != repository || run.is_cancelled_or_superseded()) {
      continue;
    }
    if (run.baseline && run.baseline->pull == view.commit.pull) {
      view.baseline_run = run.id;
    } else if (run.thread.pull != 0 && run.revision.commit == head &&
               run.revision.branch == view.commit.branch) {
      circumstances.activity = std::max(circumstances.activity,
                                        run.full || run.retry ? Activity::full_run : Activity::partial_run);
      view.open_run = std::move(run);
    }
  }
  const Repository* settings = m_config.find(repository);
  view.merged = settings == nullptr || settings->test == TestedCommit::merge;
  view.gate = view.requirements
                  ? decide_gate(*view.requirements,
                                m_store.gate().history(repository, view.requirements->content), circumstances)
                  : decide_gate({.has_errors = true}, {}, circumstances);
  return view;
}

void GateKeeper::save(const BotRun& run, const CommitGate& gate) {
  m_store.gate().save(run.thread.repository, run.revision.commit, gate, m_clock.wall_time());
}

std::optional<CommitGate> GateKeeper::gate_of(const BotRun& run) {
  // A run that an older version queued has not been admitted.
  if (m_store.value(released_target_key(run.thread.repository, run.revision.commit)) == run.revision.branch) {
    admit(run);
  }
  auto gate = m_store.gate().commit(run.thread.repository, run.revision.commit);
  return gate && gate->run == run.id ? gate : std::nullopt;
}

void GateKeeper::admit(const BotRun& run) {
  const std::string& repository = run.thread.repository;
  GateTable& table = m_store.gate();
  table.note_head(run.thread, run.revision.commit);
  auto gate = table.commit(repository, run.revision.commit);
  if (run.bystander) {
    return;
  }
  if (!gate || gate->branch != run.revision.branch) {
    table.erase(repository, run.revision.commit);
    gate = CommitGate{.branch = run.revision.branch};
  }
  const auto known = table.requirements(repository, run.revision.commit);
  const PullContent content = pull_content(run);
  const bool is_same_merge =
      known && known->content.tree == content.tree && known->content.base == content.base;
  gate->pull = run.thread.pull;
  gate->run = run.id;
  gate->approved = (gate->approved && is_same_merge) || (run.approved && run.full);
  gate->needs_commit = run.needs_commit;
  gate->stopped.clear();
  gate->comment.reset();
  if (run.full || run.retry) {
    gate->overridden.clear();
  }
  save(run, *gate);
  m_store.set_value(released_target_key(repository, run.revision.commit), "");
}

void GateKeeper::require(const BotRun& run, const GatePlan& plan) {
  GateTable& table = m_store.gate();
  table.note_head(run.thread, run.revision.commit);
  for (const TestEvidence& evidence : plan.withdrawn) {
    table.remove(evidence);
  }
  if (gate_of(run)) {
    table.save(run.thread.repository, plan.requirements);
  }
}

void GateKeeper::add_reuse(const BotRun& run, const std::vector<TestEvidence>& reusable) {
  GateTable& table = m_store.gate();
  // These indices differ from those of the run's own tests, and from those of an earlier call.
  constexpr int k_index_bits = 24;
  size_t index = static_cast<size_t>(table.next_position()) << k_index_bits;
  for (TestEvidence evidence : reusable) {
    evidence.run = run.id;
    evidence.index = index++;
    table.add(run.thread.repository, evidence);
  }
}

std::set<std::string> GateKeeper::end_reuse(const BotRun& run, const TestKey& entry,
                                            FailedFingerprints failed) {
  const std::string& repository = run.thread.repository;
  std::set<std::string> heads;
  for (const auto& [observed, head] : m_store.gate().observed_reuse(repository, entry)) {
    if (failed.distrusts_observations) {
      failed.fingerprints.insert(observed);
    }
    if (!head.empty() && failed.fingerprints.contains(observed)) {
      heads.insert(head);
    }
  }
  for (const std::string& fingerprint : failed.fingerprints) {
    const auto reusing =
        m_store.gate().add_failed_fingerprint(repository, fingerprint, run.id, m_clock.wall_time());
    heads.insert(reusing.begin(), reusing.end());
  }
  std::set<std::string> unpublished;
  for (const std::string& head : heads) {
    if (m_store.last_state(repository, head).value_or(CommitState::success) == CommitState::success) {
      publish_one(repository, head);
    } else {
      unpublished.insert(head);
    }
  }
  return unpublished;
}

void GateKeeper::note_stop(const BotRun& run, const std::string& description) {
  if (auto gate = gate_of(run)) {
    gate->stopped = description;
    save(run, *gate);
  }
}

bool GateKeeper::keep_comment(const BotRun& run, const CommitGate::Comment& comment) {
  auto gate = gate_of(run);
  if (gate) {
    gate->comment = comment;
    save(run, *gate);
  }
  return gate.has_value();
}

void GateKeeper::add_target_results(const std::string& repository, const std::string& commit,
                                    const std::vector<TargetResult>& results) {
  for (const TargetResult& result : results) {
    m_store.gate().add(repository, result, m_clock.wall_time());
  }
  for (const std::string& head : m_store.gate().open_heads_failing_on(repository, commit)) {
    publish_one(repository, head);
  }
}

void GateKeeper::override_status(const Thread& thread, const Revision& revision, const GateOverride& given) {
  GateTable& table = m_store.gate();
  auto gate = table.commit(thread.repository, revision.commit);
  if (!gate || gate->branch != revision.branch) {
    table.erase(thread.repository, revision.commit);
    gate = CommitGate{.branch = revision.branch};
  }
  gate->pull = thread.pull;
  gate->overridden = given.description;
  gate->override_url = given.url;
  gate->is_skip = given.is_skip;
  gate->run = 0;
  gate->comment.reset();
  table.save(thread.repository, revision.commit, *gate, m_clock.wall_time());
  m_store.set_value(released_target_key(thread.repository, revision.commit), "");
  publish_one(thread.repository, revision.commit);
}

void GateKeeper::follow(const Thread& thread, const PullRequest& pull) {
  m_store.gate().note_head(thread, pull.head);
  const auto gate = m_store.gate().commit(thread.repository, pull.head);
  const std::string target =
      gate ? gate->branch : m_store.value(released_target_key(thread.repository, pull.head));
  if (!target.empty() && target != pull.branch) {
    m_store.gate().erase(thread.repository, pull.head);
    m_store.set_value(released_target_key(thread.repository, pull.head), "");
    m_store.send(CommitStatus{thread.repository, pull.head, CommitState::error,
                              fmt::format("Not tested against {}, only against {}", pull.branch, target)});
    return;
  }
  // A head that comes back, or that another pull request has had, may meet failures that are new to it.
  // If its requirements have been pruned, any failure means that it must be tested again.
  const auto has_failures = [&] {
    return std::ranges::any_of(m_store.gate().history(thread.repository, {thread.pull, pull.head}).evidence,
                               [](const TestEvidence& one) { return is_failure(one.outcome); });
  };
  if (gate && (m_store.gate().requirements(thread.repository, pull.head) || has_failures())) {
    publish_one(thread.repository, pull.head);
  }
}

bool GateKeeper::give_up_status(const std::string& repository, const std::string& commit) {
  GateTable& table = m_store.gate();
  if (table.commit(repository, commit) && table.is_open_head(repository, commit)) {
    return false;
  }
  table.erase(repository, commit);
  m_store.set_value(released_target_key(repository, commit), "");
  return true;
}

void GateKeeper::publish(const std::string& repository, const std::string& head) {
  publish_one(repository, head);
  for (const std::string& later : m_store.gate().open_heads_after(repository, head)) {
    if (later != head) {
      publish_one(repository, later);
    }
  }
}

void GateKeeper::publish_one(const std::string& repository, const std::string& head) {
  GroupKeeper(m_store, m_clock, repository).follow_head(head);
  const auto seen = view(repository, head);
  if (!seen) {
    return;
  }
  const CommitGate& commit = seen->commit;
  const std::string url = !commit.overridden.empty() ? commit.override_url
                          : commit.run != 0          ? m_config.run_url(commit.run)
                                                     : "";
  m_store.send(CommitStatus{repository, head, commit_state(seen->gate.state), describe_status(*seen), url});
  if (commit.comment) {
    m_store.send(commit.comment->key,
                 CommentMessage{{repository, commit.pull},
                                commit.comment->before + describe_gate(*seen) + commit.comment->after});
  }
}

}  // namespace proctor
