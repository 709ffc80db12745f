#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "record/gpu_notes.hpp"
#include "report/analysis_text.hpp"
#include "report/failures.hpp"
#include "report/gpu_usage.hpp"
#include "report/html/sections.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_note = 500;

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

long long whole_milliseconds(Seconds time) {
  return std::llround(time.count() * 1000);
}

// A row's fields must be in the order that `readTests` in tests.js expects.
class TestRows {
 public:
  TestRows(const RunRecord& run, const Timeline& timeline, const std::vector<TestRef>& cards, bool links_logs)
      : m_run(run), m_now(timeline.span), m_cards(cards), m_links_logs(links_logs) {
    for (size_t track = 0; track < timeline.tracks.size(); ++track) {
      for (const TimelineBar& bar : timeline.tracks[track].bars) {
        m_tracks[{bar.test.stage, bar.test.test}].insert(track);
      }
    }
  }

  Json of_stage(size_t index, const StageCounts& counts) {
    const StageRecord& stage = m_run.stages[index];
    Json rows = Json::array();
    for (size_t test = 0; test < stage.tests.size(); ++test) {
      rows.push_back(of_test({index, test}, counts.entries[test]));
    }
    for (const auto& [state, count] : counts.own) {
      rows.push_back(Json::array({"", name_of(state), -1, -1, stage.reason, Json::array(), "", nullptr, 0}));
    }
    return rows;
  }

  Json take_states() { return std::move(m_states); }

 private:
  std::string name_of(ShownState state) {
    std::string name = state.text();
    if (Json& known = m_states[name]; known.is_null()) {
      known = badge_view(name);
      known["weight"] = state.weight();
    }
    return name;
  }

  Json of_test(TestRef ref, const EntryCounts& entry) {
    const TestRecord& test = m_run.test(ref);
    const ShownState state = shown_state(m_run, test);
    const Attempt* attempt = test.representative_attempt();
    const AttemptStarted* running = state.phase == TestPhase::running ? &test.running.front() : nullptr;
    const bool has_begun = attempt != nullptr || running != nullptr;
    const Seconds unfinished = running != nullptr ? m_now - running->started : Seconds(0);
    const Seconds started = attempt != nullptr ? test.attempts.front().started : m_now - unfinished;
    const std::string log = running != nullptr ? running->log : attempt != nullptr ? attempt->log : "";
    Json row = Json::array(
        {test.id, name_of(state), has_begun ? whole_milliseconds(test.duration() + unfinished) : -1,
         has_begun ? whole_milliseconds(started) : -1, note_on(test, m_run.is_repeated(test)),
         m_tracks[{ref.stage, ref.test}], m_links_logs ? log.substr(log.rfind('/') + 1) : "",
         test.analysis ? to_json_value(test.analysis->group) : Json(), std::ranges::count(m_cards, ref)});
    add_cases(row, state, entry);
    return row;
  }

  // Most entries count as one test in their own state, and their rows leave these fields out.
  void add_cases(Json& row, ShownState state, const EntryCounts& entry) {
    if (entry.counts.size() == 1 && entry.counts.contains(state) && entry.counts.at(state) == 1 &&
        entry.notable_cases.empty()) {
      return;
    }
    Json counts = Json::array();
    for (const auto& [counted_state, count] : entry.counts) {
      counts.push_back(Json::array({name_of(counted_state), count}));
    }
    Json cases = Json::array();
    for (const auto& [id, case_state] : entry.notable_cases) {
      cases.push_back(Json::array({id, name_of(case_state)}));
    }
    row.push_back(std::move(counts));
    row.push_back(std::move(cases));
  }

  const RunRecord& m_run;
  Seconds m_now;
  const std::vector<TestRef>& m_cards;
  bool m_links_logs;
  std::map<std::pair<size_t, size_t>, std::set<size_t>> m_tracks;
  Json m_states = Json::object();
};

}  // namespace

const std::vector<Metric>& latest_metrics(const TestRecord& test) {
  static const std::vector<Metric> none;
  const Attempt* attempt =
      test.result.outcome == Outcome::flaky ? &test.attempts.back() : test.representative_attempt();
  return attempt != nullptr ? attempt->metrics : none;
}

Json tests_data(const RunRecord& run, const std::vector<StageCounts>& counts, const Timeline& timeline,
                const std::vector<TestRef>& cards, const LinkPrefixes& links) {
  TestRows rows(run, timeline, cards, !links.log.empty());
  Json data{{"history_href", links.history},
            {"log_href", links.log},
            {"stages", Json::array()},
            {"tracks", Json::array()}};
  for (size_t i = 0; i < run.stages.size(); ++i) {
    const StageHeader& header = run.stages[i].header;
    data["stages"].push_back({{"name", header.name},
                              {"group", header.group},
                              {"step", header.step},
                              {"tests", rows.of_stage(i, counts[i])}});
  }
  for (const TimelineTrack& track : timeline.tracks) {
    data["tracks"].push_back(track.name);
  }
  data["states"] = rows.take_states();
  return data;
}

}  // namespace proctor
