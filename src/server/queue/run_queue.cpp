#include "server/queue/run_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "record/gpu_notes.hpp"
#include "server/gate/gate_text.hpp"
#include "server/gate/group_keeper.hpp"
#include "server/queue/fair_order.hpp"
#include "server/queue/run_totals.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

// The queue's order takes this many of the newest ended runs into account.
constexpr int k_runs_that_count = 200;

// Among the runs of branches, a commit's status belongs to the one that claimed it last, so that an older run
// cannot overwrite it.
std::string owner_key(const std::string& repository, const std::string& commit) {
  return "status-owner:" + repository + ":" + commit;
}

bool stays_out_of_gate(const BotRun& run) {
  return run.schedule || !run.own_context.empty();
}

}  // namespace

Seconds gpu_time_of(const RunRecord& record) {
  Seconds total{};
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const Attempt* attempt : test.every_attempt()) {
        total += attempt->duration * gpus_charged(*attempt, stage.header);
      }
    }
  }
  return total;
}

std::vector<BotRun> runs_to_start(std::vector<BotRun> open, int most_at_once) {
  std::set<int> slots;
  std::set<std::string> busy;
  for (const BotRun& run : open) {
    if (run.state == RunState::running) {
      slots.insert(run.slot);
      busy.insert(run.thread.name());
    }
  }
  // A run waits until the run that it superseded has stopped, because it reuses that run's passes.
  std::erase_if(open, [&](const BotRun& run) {
    return run.state != RunState::waiting || (run.thread.pull != 0 && busy.contains(run.thread.name()));
  });
  open.resize(
      std::min(open.size(), static_cast<size_t>(std::max(0, most_at_once - static_cast<int>(slots.size())))));
  for (BotRun& run : open) {
    for (run.slot = 0; !slots.insert(run.slot).second; ++run.slot) {
    }
  }
  return open;
}

void RunQueue::comment(const BotRun& run, const std::string& text) {
  if (run.thread.pull != 0) {
    m_store.send(run.comment_key, CommentMessage{run.thread, text, run.state != RunState::ended});
  }
}

void RunQueue::claim_status(const BotRun& run) {
  if (run.thread.pull != 0) {
    m_gate.admit(run);
  } else if (!stays_out_of_gate(run) && !run.baseline && !run.probe) {
    m_store.set_value(owner_key(run.thread.repository, run.revision.commit), std::to_string(run.id));
  }
  if (run.is_post_merge()) {
    GroupKeeper(m_store, m_clock, run.thread.repository).dequeue(run.revision.commit);
  }
}

void RunQueue::set_status(const BotRun& run, CommitState state, const std::string& description) {
  if (!run.own_context.empty()) {
    m_store.send(CommitStatus{run.thread.repository, run.revision.commit, state, description,
                              m_config.run_url(run.id), run.own_context});
  }
  if (stays_out_of_gate(run)) {
    return;
  }
  if (run.probe) {
    return;
  }
  if (run.thread.pull != 0 || run.baseline) {
    if (state == CommitState::error && !run.baseline) {
      m_gate.note_stop(run, description);
    }
    m_gate.publish(run.thread.repository, run.baseline ? run.baseline->head : run.revision.commit);
    return;
  }
  const bool is_owner =
      m_store.value(owner_key(run.thread.repository, run.revision.commit)) == std::to_string(run.id) &&
      m_gate.give_up_status(run.thread.repository, run.revision.commit);
  const CommitStatus status{run.thread.repository, run.revision.commit, state, description,
                            m_config.run_url(run.id)};
  if (is_owner) {
    const auto untested = state == CommitState::success ? untested_pull_status(run) : std::nullopt;
    if (run.group) {
      GroupKeeper(m_store, m_clock, run.thread.repository).set_status(untested.value_or(status));
    } else {
      m_store.send(untested.value_or(status));
    }
  }
  if (run.is_post_merge()) {
    set_post_merge_status(status, false);
  }
}

std::optional<CommitStatus> RunQueue::untested_pull_status(const BotRun& run) {
  const Revision& tested = run.revision;
  for (const PullState& pull : m_store.open_pulls(run.thread.repository)) {
    if (pull.head == tested.commit && pull.branch != tested.branch) {
      return CommitStatus{
          run.thread.repository, tested.commit, CommitState::pending,
          fmt::format("Not tested against {}, only on {}; post /bot run", pull.branch, tested.branch)};
    }
  }
  return std::nullopt;
}

