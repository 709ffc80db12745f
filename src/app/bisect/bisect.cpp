#include "app/bisect/bisect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "app/baselines.hpp"
#include "app/evidence/forecast.hpp"
#include "app/run_session.hpp"
#include "base/text.hpp"
#include "git/git.hpp"
#include "git/lineage.hpp"
#include "git/private_checkout.hpp"
#include "git/work_tree.hpp"
#include "process/interrupts.hpp"
#include "store/output_folder.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

// A store, and the name under which it keeps this project's evidence.
struct EvidenceSource {
  std::string state;
  std::string project;
};

UseCaseResult<std::vector<DescribedCommit>> commits_to_search(const Project& project,
                                                              const BisectRequest& request,
                                                              RunObserver& observer) {
  if (!request.test || request.test->empty() || !request.good) {
    return reject("name a test and a commit at which it passes: proctor bisect TEST --good REF");
  }
  if (!is_inside_checkout(project.root)) {
    return reject(fmt::format("{} is in no git checkout, so there are no commits to search", project.root));
  }
  const auto good = resolve_commit(project.root, *request.good);
  const auto bad = resolve_commit(project.root, request.bad.value_or("HEAD"));
  if (!good || !bad) {
    return reject(good ? "--bad: " + bad.error().message : "--good: " + good.error().message);
  }
  if (*good == *bad) {
    return reject(fmt::format("the good and the bad commit are both {:.7}; give --good an older one", *good));
  }
  auto commits = first_parent_range(project.root, *good, *bad);
  if (!commits) {
    return reject("--good: " + commits.error().message);
  }
  if (commits->front().id != *good) {
    observer.on_note(
        fmt::format("{:.7} came in through a merge, so the search starts where it forked, at {:.7}", *good,
                    commits->front().id));
  }
  if (const auto sources = source_state(project.root, {project.state});
      !request.bad && sources && !sources->tracked_changes.empty()) {
    observer.on_note("only commits are tested, so your uncommitted changes play no part");
  }
  return std::move(*commits);
}

// The nodes of a cluster must see the checkout. On this machine it stays outside the project, because pytest
// and other tools look for settings in the folders above.
std::string checkout_folder_prefix(const Project& project, const ExecutorType& executor) {
  Diagnostics ignored;
  const std::string parent =
      executor.info().remote ? project.path(load_config(project, ignored).operator_settings.cluster.journals)
                             : system_temporary_folder();
  return parent + "/proctor-bisect-";
}

// Carries out the steps that the search asks for. Its runs have a store of their own, so they change no
// label, baseline or reuse in the user's.
class Bisection {
 public:
  Bisection(const Project& project, const BisectRequest& request, RunObserver& observer, Store store,
            PrivateCheckout checkout, const std::vector<DescribedCommit>& commits)
      : m_user(project),
        m_request(request),
        m_observer(observer),
        m_user_store(std::move(store)),
        m_checkout(std::move(checkout)) {
    const auto root = std::filesystem::path(m_checkout.top()) / checkout_prefix(project.root);
    m_project = {root.has_filename() ? root : root.parent_path(), project.state + "/bisect"};
    m_result.store = m_project.state;
    for (const DescribedCommit& commit : commits) {
      m_places[commit.id] = m_commits.size();
      m_commits.push_back({commit.id});
      m_result.commits.push_back({commit});
    }
  }

  UseCaseResult<BisectResult> run() {
    if (auto chosen = choose_target(); !chosen) {
      return tl::unexpected(chosen.error());
    }
    const auto searched = search();
    remove_leftovers();
    if (!searched) {
      return left_incomplete(searched.error());
    }
    return std::move(m_result);
  }

 private:
  size_t bad() const { return m_commits.size() - 1; }
  const ExecutorType& executor() const { return *m_request.local.executor; }
  const BisectTarget& target() const { return m_result.target; }

