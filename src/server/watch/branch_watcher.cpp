#include "server/watch/branch_watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "server/state/service_log.hpp"
#include "server/watch/branch_events.hpp"
#include "server/watch/breakages.hpp"
#include "server/watch/pull_notices.hpp"
#include "server/watch/standings.hpp"

namespace proctor {
namespace {

constexpr Seconds k_first_retry_pause{2};
constexpr Seconds k_longest_retry_pause{60};
constexpr int k_most_refusals = 5;
constexpr std::chrono::hours k_longest_outage{24};

ForgeError watch_error(const Error& error) {
  return {"git: " + error.message, 0, error.kind != ErrorKind::invalid_input};
}

// One step of the watch on one branch. Nothing is stored before `commit`.
class WatchStep {
 public:
  // On the `last_try`, the step leaves out whatever git or the forge cannot answer.
  WatchStep(const Bot& bot, BranchHistory& history, const ConfirmedFailureHandler& on_confirmed,
            const WatchedBranch& branch, bool last_try)
      : m_bot(bot),
        m_history(history),
        m_on_confirmed(on_confirmed),
        m_branch(branch),
        m_last_try(last_try) {}

  // Returns false if the branch must wait for a run.
  ForgeResult<bool> take() {
    // A run reports in the transaction that ends it. With the runs read first, none can be missed in both.
    const auto open = m_bot.store.open_runs();
    const auto report = m_bot.store.watch().next_report(m_branch);
    if (report) {
      m_effects.emplace_back([this, run = report->run] { m_bot.store.watch().remove_report(run); });
    }
    if (m_repository == nullptr) {
      stop_watching();
      commit();
      return true;
    }
    auto taken = report ? read(*report).map([] { return true; }) : work(open);
    if (taken.value_or(false)) {
      commit();
    }
    return taken;
  }

 private:
  void commit() {
    m_bot.store.transaction([&] {
      m_bot.store.watch().save(m_state);
      if (m_tests) {
        m_bot.store.watch().save(m_branch, *m_tests);
      }
      for (const Decision& effect : m_effects) {
        effect();
      }
    });
  }

  void log(const std::string& text) const {
    log_line(fmt::format("{}: {}: {}", m_branch.repository, m_branch.name, text));
  }

  ForgeResult<> unless_last_try(const ForgeError& error) const {
    if (!m_last_try) {
      return tl::unexpected(error);
    }
    log("giving up on a step: " + error.message);
    return {};
  }

  void stop_watching() {
    m_state.has_new_failures = false;
    for (Breakage& breakage : m_state.breakages) {
      breakage.is_open = false;
    }
  }

  ForgeResult<> read(const BranchReport& report) {
    if (report.kind == BranchReport::Kind::post_merge) {
      return read_post_merge(report);
    }
    if (report.kind == BranchReport::Kind::failed_pull) {
      tell_pulls();
    } else if (const auto found = std::ranges::find(m_state.breakages, report.breakage, &Breakage::id);
               found != m_state.breakages.end()) {
      found->probes.push_back({report.run, report.commit, report.outcomes});
      found->gpu_time = report.gpu_time;
      found->awaited.clear();
    }
    return {};
  }

  // After a force push neither commit leads to the other, and the later push wins.
  Result<CommitLine> advance_tip(const BranchReport& report) {
    TestedAt& tip = m_state.tip;
    auto own = m_history.line(*m_repository, report.commit);
    if (own && !tip.commit.empty() && !own->position(tip.commit)) {
      if (auto known = m_history.line(*m_repository, tip.commit);
          known && (known->position(report.commit) || tip.run > report.run)) {
        return known;
      }
    }
    if (own) {
      tip = {report.commit, report.run};
    }
    return own;
  }

  ForgeResult<> read_post_merge(const BranchReport& report) {
    const auto line = advance_tip(report);
    if (!line) {
      return unless_last_try(watch_error(line.error()));
    }
    m_tests = m_bot.store.watch().tests(m_branch);
    add_report(*m_tests, report, *line);
    follow_tests(m_state, *m_tests, report.commit, *line, m_bot.clock.wall_time());
    const auto failures = current_failures(*m_tests);
    if (std::exchange(m_state.is_red, !failures.empty()) != !failures.empty()) {
      m_effects.emplace_back([this, failures, at = TestedAt{report.commit, report.run}] {
        announce_colour(m_bot, m_state, at, failures);
      });
    }
    m_effects.emplace_back([this] { stop_needless_probes(); });
    return {};
  }

