#include "server/web/front_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "report/html/frame.hpp"
#include "server/watch/breakages.hpp"
#include "server/web/branch_card.hpp"
#include "server/web/run_table.hpp"

namespace proctor {

extern const std::string_view k_front_html;
extern const std::string_view k_branch_cards_html;
extern const std::string_view k_other_branches_html;
extern const std::string_view k_run_tables_html;

namespace {

// A card needs git, so only this many branches get one.
constexpr size_t k_most_branch_cards = 8;
constexpr size_t k_most_front_queue_rows = 100;
constexpr size_t k_recent_runs = 20;

struct FrontBranch {
  const Repository* repository = nullptr;
  KnownTip tip;
  RunId last_run = 0;
  BranchColour colour = BranchColour::unknown;
};

// The default branches come first, then the red ones, and then those that were pushed to last.
std::vector<FrontBranch> front_branches(const PageContext& context) {
  const Bot& bot = context.bot;
  std::vector<FrontBranch> branches;
  for (const Repository& repository : bot.config.repositories) {
    for (const KnownTip& tip : known_tips(bot.store, bot.config, repository, bot.clock.wall_time())) {
      branches.push_back({&repository, tip,
                          bot.store.boards().last_post_merge(tip.branch).value_or(ListedRun{}).id,
                          BranchCard(context, repository, tip, nullptr).status().colour});
    }
  }
  std::ranges::stable_sort(branches, {}, [](const FrontBranch& one) {
    return std::tuple(!one.tip.is_default, one.colour != BranchColour::red,
                      one.tip.is_default ? 0 : -one.last_run);
  });
  return branches;
}

Json unlisted_repositories(const ServerConfig& config, const std::vector<FrontBranch>& branches) {
  Json names = Json::array();
  for (const Repository& repository : config.repositories) {
    if (repository.post_merge && std::ranges::count(branches, &repository, &FrontBranch::repository) == 0) {
      names.push_back(repository.listed_name());
    }
  }
  return names;
}

// A search passes and fails on old commits, which would read as the state of its branch.
std::vector<BotRun> recent_runs(BotStore& store) {
  auto runs = store.ended_runs(static_cast<int>(k_recent_runs + k_most_probes));
  std::erase_if(runs, [](const BotRun& run) { return run.probe.has_value(); });
  runs.resize(std::min(runs.size(), k_recent_runs));
  return runs;
}

Json front_tables(const PageContext& context) {
  auto open = context.bot.queue().in_order();
  const QueueOutlook outlook = queue_outlook(context.bot, open);
  const size_t count = open.size();
  open.resize(std::min(count, k_most_front_queue_rows));
  Json queue = run_table(context, "Queue", open, "Nothing is running or waiting.", outlook);
  queue["count"] = with_commas(count);
  queue["more"] = {
      {"label", count > open.size() ? "The rest of the queue, and the clusters" : "Clusters and GPUs"},
      {"href", context.root + "/queue"}};
  Json recent = run_table(context, "Recent runs", recent_runs(context.bot.store), "No run has finished yet.");
  recent["more"] = {{"label", "All runs"}, {"href", context.root + "/runs"}};
  return Json::array({std::move(queue), std::move(recent)});
}

}  // namespace

WebResponse FrontPage::answer(const PageContext& context, const PageRequest& /*request*/) {
  const auto branches = front_branches(context);
  Json cards = Json::array();
  Json others = Json::array();
  for (const FrontBranch& branch : branches) {
    const bool has_card =
        cards.size() < k_most_branch_cards && (branch.tip.is_default || branch.last_run != 0);
    const BranchCard card(context, *branch.repository, branch.tip, has_card ? &m_log : nullptr);
    (has_card ? cards : others).push_back(has_card ? card.view() : card.heading_view());
  }
  static const std::string k_body =
      fmt::format("{}{}{}{}", k_front_html, k_branch_cards_html, k_other_branches_html, k_run_tables_html);
  return html_page(
      render_page({.title = "Branches",
                   .navigation = context.navigation(nullptr),
                   .body = k_body,
                   .view = {{"watches_nothing",
                             std::ranges::none_of(context.bot.config.repositories, &Repository::post_merge)},
                            {"unlisted", unlisted_repositories(context.bot.config, branches)},
                            {"is_own_page", false},
                            {"cards", std::move(cards)},
                            {"has_others", !others.empty()},
                            {"others", std::move(others)},
                            {"tables", front_tables(context)}},
                   .live = true}));
}

}  // namespace proctor