  UseCaseResult<void> choose_target() {
    if (const auto ready = m_checkout.switch_to(m_commits.back().id); !ready) {
      return left_incomplete(ready.error());
    }
    // A typed path counts from the user's folder, so only the user's checkout can turn it into an id.
    BisectRequest request = m_request;
    Diagnostics ignored;
    if (const auto here = find_bisect_targets(m_user, request, ignored); !here.empty()) {
      request.test = here.front().test;
    }
    Diagnostics diagnostics;
    const auto targets = find_bisect_targets({m_project.root, m_user.state}, request, diagnostics);
    m_observer.on_diagnostics(diagnostics);
    if (diagnostics.has_errors()) {
      return reject(diagnostics);
    }
    const auto failed = m_user_store.failed_keys().value_or(std::vector<HistoryKey>{});
    const auto has_failed = std::ranges::find_if(targets, [&](const BisectTarget& one) {
      return std::ranges::any_of(
          failed, [&](const HistoryKey& key) { return key.test == one.test && key.stage == one.stage; });
    });
    m_result.target = has_failed == targets.end() ? targets.front() : *has_failed;
    if (targets.size() > 1) {
      m_observer.on_note(
          fmt::format("{} stages have the test; it runs in {}, unless --stage-list names another",
                      targets.size(), target().stage));
    }
    if (const auto read = fix_baselines(); !read) {
      return left_incomplete(read.error());
    }
    const Catalog catalog = load_catalog(m_user, ignored);
    const std::string name =
        CheckoutInputs({.root = m_user.root, .state = m_user.state, .watch = false}, catalog, executor())
            .project();
    m_sources = {{m_user.state, name}, {m_project.state, "bisect " + name}};
    return {};
  }

  // Takes those that a run of the bad commit has in the user's checkout. The clone has other branches, so the
  // target is named by its tip.
  Result<> fix_baselines() {
    BaselineQuery query{m_commits.back().id};
    for (const auto& [id, commit] : find_target_branch(m_user.root, std::nullopt).commits) {
      query.commit = commit.age == 0 ? id : query.commit;
    }
    Diagnostics ignored;
    return read_baselines({m_project.root, m_user.state}, load_catalog(m_project, ignored), query)
        .map([&](Baselines&& baselines) { m_baselines = std::move(baselines); });
  }

  Result<> search() {
    bool has_surveyed = false;
    while (interrupt_count() == 0) {
      const BisectStep step =
          next_bisect_step(m_commits, results(), m_request.confirmations.value_or(k_default_confirmations));
      const auto* probe = std::get_if<BisectProbe>(&step);
      // The bad end runs first. It gives the error to look for, and the output of the inputs' probes.
      if (!has_surveyed && (probe == nullptr || probe->commit != m_commits.back().id)) {
        has_surveyed = true;
        survey();
      } else if (probe == nullptr) {
        m_result.conclusion = std::get<BisectConclusion>(step);
        return {};
      } else if (auto ran = run_probe(m_places.at(probe->commit), probe->runs); !ran) {
        return ran;
      }
    }
    return fail(ErrorKind::unavailable, "the search was " + describe_interrupt() +
                                            "; start it again, and it uses the results that it has got");
  }

  std::vector<ProbeResult> results() const {
    std::vector<ProbeResult> all;
    for (const CommitEvidence& evidence : m_result.commits) {
      for (const JudgedExecution& execution : evidence.executions) {
        all.push_back({evidence.commit.id, execution.outcome});
      }
      for (const JudgedExecution& known : evidence.stored) {
        all.push_back({evidence.commit.id, known.outcome, true});
      }
    }
    return all;
  }

