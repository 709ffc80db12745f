#include "server/web/history_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "plan/test_names.hpp"
#include "plan/waiver_match.hpp"
#include "report/html/history_html.hpp"
#include "server/state/branch_state.hpp"
#include "server/state/known_tips.hpp"
#include "store/result_history.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_search = 2000;
constexpr size_t k_most_compared_names = 5000;
constexpr size_t k_most_shown_waivers = 20;
constexpr size_t k_most_kept_lines = 16;

// With `is_exact`, these are only the names that lie within `name`, such as the parameters of a family.
std::vector<std::string> names_meant_by(const std::string& folder, const std::string& name, bool is_exact) {
  const std::string text = name.substr(name.starts_with("./") ? 2 : 0, k_longest_search);
  auto names = or_throw(read_names_containing(folder, text, k_most_candidates));
  std::vector<std::string> within;
  std::ranges::copy_if(names, std::back_inserter(within),
                       [&](const std::string& other) { return is_part_of(other, name); });
  return is_exact || !within.empty() ? within : names;
}

// A case that has never run may still belong to an entry that has.
std::vector<std::string> names_near(const std::string& folder, const std::string& name) {
  const std::string file = name.substr(0, std::min(name.find("::"), k_longest_search));
  auto names = or_throw(read_names_containing(folder, file, k_most_compared_names));
  if (names.empty()) {
    names = or_throw(read_names_containing(folder, "", k_most_compared_names));
  }
  return nearest_names(abridged(name, 500), names);
}

void read_results(const std::string& folder, HistoryView& view) {
  ResultHistory history = or_throw(read_result_history(folder, {view.test, view.branch, view.filter.stage}));
  // The form keeps its stage when another test is looked up.
  if (history.recent.empty() && history.of_branch.empty() && !view.filter.stage.empty()) {
    view.filter.stage.clear();
    history = or_throw(read_result_history(folder, {view.test, view.branch}));
  }
  // A server that watches no branch may not have learnt which is the default.
  if (view.branch.empty() && !history.recent.empty()) {
    const Observation& newest = history.recent.front().seen;
    view.branch = newest.branch.empty() ? newest.series : newest.branch;
    history = or_throw(read_result_history(folder, {view.test, view.branch, view.filter.stage}));
  }
  view.of_branch = std::move(history.of_branch);
  view.recent = std::move(history.recent);
  view.has_older = history.has_older;
}

void find_test(const std::string& folder, bool is_exact, HistoryView& view) {
  const auto is_found = [&] { return !view.recent.empty() || !view.of_branch.empty(); };
  if (!view.test.empty()) {
    read_results(folder, view);
  }
  if (is_found()) {
    return;
  }
  view.candidates = names_meant_by(folder, view.test, is_exact);
  if (view.candidates.size() == 1 && !view.test.empty()) {
    view.typed = std::exchange(view.test, view.candidates.front());
    read_results(folder, view);
    view.candidates.clear();
  } else if (view.candidates.empty() && !view.test.empty()) {
    view.candidates = names_near(folder, view.test);
    view.are_suggestions = true;
  }
}

std::set<std::string> test_and_its_entries(const HistoryView& view) {
  std::set<std::string> names{view.test};
  for (const HistoricResult& result : view.recent) {
    names.insert(result.entry);
  }
  names.erase("");
  return names;
}

void order_by_commit(const PageContext& context, const Repository& repository, const CommitLine& line,
                     HistoryView& view) {
  const auto age_of = [&](const std::string& commit) -> std::optional<size_t> {
    const auto position = line.position(commit);
    return position ? std::optional(line.commits().size() - 1 - *position) : std::nullopt;
  };
  sort_by_commit(view.of_branch, age_of);
  const std::set<std::string> names = test_and_its_entries(view);
  for (const Breakage& breakage : context.bot.store.watch().state({repository.name, view.branch}).breakages) {
    const auto& culprit = breakage.culprit;
    const auto age = culprit ? age_of(culprit->commit) : std::nullopt;
    for (const BranchFailure& failure : breakage.failures) {
      if (culprit && age && names.contains(failure.test)) {
        view.culprits.push_back({failure.key.stage, culprit->commit, *age, culprit->subject, culprit->pull});
      }
    }
  }
}

// A broader name, such as that of a class, can waive a case, but not an entry.
std::vector<Waiver> waivers_naming(const WaiverList& list, const HistoryView& view) {
  std::set<std::string> names = test_and_its_entries(view);
  if (names.size() > 1) {
    std::ranges::move(enclosing_names(view.test), std::inserter(names, names.end()));
  }
  std::vector<Waiver> found;
  for (const WaiverRow& row : list.rows) {
    if (names.contains(row.waiver.test) && found.size() < k_most_shown_waivers) {
      found.push_back(row.waiver);
    }
  }
  return found;
}

