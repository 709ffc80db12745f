#include "report/html/run_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "report/failures.hpp"
#include "report/html/sections.hpp"
#include "report/html/text_views.hpp"
#include "report/observation_text.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace proctor {

extern const std::string_view k_run_html;

namespace {

constexpr size_t k_max_table_rows = 500;
constexpr size_t k_max_notices = 50;

// Keeps the first rows of a table that could have a row for every test, and counts the rest. The page's list
// of all tests shows those.
class CappedRows {
 public:
  void add(const auto& make_row) {
    if (m_count++ < k_max_table_rows) {
      m_rows.push_back(make_row());
    }
  }
  Json view() && {
    return m_count == 0 ? Json()
                        : Json{{"count", with_commas(m_count)},
                               {"more", m_count > m_rows.size() ? with_commas(m_count - m_rows.size()) : ""},
                               {"rows", std::move(m_rows)}};
  }

 private:
  size_t m_count = 0;
  Json m_rows = Json::array();
};

struct TileCounts {
  StateCounts tests;
  StateCounts steps;
};

// The bot's comment leaves steps out of its counts, and the other reports of a run include them.
TileCounts sum_counts(const RunRecord& run, const std::vector<StageCounts>& counts, bool as_in_comment) {
  TileCounts totals;
  for (size_t i = 0; i < counts.size(); ++i) {
    StateCounts& sum = as_in_comment && run.stages[i].header.step ? totals.steps : totals.tests;
    for (const auto& [state, count] : counts[i].total) {
      sum[state] += count;
    }
  }
  return totals;
}

Json tiles_view(const StateCounts& counts) {
  Json tiles = Json::array();
  for (const auto& [state, count] : counts) {
    tiles.push_back(badge_view(state.text()));
    tiles.back()["count"] = with_commas(count);
    tiles.back()["one"] = count == 1;
  }
  return tiles;
}

std::vector<PageFact> facts_of(const RunRecord& run, const RunPageOptions& options) {
  const RunHeader& header = run.header;
  std::vector<PageFact> facts = options.origin;
  const auto add = [&](const std::string& name, const std::string& value) {
    facts.push_back({name, {{value}}});
  };
  if (facts.empty()) {
    add("Change", header.series == header.commit ? "" : header.series);
    add("Commit", short_commit(header.commit) + (header.dirty ? " with uncommitted changes" : ""));
  }
  for (const auto& [key, value] : header.job.labels) {
    add(key, value);
  }
  add("Started", page_time(header.started));
  add("Took", run.end.verdict == Verdict::running ? "" : format_duration(run.end.duration));
  return facts;
}

Json progress_view(const RunRecord& run, Seconds elapsed, const RunPageOptions& options) {
  if (run.end.verdict != Verdict::running) {
    return nullptr;
  }
  size_t all = 0;
  size_t finished = 0;
  for (const StageRecord& stage : run.stages) {
    all += stage.tests.size();
    finished += static_cast<size_t>(std::ranges::count(stage.tests, true, &TestRecord::finished));
  }
  const auto& rest = options.expected_rest;
  return {{"all", all},
          {"finished", finished},
          {"elapsed", options.now ? elapsed_view(elapsed) : Json()},
          {"rest", !rest                ? ""
                   : *rest > Seconds(0) ? "It should end in " + rough_duration(*rest) + "."
                                        : "It is taking longer than expected."}};
}

Json notes_view(const RunRecord& run) {
  auto notes = run_caveats(run);
  for (const MissedFailure& miss : missed_failures(run)) {
    notes.push_back("Reuse missed a failure: " + describe_miss(run, miss));
  }
  const size_t shown = std::min(run.notices.size(), k_max_notices);
  for (size_t i = 0; i < shown; ++i) {
    // A retired GPU is both a notice and a caveat.
    if (std::ranges::count(notes, run.notices[i] + ".") == 0) {
      notes.push_back(run.notices[i]);
    }
  }
  if (run.notices.size() > shown) {
    notes.push_back(fmt::format("And {}.", counted(run.notices.size() - shown, "more notice")));
  }
  return notes;
}

std::string_view stage_state(const RunRecord& run, const StageRecord& stage) {
  const bool waits =
      run.end.verdict == Verdict::running && !stage.finished && stage.verdict != Verdict::running;
  return waits ? "waiting" : to_string(stage.verdict);
}

Json stages_view(const RunRecord& run, const std::vector<StageCounts>& counts) {
  std::vector<size_t> order(run.stages.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    const Verdict verdict = run.stages[index].verdict;
    return verdict == Verdict::failed ? 0 : verdict == Verdict::passed ? 2 : 1;
  });
  Json rows = Json::array();
  for (const size_t index : order) {
    const StageRecord& stage = run.stages[index];
    const StageHeader& header = stage.header;
    Seconds time{};
    for (const TestRecord& test : stage.tests) {
      time += test.duration();
    }
    const std::string hardware =
        header.gpu == k_all_gpus ? "all GPUs"
        : header.gpus == 0
            ? "CPU"
            : fmt::format("{} × {}", header.gpus, header.gpu == k_any_gpu ? "any GPU" : header.gpu);
    rows.push_back(
        {{"index", index},
         {"name", header.name},
         {"verdict", badge_view(stage_state(run, stage))},
         {"hardware", hardware + (header.nodes > 1 ? fmt::format(", {} nodes", header.nodes) : "")},
         {"tally", header.step ? "a step" : describe(counts[index].total)},
         {"reason", stage.reason},
         {"time", time > Seconds(0) ? format_duration(time) : ""}});
  }
  return rows;
}