  // Files that a build has left stay only for further runs at the same commit.
  tl::expected<Planning, JudgedExecution> plan_at(size_t index, int runs) {
    if (std::exchange(m_checked_out, std::nullopt) != index) {
      if (const auto ready = m_checkout.switch_to(m_commits[index].id); !ready) {
        return tl::unexpected(JudgedExecution{ProbeOutcome::not_built, ready.error().message});
      }
    }
    m_checked_out = index;
    // Planning only reads a store, and the user's has the durations.
    auto planning = plan_bisect_target({m_project.root, m_user.state}, m_request, target(), runs);
    if (planning) {
      planning->catalog->baselines = m_baselines;
    }
    return planning;
  }

  Result<> run_probe(size_t index, int runs) {
    CommitEvidence& evidence = m_result.commits[index];
    m_observer.on_note(fmt::format("{} at {:.7} ({})", counted(static_cast<size_t>(runs), "run"),
                                   evidence.commit.id, evidence.commit.subject));
    const auto planning = plan_at(index, runs);
    if (!planning) {
      evidence.executions.push_back(planning.error());
      return {};
    }
    RunSetup setup{.options = m_request.options,
                   .jobs = m_request.jobs,
                   .scope = {m_sources.back().project},
                   .series = "bisect"};
    setup.options.reuse = !setup.options.disable_reuse;  // for the steps
    setup.options.disable_fail_fast = true;
    setup.listeners = {&m_observer.on_run_start()};
    const auto finished = execute_run(m_project, *planning, executor(), setup);
    m_observer.on_run_end();
    if (!finished) {
      return fail(finished.error());
    }
    const RunRecord& record = finished->record;
    m_result.runs.push_back(record.header.id);
    if (!m_error && index == bad()) {
      remember_failure(record);
    }
    for (JudgedExecution& execution : judge_probe(record, target().test, m_error)) {
      const ProbeOutcome outcome = execution.outcome;
      m_result.executions += outcome == ProbeOutcome::not_built || outcome == ProbeOutcome::no_result ? 0 : 1;
      evidence.executions.push_back(std::move(execution));
    }
    return {};
  }

  void remember_failure(const RunRecord& record) {
    m_error = first_error(record, target().test);
    m_result.error = m_error ? m_error->text : "";
    for (const StageRecord& stage : record.stages) {
      if (!stage.header.only_needed && !stage.tests.empty()) {
        m_history_key = history_key(record, stage, stage.tests.front());
      }
    }
  }

  // Takes the commit's fingerprint, and looks for a pass that has it.
  void survey(size_t index) {
    std::vector<JudgedExecution>& stored = m_result.commits[index].stored;
    const auto planning = plan_at(index, 1);
    if (!planning) {
      stored.push_back(planning.error());
      return;
    }
    ReuseForecaster forecaster(m_project, *planning, executor());
    for (const EvidenceSource& source : m_sources) {
      forecaster.read_evidence_of(source.state, source.project);
      const TestForecast forecast = whole_forecast(planning->plan, forecaster.of(planning->plan));
      m_commits[index].fingerprint = forecast.fingerprint;
      if (forecast.proof && uses_stored_results()) {
        stored.push_back({ProbeOutcome::passed, describe_stored(source, forecast.proof->run)});
        return;
      }
    }
  }

