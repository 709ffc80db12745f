#include "server/web/branch_card.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/frame.hpp"
#include "report/html/page_parts.hpp"
#include "report/terminal.hpp"
#include "server/state/run_digest.hpp"
#include "server/watch/breakages.hpp"

namespace proctor {
namespace {

// How far back the last green commit is looked for.
constexpr size_t k_deepest_log = 2000;
constexpr size_t k_most_shown_breakages = 10;
constexpr size_t k_most_shown_candidates = 8;
constexpr size_t k_most_breakage_bytes = 300;

Json colour_view(BranchColour colour) {
  const auto view = [](const char* text, const char* tone) { return Json{{"text", text}, {"tone", tone}}; };
  switch (colour) {
    case BranchColour::green:
      return view("is green", "good");
    case BranchColour::red:
      return view("is red", "bad");
    case BranchColour::testing:
      return view("is being tested", "busy");
    case BranchColour::unconfirmed:
      return view("may have moved on", "warn");
    case BranchColour::unknown:
      break;
  }
  return view("has no verdict", "warn");
}

Json commit_result_view(CommitResult result) {
  constexpr std::array k_texts{"not tested", "waiting", "running", "passed", "failed", "no verdict"};
  const char* text = k_texts.at(static_cast<size_t>(result));
  return {{"text", text}, {"tone", result == CommitResult::untested ? "quiet" : tone_of(text)}};
}

}  // namespace

BranchCard::BranchCard(const PageContext& context, const Repository& repository, KnownTip tip, CommitLog* log)
    : m_context(context),
      m_repository(repository),
      m_tip(std::move(tip)),
      m_links(context.forge_links(repository.name)),
      m_watch(context.bot.store.watch().state(m_tip.branch)) {
  // One commit more than a page tells whether there is a next page.
  read(log, k_commits_in_a_page + 1);
  if (!m_status.last_green && m_commits.size() > k_commits_in_a_page) {
    read(log, k_deepest_log);
  }
}

void BranchCard::read(CommitLog* log, size_t depth) {
  m_commits = log != nullptr ? log->newest(m_context.bot.config, m_repository, m_tip.commit, depth)
                             : std::vector<LoggedCommit>{};
  if (m_commits.empty()) {
    const auto last = m_context.bot.store.boards().last_post_merge(m_tip.branch);
    if (log != nullptr && last && last->commit != m_tip.commit) {
      m_commits = log->newest(m_context.bot.config, m_repository, last->commit, depth);
    }
    m_commits.insert(m_commits.begin(), {m_tip.commit});
  }
  std::vector<std::string> ids(m_commits.size());
  std::ranges::transform(m_commits, ids.begin(), &LoggedCommit::id);
  m_status = assess_branch(
      m_tip, ids, [this](const std::string& commit) { return run_of(commit); }, m_watch);
}

CommitRun BranchCard::run_of(const std::string& commit) const {
  BoardTable& boards = m_context.bot.store.boards();
  const auto run = boards.last_post_merge(m_tip.branch, commit);
  if (!run) {
    return {};
  }
  if (run->standing == "running") {
    return {boards.digest(run->id).value_or(RunDigest{}).has_failure() ? CommitResult::failed
                                                                       : CommitResult::running,
            run->id};
  }
  return {run->standing == "waiting"  ? CommitResult::waiting
          : run->standing == "passed" ? CommitResult::passed
          : run->standing == "failed" ? CommitResult::failed
                                      : CommitResult::no_verdict,
          run->id};
}

std::set<std::string> BranchCard::culprits() const {
  std::set<std::string> commits;
  for (const Breakage& breakage : m_watch.breakages) {
    if (breakage.culprit) {
      commits.insert(breakage.culprit->commit);
    }
  }
  return commits;
}

LoggedCommit BranchCard::find_commit(const std::string& id) const {
  const auto found = std::ranges::find(m_commits, id, &LoggedCommit::id);
  return found != m_commits.end() ? *found : LoggedCommit{id};
}

Json BranchCard::commit_view(const LoggedCommit& commit) const {
  const CommitRun run = run_of(commit.id);
  return {{"id", short_commit(commit.id)},
          {"href", m_links.commit(commit.id)},
          {"title", commit.subject},
          {"subject", linked_text_view(m_links, commit.subject)},
          {"author", commit.author},
          {"time", commit.time == WallTime{} ? "" : page_time(commit.time)},
          {"result", commit_result_view(run.result)},
          {"run", run.run != 0 ? std::to_string(run.run) : ""},
          {"run_href", run.run != 0 ? m_context.run_path(run.run) : ""}};
}

std::string BranchCard::explanation() const {
  switch (m_status.tip.result) {
    case CommitResult::untested:
      return "No run has tested its tip.";
    case CommitResult::waiting:
      return "The run of its tip is waiting in the queue.";
    case CommitResult::running:
      return "The run of its tip has no verdict yet.";
    case CommitResult::no_verdict:
      return "The run of its tip ended without a verdict.";
    default:
      return m_status.colour != BranchColour::unconfirmed
                 ? ""
                 : "This commit has passed, but git has not confirmed that it is still the tip.";
  }
}

Json BranchCard::facts_view() const {
  Json facts = Json::array();
  const auto add = [&](const char* name, size_t position) {
    facts.push_back({{"name", name}, {"commit", commit_view(m_commits[position])}});
  };
  add("Tip", 0);
  if (m_status.colour == BranchColour::red && m_status.red_since) {
    // Commits without a verdict may lie between the last pass and the first failure.
    const size_t before = *m_status.red_since + 1;
    const bool is_exact = m_status.last_green == before ||
                          (before == m_commits.size() && before < k_deepest_log) ||
                          culprits().contains(m_commits[before - 1].id);
    add(is_exact ? "Red since" : "Red at least since", *m_status.red_since);
  }
  if (m_status.last_green > 0U) {
    add("Last green", *m_status.last_green);
  }
  return facts;
}

Json BranchCard::search_view(const Breakage& breakage) const {
  const auto [ending, candidates] = search_progress(breakage, m_context.bot.config.limits.gpu_time);
  const std::string runs = counted(breakage.probes.size(), "run");
  Json shown = Json::array();
  for (size_t i = 0; i < std::min(candidates.size(), k_most_shown_candidates); ++i) {
    shown.push_back(commit_view(find_commit(candidates[i])));
  }
  const std::string state = !ending.empty() ? fmt::format("No culprit after {}: {}.", runs, ending)
                            : breakage.probes.empty()
                                ? "The search for the culprit has begun."
                                : fmt::format("The search for the culprit has had {}.", runs);
  return {{"state", state},
          {"runs_href", fmt::format("{}/runs?repository={}&branch={}&kind=search", m_context.root,
                                    url_encoded(m_repository.name), url_encoded(m_tip.branch.name))},
          {"count", candidates.empty() ? "" : counted(candidates.size(), "candidate")},
          {"more", candidates.size() > shown.size() ? with_commas(candidates.size() - shown.size()) : ""},
          {"candidates", std::move(shown)}};
}

Json BranchCard::breakage_view(const Breakage& breakage) const {
  const BranchFailure& failure = breakage.failures.front();
  Json view{
      {"key", breakage.id},
      {"test", abridged(failure.test, k_most_breakage_bytes)},
      {"test_href", m_context.history_path(m_repository.name, failure.test, m_tip.branch.name)},
      {"stage", failure.key.stage},
      {"others", breakage.failures.size() > 1 ? counted(breakage.failures.size() - 1, "more test") : ""},
      {"error", abridged(failure.error.text, k_most_breakage_bytes)},
      {"culprit", false},
      {"search", breakage.culprit ? Json(false) : search_view(breakage)}};
  if (const auto& culprit = breakage.culprit) {
    LoggedCommit commit = find_commit(culprit->commit);
    commit.subject = abridged(culprit->subject, k_most_breakage_bytes);
    commit.author = culprit->author.empty() ? commit.author : culprit->author;
    view["culprit"] = commit_view(commit);
    view["culprit"]["pull"] = culprit->pull != 0 ? std::to_string(culprit->pull) : "";
    view["culprit"]["pull_href"] = m_links.pull(culprit->pull);
  }
  return view;
}

Json BranchCard::heading_view() const {
  return {{"repository", m_repository.listed_name()},
          {"branch", m_tip.branch.name},
          {"branch_href", m_context.branch_path(m_repository.name, m_tip.branch.name)},
          {"colour", colour_view(m_status.colour)}};
}

Json BranchCard::view() const {
  const bool is_red = m_status.colour == BranchColour::red;
  Json breakages = Json::array();
  for (const Breakage& breakage : m_watch.breakages) {
    if (is_red && !breakage.ended && breakages.size() < k_most_shown_breakages) {
      breakages.push_back(breakage_view(breakage));
    }
  }
  Json recent = Json::array();
  for (size_t i = 0; i < std::min(m_commits.size(), k_commits_in_a_page); ++i) {
    recent.push_back({{"id", short_commit(m_commits[i].id)},
                      {"result", commit_result_view(run_of(m_commits[i].id).result)}});
  }
  Json view = heading_view();
  view.update(Json{{"explanation", explanation()},
                   {"facts", facts_view()},
                   {"lacks_search", is_red && breakages.empty()},
                   {"breakages", std::move(breakages)},
                   {"recent", std::move(recent)}});
  return view;
}

}  // namespace proctor