  void stop_needless_probes() const {
    m_bot.queue().stop_runs(
        {m_branch.repository}, StopKind::cancel, "The test no longer fails", [&](const BotRun& run) {
          return run.probe && std::ranges::any_of(m_state.breakages, [&](const Breakage& one) {
                   return !one.is_open && one.id == run.probe->breakage;
                 });
        });
  }

  void tell_pulls() { m_effects.push_back(decide_pull_notices(m_bot, m_history, *m_repository, m_state)); }

  ForgeResult<bool> work(const std::vector<BotRun>& open) {
    std::vector<std::string> running;
    bool is_probing = false;
    for (const BotRun& run : open) {
      if (run.thread.repository == m_branch.repository) {
        is_probing = is_probing || run.probe;
        if (run.is_post_merge() && run.revision.branch == m_branch.name) {
          running.push_back(run.revision.commit);
        }
      }
    }
    const auto is_running = [&](const std::string& commit) {
      return std::ranges::count(running, commit) > 0;
    };
    const bool waits = !m_state.awaited.empty() && std::ranges::all_of(m_state.awaited, is_running);
    if (m_state.has_new_failures && !waits) {
      return sort_new_failures(running).map([] { return true; });
    }
    // A repository has one probe at a time, so that its searches never fill the slots.
    const auto searched = std::ranges::find_if(m_state.breakages, &Breakage::is_open);
    if (is_probing || searched == m_state.breakages.end()) {
      return false;
    }
    return search(*searched).map([] { return true; });
  }

  ForgeResult<> sort_new_failures(const std::vector<std::string>& running) {
    const auto line = m_history.line(*m_repository, m_state.tip.commit);
    if (!line) {
      m_state.has_new_failures = false;
      return unless_last_try(watch_error(line.error()));
    }
    m_tests = m_bot.store.watch().tests(m_branch);
    open_breakages(m_state, *m_tests, *line, running, *m_repository);
    return {};
  }

  ForgeResult<> search(Breakage& breakage) {
    if (!breakage.awaited.empty()) {
      breakage.probes.push_back({0, std::exchange(breakage.awaited, ""), {ProbeOutcome::no_result}});
      return {};
    }
    if (breakage.fingerprinted < breakage.commits.size()) {
      BisectCommit& commit = breakage.commits[breakage.fingerprinted++];
      commit.fingerprint = fingerprint_at(breakage, commit.id);
      return {};
    }
    const auto step = next_search_step(breakage, m_bot.config.limits.gpu_time);
    const auto* probe = std::get_if<BisectProbe>(&step);
    return probe != nullptr ? queue_probe(breakage, *probe) : conclude(breakage, std::get<SearchEnd>(step));
  }

  Result<BotRun> probe_run(const Breakage& breakage, const std::string& commit) const {
    const BranchFailure& failure = breakage.failures.front();
    return m_bot.sources.fetch_push(*m_repository, {{m_branch.repository}, m_branch.name, commit})
        .map([&](const Revision& revision) {
          return BotRun{
              .thread = {m_branch.repository},
              .revision = revision,
              .probe = ProbeRequest{breakage.id, failure.key, failure.error, failure.commit, failure.run},
              .user = "proctor",
              .command = fmt::format("bisect {} of run {}", failure.test, failure.run),
              .request = RunOptions{.selection = {.post_merge = true}, .disable_fail_fast = true},
              .requested = m_bot.clock.wall_time(),
              .gpu_time = breakage.gpu_time};
        });
  }

  // A fingerprint only saves runs, so it stays empty after an error.
  std::string fingerprint_at(const Breakage& breakage, const std::string& commit) const {
    return probe_run(breakage, commit)
        .and_then([&](const BotRun& run) {
          return m_bot.sources.plan(*m_repository, run.revision, *run.request, m_bot.gate().query_for(run));
        })
        .map([](const Preparation& prepared) { return prepared.forecast.fingerprint; })
        .value_or("");
  }

  ForgeResult<> queue_probe(Breakage& breakage, const BisectProbe& probe) {
    auto run = probe_run(breakage, probe.commit);
    if (!run && run.error().kind != ErrorKind::invalid_input) {
      breakage.is_open = false;
      return unless_last_try(watch_error(run.error()));
    }
    if (!run) {
      breakage.probes.push_back({0, probe.commit, {ProbeOutcome::not_built}});
      return {};
    }
    // A repeated test is neither reused nor retried.
    run->request->repeat = probe.runs;
    breakage.awaited = probe.commit;
    m_effects.emplace_back([this, queued = std::move(*run)]() mutable { m_bot.queue().admit(queued); });
    return {};
  }