  // Joins the test's shards. The proof is kept only if each of them has passed.
  static TestForecast whole_forecast(const Plan& plan, const ReuseForecast& forecast) {
    TestForecast whole;
    bool is_proven = true;
    for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
      if (plan.stages[stage].only_needed || plan.stages[stage].tests.empty()) {
        continue;
      }
      const TestForecast& shard = forecast.of({stage, 0});
      if (shard.fingerprint.empty()) {
        return {};
      }
      whole.fingerprint += shard.fingerprint;
      is_proven = is_proven && shard.proof && shard.proof->outcome == Outcome::passed;
      whole.proof = is_proven ? shard.proof : std::nullopt;
    }
    return whole;
  }

  // Commits between two with the same fingerprint are not looked at: what they change, they also undo.
  void survey_between(size_t low, size_t high) {
    const std::string& fingerprint = m_commits[low].fingerprint;
    if (!fingerprint.empty() && fingerprint == m_commits[high].fingerprint) {
      for (size_t index = low + 1; index < high; ++index) {
        m_commits[index].fingerprint = fingerprint;
      }
    } else if (high > low + 1 && interrupt_count() == 0) {
      const size_t middle = (low + high) / 2;
      survey(middle);
      survey_between(low, middle);
      survey_between(middle, high);
    }
  }

  void survey() {
    m_observer.on_note("comparing the test's inputs in " + counted(bad(), "commit"));
    m_checked_out.reset();
    survey(bad());
    survey(0);
    survey_between(0, bad());
    m_result.relevant = count_relevant_commits(m_commits);
    if (m_history_key && m_error && uses_stored_results()) {
      add_history(m_sources.front(), m_user_store);
      if (auto own = Store::open(m_project.state)) {
        add_history(m_sources.back(), *own);
      }
    }
  }

  // Results at the very commits narrow the range even where the fingerprints differ, as after a build.
  void add_history(const EvidenceSource& source, Store& store) {
    for (const Observation& seen : store.observations(*m_history_key).value_or(std::vector<Observation>{})) {
      const auto place = m_places.find(seen.commit);
      if (place == m_places.end() || place->second == bad() || !seen.clean || !seen.base.empty()) {
        continue;
      }
      std::vector<JudgedExecution>& stored = m_result.commits[place->second].stored;
      const bool has_failed = seen.passes == 0 && seen.error && is_same_failure(*seen.error, *m_error);
      if (stored.empty() && (has_failed || (seen.passes > 0 && seen.waived.empty()))) {
        stored.push_back(
            {has_failed ? ProbeOutcome::failed : ProbeOutcome::passed, describe_stored(source, seen.run)});
      }
    }
  }

  bool uses_stored_results() const { return !m_request.options.disable_reuse; }
  std::string describe_stored(const EvidenceSource& source, RunId run) const {
    if (source.state == m_user.state) {
      return fmt::format("run {}", run);
    }
    return std::ranges::count(m_result.runs, run) > 0 ? "a run with the same inputs" : "an earlier search";
  }

  // The steps' outputs and the cache of digests belong to the checkout's path, which no later search has.
  void remove_leftovers() const {
    try {
      remove_step_outputs(m_project.state, m_result.runs);
      std::filesystem::remove_all(m_project.state + "/digests");
    } catch (const std::filesystem::filesystem_error& error) {
      m_observer.on_note(fmt::format("some files of the search were not removed: {}", error.what()));
    }
  }

  const Project& m_user;
  const BisectRequest& m_request;
  RunObserver& m_observer;
  Store m_user_store;
  PrivateCheckout m_checkout;
  std::optional<size_t> m_checked_out;
  Project m_project;
  std::vector<EvidenceSource> m_sources;  // the user's store, and then that of the searches
  std::vector<BisectCommit> m_commits;
  std::map<std::string, size_t> m_places;
  Baselines m_baselines;  // the same at every commit
  std::optional<ErrorFingerprint> m_error;
  std::optional<HistoryKey> m_history_key;
  BisectResult m_result;
};

}  // namespace

UseCaseResult<BisectResult> bisect(const Project& project, const BisectRequest& request,
                                   RunObserver& observer) {
  const auto commits = commits_to_search(project, request, observer);
  if (!commits) {
    return tl::unexpected(commits.error());
  }
  auto store = Store::open(project.state);
  if (!store) {
    return left_incomplete(store.error());
  }
  catch_interrupts();
  auto checkout = checkout_top(project.root).and_then([&](const std::string& top) {
    return PrivateCheckout::create(top, checkout_folder_prefix(project, *request.local.executor));
  });
  if (!checkout) {
    return left_incomplete(checkout.error());
  }
  return Bisection(project, request, observer, std::move(*store), std::move(*checkout), *commits).run();
}

}  // namespace proctor
