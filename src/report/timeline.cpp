#include "report/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "record/rules.hpp"

namespace proctor {
namespace {

struct PlacedBar {
  TimelineBar bar;
  std::vector<int> gpus;
  std::string place;
};

std::vector<PlacedBar> bars_of(const RunRecord& run) {
  std::vector<PlacedBar> bars;
  for (size_t stage = 0; stage < run.stages.size(); ++stage) {
    for (size_t index = 0; index < run.stages[stage].tests.size(); ++index) {
      const TestRecord& test = run.test({stage, index});
      for (const Attempt& attempt : test.attempts) {
        bars.push_back({{attempt.started,
                         attempt.started + attempt.duration,
                         {stage, index},
                         excused(attempt.outcome, attempt.ran, test.result.waiver)},
                        attempt.gpus,
                        attempt.place});
      }
      for (const AttemptStarted& open : test.running) {
        bars.push_back({{open.started, open.started, {stage, index}}, open.gpus});
      }
    }
  }
  std::ranges::stable_sort(bars, {}, [](const PlacedBar& placed) { return placed.bar.start; });
  return bars;
}

// Takes the bars in the order of their starts.
class LaneSorter {
 public:
  LaneSorter(const RunRecord& run, Seconds span) : m_run(run), m_span(span) {
    const RunHeader& header = run.header;
    for (size_t i = 0; !header.executor.remote && i < std::min(header.gpus.size(), header.gpu_indices.size());
         ++i) {
      device(header.gpu_indices[i]).detail = header.gpus[i];
    }
  }

  void add(const PlacedBar& placed) {
    const StageHeader& stage = m_run.stages[placed.bar.test.stage].header;
    for (const int index : placed.gpus) {
      device(index).bars.push_back(placed.bar);
    }
    if (placed.gpus.empty() && !placed.place.empty()) {
      extend(job(placed, stage), placed.bar);
    } else if (placed.gpus.empty()) {
      extend(free_row(placed.bar), placed.bar);
    }
  }

  std::vector<TimelineLane> lanes() && {
    std::vector<TimelineLane> all;
    all.reserve(m_devices.size() + m_jobs.size() + m_rows.size());
    for (auto& [index, lane] : m_devices) {
      all.push_back(std::move(lane));
    }
    std::ranges::move(m_jobs, std::back_inserter(all));
    std::ranges::move(m_rows, std::back_inserter(all));
    return all;
  }

 private:
  static void extend(TimelineLane& lane, const TimelineBar& bar) {
    lane.until = std::max(lane.until, bar.end);
    lane.bars.push_back(bar);
  }

  TimelineLane& device(int index) {
    return m_devices.try_emplace(index, TimelineLane{fmt::format("GPU {}", index), "", 1, {}, m_span})
        .first->second;
  }

  // A place reads "job 12 on n1", but its nodes may be unknown at first.
  TimelineLane& job(const PlacedBar& placed, const StageHeader& stage) {
    const size_t on = std::min(placed.place.find(" on "), placed.place.size());
    const auto [found, fresh] = m_job_places.emplace(placed.place.substr(0, on), m_jobs.size());
    if (fresh) {
      m_jobs.push_back({.name = found->first, .gpus = stage.gpus, .from = placed.bar.start});
    }
    TimelineLane& lane = m_jobs[found->second];
    const std::string hardware =
        stage.gpus == 0 ? "CPU" : fmt::format("{} × {}", stage.gpus, stage.gpu == "*" ? "GPU" : stage.gpu);
    lane.detail = hardware + placed.place.substr(on);
    return lane;
  }

  // On a cluster, an attempt's job is recorded only when it ends.
  TimelineLane& free_row(const TimelineBar& bar) {
    const auto free =
        std::ranges::find_if(m_rows, [&](const TimelineLane& row) { return row.until <= bar.start; });
    if (free != m_rows.end()) {
      return *free;
    }
    const char* kind = m_run.header.executor.remote ? "Cluster" : "CPU";
    return m_rows.emplace_back(
        TimelineLane{.name = fmt::format("{} {}", kind, m_rows.size() + 1), .from = bar.start});
  }

  const RunRecord& m_run;
  Seconds m_span;
  std::map<int, TimelineLane> m_devices;
  std::vector<TimelineLane> m_jobs;
  std::map<std::string, size_t> m_job_places;
  std::vector<TimelineLane> m_rows;
};

}  // namespace

Seconds TimelineLane::busy() const {
  Seconds total{};
  Seconds reached{};
  for (const TimelineBar& bar : bars) {
    total += std::max(bar.end - std::max(bar.start, reached), Seconds(0));
    reached = std::max(reached, bar.end);
  }
  return total;
}

Timeline timeline_of(const RunRecord& run, Seconds elapsed) {
  auto bars = bars_of(run);
  Seconds span = run.end.verdict == Verdict::running ? elapsed : run.end.duration;
  for (const PlacedBar& placed : bars) {
    span = std::max(span, placed.bar.end);
  }
  LaneSorter sorter(run, span);
  for (PlacedBar& placed : bars) {
    placed.bar.end = placed.bar.outcome ? placed.bar.end : span;
    sorter.add(placed);
  }
  return {span, std::move(sorter).lanes()};
}

std::vector<TimelineBar> merge_small_bars(const std::vector<TimelineBar>& bars, Seconds resolution) {
  std::vector<TimelineBar> merged;
  for (const TimelineBar& bar : bars) {
    if (merged.empty() || bar.end - merged.back().start >= resolution) {
      merged.push_back(bar);
      continue;
    }
    TimelineBar& last = merged.back();
    last.end = std::max(last.end, bar.end);
    last.attempts += bar.attempts;
    if (bar.outcome > last.outcome) {
      last.outcome = bar.outcome;
      last.test = bar.test;
    }
  }
  return merged;
}

}  // namespace proctor