const TestRecord* find_test_record(const RunRecord& run, const std::string& stage_name,
                                   const std::string& id) {
  const TestRecord* elsewhere = nullptr;
  const auto named =
      std::ranges::find(run.stages, stage_name,
                        [](const StageRecord& stage) -> const std::string& { return stage.header.name; });
  for (const StageRecord& stage : run.stages) {
    const auto test = std::ranges::find(stage.tests, id, &TestRecord::id);
    if (test == stage.tests.end()) {
      continue;
    }
    if (stage.header.name == stage_name) {
      return &*test;
    }
    // In the run of a reused pass, the test may have been in another shard.
    if (named != run.stages.end() && stage.header.group == named->header.group) {
      elsewhere = &*test;
    }
  }
  return elsewhere;
}

// Returns the last attempt in which the case failed, or else the last that had it.
const Attempt* attempt_with_case(const TestRecord& test, const std::string& id) {
  const Attempt* chosen = nullptr;
  bool has_failed = false;
  for (const Attempt& attempt : test.attempts) {
    const auto result = std::ranges::find(attempt.cases, id, &CaseResult::id);
    if (result != attempt.cases.end() && (went_wrong(result->outcome) || !has_failed)) {
      chosen = &attempt;
      has_failed = went_wrong(result->outcome);
    }
  }
  return chosen != nullptr ? chosen : test.representative_attempt();
}

WebResponse redirect_to(const std::string& address) {
  return {.status = 302, .headers = {{"Location", address}}};
}

}  // namespace

std::shared_ptr<const CommitLine> HistoryPage::line_of(const PageContext& context,
                                                       const Repository& repository,
                                                       const std::string& branch) {
  const Mirror mirror(context.bot.config, repository);
  const std::scoped_lock lock(m_mutex);
  const auto line_up_to = [&](const std::string& tip) -> std::shared_ptr<const CommitLine> {
    if (const auto known = m_lines.find(tip); known != m_lines.end()) {
      return known->second;
    }
    const auto listed =
        is_commit_id(tip)
            ? mirror.top().git({"rev-list", "--first-parent", "--reverse", "--max-count=5000", tip, "--"})
            : fail(ErrorKind::invalid_input, "it is no commit id");
    if (!listed) {
      return nullptr;
    }
    const auto commits = lines(*listed);
    if (m_lines.size() >= k_most_kept_lines) {
      m_lines.clear();
    }
    return m_lines[tip] =
               std::make_shared<CommitLine>(std::vector<std::string>(commits.begin(), commits.end()));
  };
  // A force push back to a tested commit starts no run, so the mirror does not fetch the branch again.
  const auto tip = context.tip_of(repository, branch);
  auto line = tip ? line_up_to(tip->commit) : nullptr;
  line = line ? line : line_up_to(mirror.top().last_fetched(branch));
  return line ? line : std::make_shared<const CommitLine>(std::vector<std::string>{});
}

WebResponse HistoryPage::answer(const std::shared_ptr<BranchWaivers>& waivers, const PageContext& context,
                                const PageRequest& request) {
  const Repository& repository = *request.repository;
  const std::string top = context.repository_path(repository.name);
  const std::string default_branch = default_branch_name(context.bot.store, repository.name);
  const std::string branch = request.parameter("branch");
  HistoryView view{
      .repository = repository.listed_name(),
      .test = request.parameter("test"),
      .branch = branch.empty() ? default_branch : branch,
      .filter = {request.parameter("stage"), request.parameter("outcome"), request.parameter("branch_page"),
                 request.parameter("pull_page"), request.parameter("other_page")},
      .links = {context.root + "/runs/", top + "/pulls/", top + "/log", top + "/waivers",
                context.forge_links(repository.name)}};
  // Opening the store upgrades it, if that is needed.
  if (const auto store = context.store_of(repository.name)) {
    find_test(context.bot.config.store_folder(repository.name), request.parameter("match") == "exact", view);
  }
  if (!view.of_branch.empty()) {
    order_by_commit(context, repository, *line_of(context, repository, view.branch), view);
  }
  if (!view.recent.empty()) {
    const auto list = waivers->get(context, repository, BranchWaivers::Wait::no).list;
    view.waivers = list->branch == view.branch ? waivers_naming(*list, view) : std::vector<Waiver>{};
  }
  return html_page(history_html(view, context.navigation(&repository)));
}

WebResponse log_of_test(const PageContext& context, const PageRequest& request) {
  auto store = context.store_of(request.repository->name);
  const std::string stage = request.parameter("stage");
  const std::string id = request.parameter("test");
  // A pass is reused from the run that ran it, so there is one step at most.
  RunId wanted = parse_integer(request.parameter("run")).value_or(0);
  for (int step = 0; step < 2 && store && wanted != 0; ++step) {
    const auto run = or_throw(store->load(wanted));
    const TestRecord* test = run ? find_test_record(*run, stage, id) : nullptr;
    const Attempt* attempt = test != nullptr ? attempt_with_case(*test, request.parameter("case")) : nullptr;
    if (attempt != nullptr && !attempt->log.empty()) {
      return redirect_to(fmt::format("{}/logs/{}", context.run_path(wanted),
                                     url_encoded(attempt->log.substr(attempt->log.rfind('/') + 1))));
    }
    wanted = test != nullptr ? test->result.reused_from.value_or(0) : 0;
  }
  return context.notice(404, "There is no such log", "The test did not run, or its run is no longer kept.");
}

}  // namespace proctor