void RunQueue::withdraw_branch_pass(const std::string& repository, const std::string& commit) {
  const auto owner = parse_integer(m_store.value(owner_key(repository, commit)));
  const auto run = owner ? m_store.run(*owner) : std::nullopt;
  if (!run || run->thread.pull != 0 || run->verdict != Verdict::passed ||
      m_store.gate().commit(repository, commit)) {
    return;
  }
  if (const auto untested = untested_pull_status(*run)) {
    m_store.send(*untested);
  }
}

void RunQueue::set_post_merge_status(CommitStatus status, bool also_gate) {
  if (also_gate) {
    m_store.send(status);
  }
  status.context = k_post_merge_context;
  m_store.send(status);
}

void RunQueue::admit(BotRun& run, const std::optional<GatePlan>& gate) {
  m_store.add(run);
  if (run.thread.pull != 0) {
    stop_runs(run.thread, StopKind::supersede, fmt::format("Run {} took its place", run.id),
              [&](const BotRun& other) { return other.id != run.id; });
  }
  claim_status(run);
  if (gate) {
    m_gate.require(run, *gate);
  }
  set_status(run, CommitState::pending, fmt::format("Run {} is waiting for its turn", run.id));
  update_places();
  run.place = m_store.run(run.id)->place;
  log_line(fmt::format("{}: run {} is queued for {}", run.thread.name(), run.id, run.user));
}

void RunQueue::start(BotRun& run) {
  // An interrupted run has been counted at its first start.
  if (!run.started) {
    m_store.boards().add(totals_of_wait(m_clock.wall_time() - run.requested));
  }
  run.state = RunState::running;
  run.started = m_clock.wall_time();
  m_store.save(run);
  set_status(run, CommitState::pending, fmt::format("Run {} is running", run.id));
  comment(run, open_run_comment(run, m_config.run_url(run.id)));
}

void RunQueue::conclude(BotRun& run, const Conclusion& conclusion) {
  // A cancelled or superseded run has set its status already. The results of its last tests do not change it.
  Conclusion reported = conclusion;
  if (run.is_cancelled_or_superseded()) {
    reported.verdict = run.stop == StopKind::supersede ? Verdict::superseded : Verdict::cancelled;
  }
  run.state = RunState::ended;
  run.ended = m_clock.wall_time();
  run.verdict = reported.verdict;
  run.summary = run.is_cancelled_or_superseded() ? replace_all(run.stop_reason, "`", "") : reported.summary;
  run.plan.clear();
  m_store.save(run);
  if (reported.verdict == Verdict::passed || reported.verdict == Verdict::failed) {
    set_status(run, reported.verdict == Verdict::passed ? CommitState::success : CommitState::failure,
               reported.summary);
  } else if (!run.is_cancelled_or_superseded()) {
    set_status(run, CommitState::error,
               fmt::format("Run {} is {}. {}", run.id, to_string(reported.verdict), reported.summary));
  } else if (run.thread.pull != 0) {
    m_gate.publish(run.thread.repository, run.revision.commit);  // what it has finished still counts
  }
  if (run.thread.pull != 0) {
    report_to_pull(run, reported);
  }
  log_line(fmt::format("{}: run {} ended: {}", run.thread.name(), run.id, to_string(run.verdict)));
}

void RunQueue::report_to_pull(BotRun& run, const Conclusion& conclusion) {
  const std::string& repository = run.thread.repository;
  auto view = m_gate.view(repository, run.revision.commit);
  if (view && view->commit.branch != run.revision.branch) {
    view.reset();
  }
  run.validated =
      view && view->gate.proven && (run.full || run.retry) && conclusion.verdict == Verdict::passed;
  m_store.save(run);
  const auto text =
      ended_run_comment(run, m_config.run_url(run.id), conclusion, view ? &view->gate : nullptr);
  // Advice about a head is of no use once the pull request has moved on.
  const PullState pull = m_store.pull_state(run.thread);
  if (run.stop == StopKind::supersede || !pull.open || pull.head != run.revision.commit ||
      pull.branch != run.revision.branch) {
    comment(run, text.before + text.after);
    return;
  }
  if (view && !view->baseline_run && !run.is_cancelled_or_superseded()) {
    queue_baselines(run, view->gate);
  }
  if (m_gate.keep_comment(run, text)) {
    m_gate.publish(repository, run.revision.commit);
  } else {
    comment(run, text.before +
                     (view ? describe_gate(*view)
                           : "This run does not set the commit status. `/bot run` does.\n\n") +
                     text.after);
  }
}