  ForgeResult<> conclude(Breakage& breakage, const SearchEnd& end) {
    breakage.is_open = false;
    m_effects.emplace_back([this, &breakage, end] {
      const BranchFailure& failure = breakage.failures.front();
      log(fmt::format("{} in {}: {}", printable_line(failure.test), failure.key.stage, end.summary));
      if (breakage.culprit) {
        announce_culprit(m_bot, m_state, breakage);
      }
      if (end.is_confirmed && m_repository->on_failure.waive_pr) {
        hand_over(breakage);
      }
    });
    return end.culprit ? name_culprit(breakage, *end.culprit).map([&] { tell_pulls(); }) : ForgeResult<>{};
  }

  ForgeResult<> name_culprit(Breakage& breakage, const std::string& commit) const {
    breakage.culprit = {commit, m_history.subject(*m_repository, commit)};
    const auto line = m_history.line(*m_repository, m_state.tip.commit);
    if (!line) {
      return unless_last_try(watch_error(line.error()));
    }
    const auto found = std::ranges::find(line->commits(), commit);
    const auto pull = m_bot.forge.merged_pull(m_branch.repository, m_branch.name,
                                              found == line->commits().end()
                                                  ? std::vector{commit}
                                                  : std::vector<std::string>(found, line->commits().end()));
    if (!pull) {
      return unless_last_try(pull.error());
    }
    if (*pull) {
      breakage.culprit->pull = (*pull)->number;
      breakage.culprit->author = (*pull)->author;
    }
    return {};
  }

  // Only the tests that still fail need a waiver, and a step cannot have one.
  void hand_over(const Breakage& breakage) const {
    const CulpritCommit culprit = breakage.culprit.value_or(CulpritCommit{});
    ConfirmedFailure confirmed{.id = breakage.id,
                               .branch = m_branch.name,
                               .error = breakage.failures.front().error.text,
                               .culprit = culprit.commit,
                               .pull = culprit.pull,
                               .author = culprit.author};
    const auto current = current_failures(m_bot.store.watch().tests(m_branch));
    for (const BranchFailure& failure : breakage.failures) {
      const auto latest = std::ranges::find(current, failure.key, &BranchFailure::key);
      if (latest == current.end() || failure.key.test.empty()) {
        continue;
      }
      if (confirmed.tests.empty()) {
        confirmed.commit = latest->commit;
        confirmed.run = latest->run;
      }
      confirmed.tests.push_back({failure.test, failure.key.stage, failure.gpu});
    }
    if (!confirmed.tests.empty()) {
      m_on_confirmed(m_bot, *m_repository, confirmed);
    }
  }

  const Bot& m_bot;
  BranchHistory& m_history;
  const ConfirmedFailureHandler& m_on_confirmed;
  const WatchedBranch& m_branch;
  bool m_last_try;
  const Repository* m_repository = m_bot.config.find(m_branch.repository);
  BranchState m_state = m_bot.store.watch().state(m_branch);
  std::optional<BranchTests> m_tests;  // set if they have changed
  std::vector<Decision> m_effects;
};

}  // namespace

bool BranchWatcher::advance() {
  bool has_advanced = false;
  for (const WatchedBranch& branch : m_bot.store.watch().busy_branches()) {
    has_advanced = advance(branch) || has_advanced;
  }
  return has_advanced;
}

bool BranchWatcher::advance(const WatchedBranch& branch) {
  const Seconds now = m_bot.clock.now();
  Retry& retry = m_retries.try_emplace(branch, Retry{.since = now, .due = now}).first->second;
  if (now < retry.due) {
    return false;
  }
  const auto taken = WatchStep(m_bot, m_history, m_on_confirmed, branch, retry.is_last).take();
  if (taken) {
    m_retries.erase(branch);
    return *taken;
  }
  log_line(fmt::format("{}: {}: will try again: {}", branch.repository, branch.name, taken.error().message));
  ++retry.failures;
  retry.due = now + std::min(k_first_retry_pause * retry.failures, k_longest_retry_pause);
  retry.is_last =
      taken.error().transient ? now - retry.since >= k_longest_outage : retry.failures >= k_most_refusals;
  return false;
}

}  // namespace proctor
