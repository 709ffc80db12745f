#include "server/web/branch_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/frame.hpp"
#include "report/terminal.hpp"
#include "server/web/branch_card.hpp"

namespace proctor {

extern const std::string_view k_branch_cards_html;
extern const std::string_view k_branch_html;
extern const std::string_view k_pager_html;

namespace {

constexpr Seconds k_longest_replaying{0.05};
constexpr size_t k_most_replayed_digests = 1000;
constexpr size_t k_most_failing_rows = 30;
// With more stages than this, their names are written upright, so that the columns can be narrow.
constexpr size_t k_most_wide_columns = 5;

struct GridRow {
  LoggedCommit commit;
  CommitRun run;
  std::optional<RunDigest> digest;
};

struct CellLook {
  const char* tone = "";
  std::string mark;
  std::string text;
};

CellLook cell_look(const StageDigest& stage, bool is_open) {
  if (!stage.gates) {
    return {"quiet", "–", "disabled"};
  }
  if (stage.verdict == Verdict::failed) {
    return {"bad", stage.failed > 1 ? std::to_string(stage.failed) : "✕",
            stage.failed > 0 ? fmt::format("{} of {} failed", stage.failed, counted(stage.tests, "test"))
                             : "failed"};
  }
  if (stage.verdict == Verdict::passed) {
    return stage.flaky > 0 ? CellLook{"good", "~", fmt::format("passed, with {} flaky", stage.flaky)}
                           : CellLook{"good", "✓", "passed"};
  }
  if (stage.verdict == Verdict::running && is_open) {
    return stage.running + stage.finished > 0
               ? CellLook{"busy", "●", fmt::format("running, {} of {} done", stage.finished, stage.tests)}
               : CellLook{"quiet", "○", "waiting"};
  }
  return {"warn", "!", stage.verdict == Verdict::not_run ? "not run" : "no verdict"};
}

std::string failure_anchor(const DigestedFailure& failure) {
  return fmt::format("#failure-{}-{}", failure.ref.stage, failure.ref.test);
}

Json cell_view(const PageContext& context, const GridRow& row, const StageDigest& stage, bool is_open) {
  const CellLook look = cell_look(stage, is_open);
  const std::string filter = stage.failed == 1  ? "&outcome=failed" + failure_anchor(stage.failures.front())
                             : stage.failed > 1 ? "&outcome=failed#tests"
                                                : "#tests";
  return {
      {"href", fmt::format("{}?stage={}{}", context.run_path(row.run.run), url_encoded(stage.name), filter)},
      {"tone", look.tone},
      {"mark", look.mark},
      {"stage", stage.name},
      {"text", stage.failed == 1 ? stage.failures.front().test + " failed" : look.text},
      {"is_failure", stage.verdict == Verdict::failed && stage.gates}};
}

// The columns follow the newest run's plan. Stages that only older runs had come after those.
std::vector<std::string> grid_columns(const std::vector<GridRow>& rows) {
  std::vector<std::string> columns;
  std::set<std::string> known;
  for (const GridRow& row : rows) {
    for (size_t i = 0; row.digest && i < row.digest->stages.size(); ++i) {
      if (const StageDigest& stage = row.digest->stages[i]; stage.gates && known.insert(stage.name).second) {
        columns.push_back(stage.name);
      }
    }
  }
  return columns;
}

Json grid_view(const PageContext& context, const BranchCard& card, const std::vector<GridRow>& rows) {
  const auto columns = grid_columns(rows);
  const auto culprits = card.culprits();
  Json shown = Json::array();
  for (const GridRow& row : rows) {
    const bool is_open =
        row.digest && context.bot.store.run(row.run.run).value_or(BotRun{}).state == RunState::running;
    std::map<std::string_view, const StageDigest*> stages;
    for (size_t i = 0; row.digest && i < row.digest->stages.size(); ++i) {
      stages.emplace(row.digest->stages[i].name, &row.digest->stages[i]);
    }
    Json cells = Json::array();
    for (const std::string& column : columns) {
      const auto stage = stages.find(column);
      cells.push_back(stage == stages.end() ? Json{{"href", ""}}
                                            : cell_view(context, row, *stage->second, is_open));
    }
    Json& view = shown.emplace_back(card.commit_view(row.commit));
    view["is_culprit"] = culprits.contains(row.commit.id);
    view["cells"] = std::move(cells);
  }
  return {
      {"columns", columns}, {"is_dense", columns.size() > k_most_wide_columns}, {"rows", std::move(shown)}};
}

Json failing_view(const PageContext& context, const KnownTip& tip, const GridRow& row) {
  Json tests = Json::array();
  size_t count = 0;
  const RunDigest digest = row.digest.value_or(RunDigest{});
  for (const StageDigest& stage : digest.stages) {
    count += stage.gates ? stage.failed : 0;
    for (size_t i = 0; stage.gates && i < stage.failures.size() && tests.size() < k_most_failing_rows; ++i) {
      const DigestedFailure& failure = stage.failures[i];
      tests.push_back(
          {{"test", failure.test},
           {"stage", failure.stage},
           {"error", failure.error},
           {"href", context.run_path(row.run.run) + failure_anchor(failure)},
           {"history_href", context.history_path(tip.branch.repository, failure.test, tip.branch.name)}});
    }
  }
  if (count == 0) {
    return false;
  }
  return {{"count", with_commas(count)},
          {"commit", short_commit(row.commit.id)},
          {"commit_href", context.forge_links(tip.branch.repository).commit(row.commit.id)},
          {"run", row.run.run},
          {"run_href", context.run_path(row.run.run) + "?outcome=failed#tests"},
          {"more", count > tests.size() ? with_commas(count - tests.size()) : ""},
          {"tests", std::move(tests)}};
}

Json grid_pager_view(const std::string& address, bool is_newest, const std::vector<LoggedCommit>& commits) {
  const bool has_older = commits.size() > k_commits_in_a_page;
  return {{"has_pages", has_older || !is_newest},
          {"newest_href", is_newest ? "" : address},
          {"newer_href", ""},
          {"older_href", has_older ? address + "?from=" + commits[k_commits_in_a_page].id : ""}};
}

}  // namespace

std::optional<RunDigest> BranchPage::digest_of_run(const PageContext& context, const Repository& repository,
                                                   const CommitRun& run, Seconds deadline) {
  if (run.result == CommitResult::untested || run.result == CommitResult::waiting) {
    return std::nullopt;
  }
  auto digest = context.bot.store.boards().digest(run.run);
  if (digest || run.result == CommitResult::running) {
    return digest;
  }
  if (const auto known = m_replayed.find(run.run); known != m_replayed.end()) {
    return known->second;
  }
  if (context.bot.clock.now() >= deadline) {
    return std::nullopt;
  }
  auto store = context.store_of(repository.name);
  const auto record = store ? store->load(run.run).value_or(std::nullopt) : std::nullopt;
  if (m_replayed.size() >= k_most_replayed_digests) {
    m_replayed.clear();
  }
  return m_replayed[run.run] = record ? std::optional(digest_run(*record)) : std::nullopt;
}

WebResponse BranchPage::answer(const PageContext& context, const PageRequest& request) {
  const Bot& bot = context.bot;
  const Repository& repository = *request.repository;
  const std::string name = join(request.names, "/");
  const auto tip = context.tip_of(repository, name);
  if (!tip) {
    return context.notice(404, "There is no such branch",
                          "It has been deleted, or the server does not watch it.");
  }
  const BranchCard card(context, repository, *tip, &m_log);
  const std::string from = request.parameter("from");
  const auto commits =
      from.empty() ? card.commits() : m_log.newest(bot.config, repository, from, k_commits_in_a_page + 1);
  if (commits.empty()) {
    return context.notice(404, "There is no such commit",
                          "'from' must be the whole id of one of the branch's commits.");
  }
  const Seconds deadline = bot.clock.now() + k_longest_replaying;
  const auto row_of = [&](const LoggedCommit& commit) {
    const CommitRun run = card.run_of(commit.id);
    return GridRow{commit, run, digest_of_run(context, repository, run, deadline)};
  };
  const BranchStatus& status = card.status();
  Json failing = status.colour == BranchColour::red && status.last_failure
                     ? failing_view(context, *tip, row_of(card.commits()[*status.last_failure]))
                     : Json(false);
  std::vector<GridRow> rows;
  for (size_t i = 0; i < std::min(commits.size(), k_commits_in_a_page); ++i) {
    rows.push_back(row_of(commits[i]));
  }
  Json heading = card.view();
  static const std::string k_body = fmt::format("{}{}{}", k_branch_cards_html, k_branch_html, k_pager_html);
  return html_page(
      render_page({.title = fmt::format("{} {}", name, heading["colour"]["text"].get<std::string>()),
                   .navigation = context.navigation(&repository),
                   .body = k_body,
                   .view = {{"is_own_page", true},
                            {"cards", Json::array({std::move(heading)})},
                            {"failing", std::move(failing)},
                            {"grid", grid_view(context, card, rows)},
                            {"list_href", fmt::format("{}/runs?repository={}&branch={}", context.root,
                                                      url_encoded(repository.name), url_encoded(name))},
                            {"flaky_href", context.repository_path(repository.name) + "/flaky"},
                            {"pager", grid_pager_view(context.branch_path(repository.name, name),
                                                      from.empty(), commits)}},
                   .live = true}));
}

}  // namespace proctor
