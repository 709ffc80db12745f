#include "report/html/run_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "record/gpu_notes.hpp"
#include "report/analysis_text.hpp"
#include "report/case_rows.hpp"
#include "report/failures.hpp"
#include "report/gpu_usage.hpp"
#include "report/html/sections.hpp"
#include "report/observation_text.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace proctor {

extern const std::string_view k_run_html;

namespace {

constexpr size_t k_max_table_rows = 500;
constexpr size_t k_max_notices = 50;
constexpr size_t k_longest_note = 500;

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

const std::vector<Metric>& latest_metrics(const TestRecord& test) {
  static const std::vector<Metric> none;
  const Attempt* attempt =
      test.result.outcome == Outcome::flaky ? &test.attempts.back() : test.representative_attempt();
  return attempt != nullptr ? attempt->metrics : none;
}

std::string_view state_of(const TestRecord& test) {
  return test.running.empty() ? to_string(test.result.outcome) : "running";
}

Json tally_view(const RunRecord& run) {
  std::map<std::pair<int, std::string_view>, size_t, std::greater<>> counts;
  for (const StageRecord& stage : run.stages) {
    for (const CaseRow& row : case_rows(run, stage)) {
      const bool is_running = row.test != nullptr && !row.is_inner && !row.test->running.empty();
      ++counts[{severity(row.result.outcome), is_running ? "running" : to_string(row.result.outcome)}];
    }
  }
  Json tiles = Json::array();
  for (const auto& [kind, count] : counts) {
    tiles.push_back(badge_view(kind.second));
    tiles.back()["count"] = with_commas(count);
  }
  return tiles;
}

Json facts_view(const RunRecord& run) {
  const RunHeader& header = run.header;
  Json facts = Json::array();
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) {
      facts.push_back({{"name", name}, {"value", value}});
    }
  };
  add("Change", header.series == header.commit ? "" : header.series);
  add("Commit", short_commit(header.commit) + (header.dirty ? " with uncommitted changes" : ""));
  for (const auto& [key, value] : header.job.labels) {
    add(key.c_str(), value);
  }
  add("Started", page_time(header.started));
  add("Took", run.end.verdict == Verdict::running ? "" : format_duration(run.end.duration));
  return facts;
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

Json stages_view(const RunRecord& run) {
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
         {"verdict", badge_view(to_string(stage.verdict))},
         {"hardware", hardware + (header.nodes > 1 ? fmt::format(", {} nodes", header.nodes) : "")},
         {"tally", describe(totals(run, stage))},
         {"reason", stage.reason},
         {"time", time > Seconds(0) ? format_duration(time) : ""}});
  }
  return rows;
}