Json waived_view(const RunRecord& run, const ForgeLinks& forge) {
  CappedRows rows;
  for (const StageRecord& stage : run.stages) {
    const auto add = [&](const std::string& id, Outcome outcome, const AppliedWaiver& waiver) {
      rows.add([&] {
        return Json{{"id", id},
                    {"stage", stage.header.name},
                    {"outcome", badge_view(to_string(outcome))},
                    {"marker", to_string(waiver.marker)},
                    {"reason", pieces_view(forge.with_bug_links(waiver.reason))},
                    {"where", to_string(waiver.where)}};
      });
    };
    for (const TestRecord& test : stage.tests) {
      if (test.result.waiver) {
        add(test.id, test.result.outcome, *test.result.waiver);
        continue;
      }
      for (const CaseResult& result : test.cases(run.is_repeated(test))) {
        if (result.waiver) {
          add(result.id, result.outcome, *result.waiver);
        }
      }
    }
  }
  return std::move(rows).view();
}

Json reused_view(const RunRecord& run, const LinkPrefixes& links) {
  CappedRows rows;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (const auto source = test.result.reused_from) {
        rows.add([&] {
          return Json{{"id", test.id},
                      {"stage", stage.header.name},
                      {"source", *source},
                      {"href", link_to(links.run, std::to_string(*source))}};
        });
      }
    }
  }
  return std::move(rows).view();
}

Json metrics_view(const RunRecord& run, const LinkPrefixes& links) {
  CappedRows rows;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const Metric& metric : latest_metrics(test)) {
        rows.add([&] {
          return Json{
              {"id", test.id},       {"href", link_to(links.history, test.id)},  {"stage", stage.header.name},
              {"name", metric.name}, {"value", fmt::format("{}", metric.value)}, {"unit", metric.unit}};
        });
      }
    }
  }
  return std::move(rows).view();
}

std::vector<std::string> folders_of(const RunRecord& run) {
  std::set<std::string> folders{run.header.root, run.header.store, run.header.resume_folder};
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const Attempt& attempt : test.attempts) {
        folders.insert(attempt.log.substr(0, attempt.log.rfind('/')));
      }
    }
  }
  return {folders.begin(), folders.end()};
}

// A reader sees from the tab of a run that goes on whether anything has failed yet.
std::string run_title(const RunRecord& run) {
  const size_t failed = run.end.verdict == Verdict::running ? failures_by_urgency(run).size() : 0;
  return fmt::format("{} {}{} · {}", run_name(run.header), replace_all(to_string(run.end.verdict), "_", " "),
                     failed > 0 ? ", " + counted(failed, "failure") : "", run.header.project);
}

}  // namespace

std::string run_html(const RunRecord& run, const RunPageOptions& options) {
  const RunHeader& header = run.header;
  const LinkPrefixes& links = options.links;
  const Seconds elapsed = options.now.value_or(header.started) - header.started;
  const Timeline timeline = timeline_of(run, elapsed);
  const auto cards = failures_to_show(run);
  const auto counts = count_stages(run);
  const TileCounts sums = sum_counts(run, counts, options.links.any());
  return render_page({.title = run_title(run),
                      .navigation = options.navigation,
                      .body = k_run_html,
                      .view = {{"run_name", run_name(header)},
                               {"project", header.project},
                               {"run_verdict", badge_view(to_string(run.end.verdict))},
                               {"partial", !run.full()},
                               {"facts", facts_view(facts_of(run, options))},
                               {"progress", progress_view(run, elapsed, options)},
                               {"tiles", tiles_view(sums.tests)},
                               {"step_tiles", tiles_view(sums.steps)},
                               {"notes", notes_view(run)},
                               {"failures", failures_view(run, cards, options)},
                               {"running", running_view(run, elapsed, options)},
                               {"stages", stages_view(run, counts)},
                               {"timeline", timeline_view(run, timeline)},
                               {"reused", reused_view(run, links)},
                               {"waived", waived_view(run, options.forge)},
                               {"metrics", metrics_view(run, links)},
                               {"artifacts", artifacts_view(run, links, options.folder)}},
                      .data = tests_data(run, counts, timeline, cards, links),
                      .private_folders = links.any() ? folders_of(run) : std::vector<std::string>{},
                      .live = options.live});
}

}  // namespace proctor