void RunQueue::queue_baselines(const BotRun& run, const Gate& gate) {
  std::map<std::pair<std::string, std::string>, std::vector<TestKey>> by_base;
  for (const GateFailure& failure : gate.standing) {
    if (const PullContent& content = failure.evidence.content; failure.awaits_target) {
      by_base[{content.base, content.branch}].push_back(failure.evidence.key.entry());
    }
  }
  for (const auto& [base, tests] : by_base) {
    BotRun baseline{.thread = {run.thread.repository, 0},
                    .revision = {base.first, base.second},
                    .baseline = Baseline{run.thread.pull, run.revision.commit, tests},
                    .user = run.user,
                    .command = fmt::format("the failures of run {}, on the target", run.id),
                    .request = RunOptions{.disable_fail_fast = true, .high_priority = run.high_priority},
                    .high_priority = run.high_priority,
                    .requested = m_clock.wall_time()};
    admit(baseline);
  }
}

// Once a run has begun, the repository's store holds its results under its id. So the run continues under a
// new id.
void RunQueue::requeue(BotRun& run, const RunRecord* record) {
  BotRun next = run;
  next.state = RunState::waiting;
  next.stop.reset();
  next.place = 0;
  if (std::exchange(next.begun, false)) {
    next.continues = run.id;
    next.gpu_time += record != nullptr ? gpu_time_of(*record) : Seconds(0);
    m_store.add(next);
    run.state = RunState::ended;
    run.ended = m_clock.wall_time();
    run.verdict = Verdict::superseded;
    run.summary = fmt::format("It was interrupted, and goes on as run {}", next.id);
    run.plan.clear();
    m_store.save(run);
    if (run.thread.pull != 0 ? m_gate.follows(run)
                             : m_store.value(owner_key(run.thread.repository, run.revision.commit)) ==
                                   std::to_string(run.id)) {
      claim_status(next);
    }
  }
  m_store.save(next);
  set_status(next, CommitState::pending, fmt::format("Run {} is waiting for its turn", next.id));
  comment(next, open_run_comment(next, m_config.run_url(next.id)));
  log_line(
      fmt::format("{}: run {} was interrupted, and is queued as run {}", run.thread.name(), run.id, next.id));
}

std::vector<RunId> RunQueue::stop_runs(const Thread& thread, StopKind kind, const std::string& reason,
                                       const std::function<bool(const BotRun&)>& affected) {
  std::vector<RunId> ids;
  for (BotRun& run : m_store.open_runs()) {
    // A run on the base stays useful after a push or a new command.
    const bool is_its_baseline = run.baseline && !affected && kind == StopKind::cancel &&
                                 Thread{run.thread.repository, run.baseline->pull} == thread;
    if ((run.thread != thread && !is_its_baseline) || run.is_cancelled_or_superseded() ||
        (affected && !affected(run))) {
      continue;
    }
    ids.push_back(run.id);
    run.stop = kind;
    run.stop_reason = reason;
    m_store.save(run);
    set_status(
        run, CommitState::error,
        fmt::format("Run {} was {}. {}", run.id, kind == StopKind::supersede ? "superseded" : "cancelled",
                    replace_all(reason, "`", "")));
    if (run.state == RunState::waiting) {
      conclude(run, {});
    }
  }
  return ids;
}

void RunQueue::pause_all() {
  for (BotRun& run : m_store.open_runs()) {
    if (run.state == RunState::running && !run.stop) {
      run.stop = StopKind::pause;
      run.stop_reason = "the server is stopping";
      m_store.save(run);
    }
  }
}

std::vector<BotRun> RunQueue::in_order() const {
  std::vector<BotRun> open = m_store.open_runs();
  if (open.size() > 1) {
    sort_into_queue(open, m_store.ended_runs(k_runs_that_count), m_clock.wall_time());
  }
  return open;
}

void RunQueue::update_places() {
  int place = 0;
  for (BotRun& run : in_order()) {
    if (run.state == RunState::waiting && run.place != ++place) {
      run.place = place;
      m_store.save(run);
      comment(run, open_run_comment(run, m_config.run_url(run.id)));
    }
  }
}

}  // namespace proctor