Json waived_view(const RunRecord& run) {
  CappedRows rows;
  for (const StageRecord& stage : run.stages) {
    const auto add = [&](const std::string& id, Outcome outcome, const AppliedWaiver& waiver) {
      rows.add([&] {
        return Json{{"id", id},
                    {"stage", stage.header.name},
                    {"outcome", badge_view(to_string(outcome))},
                    {"marker", to_string(waiver.marker)},
                    {"reason", waiver.reason},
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

std::string note_on(const TestRecord& test, bool repeated) {
  std::vector<std::string> notes{repeated && test.attempts.size() > 1 ? repeat_tally(test) : ""};
  if (test.analysis) {
    notes.push_back(fmt::format("{}: {}", label_text(test.analysis->label), test.analysis->error));
  } else if (test.result.outcome == Outcome::flaky && is_failure(test.representative_attempt()->outcome)) {
    notes.push_back(fmt::format("passed on attempt {}, after {}", test.whole_attempts().size(),
                                describe_failure(*test.representative_attempt())));
  } else {
    notes.push_back(test.result.reason);
  }
  if (const auto peak = peak_memory_mib(test)) {
    notes.push_back("peak GPU memory " + format_memory(*peak));
  }
  notes.push_back(set_aside_note(test));
  for (const Metric& metric : latest_metrics(test)) {
    notes.emplace_back(trim(fmt::format("{} {} {}", metric.name, metric.value, metric.unit)));
  }
  for (const Attempt& attempt : test.attempts) {
    notes.push_back(attempt.leaks.empty() ? "" : "left running: " + join_some(attempt.leaks, 4));
  }
  std::erase(notes, "");
  // The note is cut at a space. A cut inside a path could leave part of a private folder's name, which
  // `render_page` would not recognise and hide.
  std::string note = join(notes, "; ");
  const size_t cut = note.find(' ', k_longest_note);
  return cut == std::string::npos ? note : note.substr(0, cut) + " ...";
}

// Returns the data of all tests, which page.js filters and shows one page at a time. An HTML row for each
// test would make the page of a large run unusable. A row's fields must be in the order that `readTests` in
// page.js expects.
Json tests_data(const RunRecord& run, const Timeline& timeline, const std::vector<TestRef>& cards,
                const LinkPrefixes& links) {
  std::map<std::pair<size_t, size_t>, std::set<size_t>> tracks;
  for (size_t track = 0; track < timeline.tracks.size(); ++track) {
    for (const TimelineBar& bar : timeline.tracks[track].bars) {
      tracks[{bar.test.stage, bar.test.test}].insert(track);
    }
  }
  Json data{{"history_href", links.history}, {"log_href", links.log}, {"states", Json::object()}};
  const auto describe_state = [&](const std::string& state, Outcome outcome) {
    if (Json& known = data["states"][state]; known.is_null()) {
      known = badge_view(state);
      known["weight"] = severity(outcome);
    }
  };
  Json stages = Json::array();
  for (size_t s = 0; s < run.stages.size(); ++s) {
    Json rows = Json::array();
    for (size_t t = 0; t < run.stages[s].tests.size(); ++t) {
      const TestRecord& test = run.test({s, t});
      const Attempt* attempt = test.representative_attempt();
      const std::string state(state_of(test));
      describe_state(state, test.result.outcome);
      std::set<std::string_view> case_states;
      if (const auto cases = test.cases(run.is_repeated(test)); has_inner_cases(test, cases)) {
        for (const CaseResult& one : cases) {
          case_states.insert(to_string(one.outcome));
          describe_state(std::string(to_string(one.outcome)), one.outcome);
        }
      }
      const auto milliseconds = [](Seconds time) { return std::llround(time.count() * 1000); };
      rows.push_back(Json::array(
          {test.id, state, attempt != nullptr ? milliseconds(test.duration()) : -1,
           attempt != nullptr ? milliseconds(test.attempts.front().started) : -1,
           note_on(test, run.is_repeated(test)), tracks[{s, t}],
           attempt != nullptr && !links.log.empty() ? attempt->log.substr(attempt->log.rfind('/') + 1) : "",
           test.analysis ? to_json_value(test.analysis->group) : Json(),
           std::ranges::count(cards, TestRef{s, t}), case_states}));
    }
    stages.push_back({{"name", run.stages[s].header.name}, {"tests", std::move(rows)}});
  }
  data["stages"] = std::move(stages);
  return data;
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

}  // namespace

std::string run_html(const RunRecord& run, const RunPageOptions& options) {
  const RunHeader& header = run.header;
  const LinkPrefixes& links = options.links;
  const Timeline timeline = timeline_of(run, options.now.value_or(header.started) - header.started);
  const auto cards = failures_to_show(run);
  Json verdict = badge_view(to_string(run.end.verdict));
  std::string title =
      fmt::format("{} {} · {}", run_name(header), verdict["text"].get<std::string>(), header.project);
  return render_page({.title = std::move(title),
                      .navigation = options.navigation,
                      .body = k_run_html,
                      .view = {{"run_name", run_name(header)},
                               {"project", header.project},
                               {"run_verdict", std::move(verdict)},
                               {"partial", !run.full()},
                               {"facts", facts_view(run)},
                               {"tiles", tally_view(run)},
                               {"notes", notes_view(run)},
                               {"failures", failures_view(run, cards, links)},
                               {"stages", stages_view(run)},
                               {"timeline", timeline_view(run, timeline)},
                               {"reused", reused_view(run, links)},
                               {"waived", waived_view(run)},
                               {"metrics", metrics_view(run, links)},
                               {"artifacts", artifacts_view(run, links, options.folder)}},
                      .data = tests_data(run, timeline, cards, links),
                      .private_folders = links.any() ? folders_of(run) : std::vector<std::string>{}});
}

}  // namespace proctor
