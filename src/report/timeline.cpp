#include "report/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catalog/inventory.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

struct PlacedBar {
  TimelineBar bar;
  std::vector<int> gpus;
  std::string place;
};

// An agent measures an attempt's duration, so an attempt can seem to end just after the next one has begun.
constexpr Seconds k_overlap_tolerance{0.05};

bool may_share(const auto& attempt, const StageHeader& stage) {
  return attempt.shareable || (stage.gpus == 0 && attempt.gpus.empty());
}

TimelineBar bar_of(const Attempt& attempt, const TestRecord& test, TestRef ref, const StageHeader& stage) {
  return {.start = attempt.started,
          .end = attempt.started + attempt.duration,
          .test = ref,
          .outcome = attempt.set_aside ? Outcome::not_run
                                       : excused(attempt.outcome, attempt.ran, test.result.waiver),
          .gpus_held = attempt.gpu_count,
          .gpus_used = attempt.gpus_used < attempt.gpu_count ? attempt.gpus_used : std::nullopt,
          .may_share = may_share(attempt, stage)};
}

void assign_lanes(TimelineTrack& track) {
  std::vector<TimelineBar*> latest;  // of each lane
  for (TimelineBar& bar : track.bars) {
    const auto is_over = [&](const TimelineBar* other) {
      return other->end <= bar.start + k_overlap_tolerance;
    };
    if (!bar.may_share) {
      continue;
    }
    const auto free = static_cast<size_t>(std::ranges::find_if(latest, is_over) - latest.begin());
    for (size_t lane = 0; lane < latest.size(); ++lane) {
      if (!is_over(latest[lane])) {
        latest[lane]->lane = lane;
        bar.lane = free;
      }
    }
    latest.resize(std::max(latest.size(), free + 1));
    latest[free] = &bar;
  }
  track.lanes = std::max<size_t>(latest.size(), 1);
}

std::vector<PlacedBar> bars_of(const RunRecord& run) {
  std::vector<PlacedBar> bars;
  for (size_t stage = 0; stage < run.stages.size(); ++stage) {
    const StageHeader& header = run.stages[stage].header;
    for (size_t index = 0; index < run.stages[stage].tests.size(); ++index) {
      const TestRecord& test = run.test({stage, index});
      for (const Attempt* attempt : test.every_attempt()) {
        bars.push_back({bar_of(*attempt, test, {stage, index}, header),
                        // Each of the joined jobs numbers its own GPUs.
                        run.header.job.joined.empty() ? attempt->gpus : std::vector<int>{}, attempt->place});
      }
      for (const AttemptStarted& running : test.running) {
        bars.push_back(
            {{.start = running.started,
              .end = running.started,
              .test = {stage, index},
              .may_share = may_share(running, header)},
             run.header.executor.remote && running.place.empty() ? std::vector<int>{} : running.gpus,
             running.place});
      }
    }
  }
  std::ranges::stable_sort(bars, {}, [](const PlacedBar& placed) { return placed.bar.start; });
  return bars;
}

// Assigns bars to tracks. The bars must be added in the order of their start times.
class TrackBuilder {
 public:
  TrackBuilder(const RunRecord& run, Seconds span) : m_run(run), m_span(span) {
    const RunHeader& header = run.header;
    for (size_t i = 0; !header.executor.remote && i < std::min(header.gpus.size(), header.gpu_indices.size());
         ++i) {
      device(header.gpu_indices[i]).detail = header.gpus[i];
    }
  }

  void add(const PlacedBar& placed) {
    const StageHeader& stage = m_run.stages[placed.bar.test.stage].header;
    // In a fleet, this machine's place has no job, as in "lab on desk".
    const size_t first_space = placed.place.find(' ');
    const bool is_on_own_gpus = !placed.gpus.empty() && first_space == placed.place.find(" on ");
    if (!placed.place.empty() && !is_on_own_gpus) {
      add_to_job(placed, stage);
    } else if (placed.gpus.empty()) {
      extend(free_track(placed.bar), placed.bar);
    } else {
      std::ranges::for_each(placed.gpus, [&](int index) { device(index).bars.push_back(placed.bar); });
    }
  }

  std::vector<TimelineTrack> tracks() && {
    std::vector<TimelineTrack> all;
    all.reserve(m_devices.size() + m_jobs.size() + m_others.size());
    for (auto& [index, track] : m_devices) {
      all.push_back(std::move(track));
    }
    for (Job& job : m_jobs) {
      if (!job.is_divided) {
        all.push_back(std::move(job.whole));
        continue;
      }
      for (size_t i = 0; i < job.bars_by_gpu.size(); ++i) {
        all.push_back({fmt::format("{}, GPU {}", job.whole.name, i), job.whole.detail, 1, job.whole.from,
                       job.whole.until, std::move(job.bars_by_gpu[i])});
      }
    }
    std::ranges::move(m_others, std::back_inserter(all));
    return all;
  }

 private:
  // A job gets a track for each GPU only if some test has held a part of them.
  struct Job {
    TimelineTrack whole;
    std::vector<std::vector<TimelineBar>> bars_by_gpu;
    bool is_divided = false;
  };

  static void extend(TimelineTrack& track, const TimelineBar& bar) {
    track.until = std::max(track.until, bar.end);
    track.bars.push_back(bar);
  }

  TimelineTrack& device(int index) {
    return m_devices.try_emplace(index, TimelineTrack{fmt::format("GPU {}", index), "", 1, {}, m_span})
        .first->second;
  }

  // A place has the form "job 12 on n1". The job's first attempts may lack the nodes.
  void add_to_job(const PlacedBar& placed, const StageHeader& stage) {
    const size_t on = std::min(placed.place.find(" on "), placed.place.size());
    const auto [found, inserted] = m_job_indices.emplace(placed.place.substr(0, on), m_jobs.size());
    if (inserted) {
      m_jobs.push_back({{.name = found->first, .gpus = stage.gpus, .from = placed.bar.start}});
      m_jobs.back().bars_by_gpu.resize(
          stage.nodes == 1 ? static_cast<size_t>(std::clamp<int>(stage.gpus, 0, k_max_gpus)) : 0);
    }
    Job& job = m_jobs[found->second];
    const std::string hardware =
        stage.gpu == k_all_gpus ? "all GPUs"
        : stage.gpus == 0       ? "CPU"
                          : fmt::format("{} × {}", stage.gpus, stage.gpu == k_any_gpu ? "GPU" : stage.gpu);
    job.whole.detail = hardware + placed.place.substr(on);
    extend(job.whole, placed.bar);
    job.is_divided = job.is_divided || !placed.gpus.empty();
    for (size_t i = 0; i < job.bars_by_gpu.size(); ++i) {
      if (placed.gpus.empty() || std::ranges::count(placed.gpus, static_cast<int>(i)) > 0) {
        job.bars_by_gpu[i].push_back(placed.bar);
      }
    }
  }

  // Finds a track for an attempt that has neither local GPUs nor a job.
  TimelineTrack& free_track(const TimelineBar& bar) {
    const auto free =
        std::ranges::find_if(m_others, [&](const TimelineTrack& track) { return track.until <= bar.start; });
    if (free != m_others.end()) {
      return *free;
    }
    const char* kind = m_run.header.executor.remote ? "Cluster" : "CPU";
    return m_others.emplace_back(
        TimelineTrack{.name = fmt::format("{} {}", kind, m_others.size() + 1), .from = bar.start});
  }

  const RunRecord& m_run;
  Seconds m_span;
  std::map<int, TimelineTrack> m_devices;
  std::vector<Job> m_jobs;
  std::map<std::string, size_t> m_job_indices;
  std::vector<TimelineTrack> m_others;
};

}  // namespace

Seconds TimelineTrack::busy() const {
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
  TrackBuilder builder(run, span);
  for (PlacedBar& placed : bars) {
    placed.bar.end = placed.bar.outcome ? placed.bar.end : span;
    builder.add(placed);
  }
  Timeline timeline{span, std::move(builder).tracks()};
  std::ranges::for_each(timeline.tracks, assign_lanes);
  return timeline;
}

std::vector<TimelineBar> merge_small_bars(const std::vector<TimelineBar>& bars, Seconds resolution) {
  std::vector<TimelineBar> merged;
  std::map<size_t, size_t> last_of_lane;
  for (const TimelineBar& bar : bars) {
    const auto [found, is_first] = last_of_lane.try_emplace(bar.lane.value_or(0));
    if (is_first || bar.end - merged[found->second].start >= resolution) {
      found->second = merged.size();
      merged.push_back(bar);
      continue;
    }
    TimelineBar& last = merged[found->second];
    last.lane = last.lane ? last.lane : bar.lane;
    last.end = std::max(last.end, bar.end);
    last.attempts += bar.attempts;
    if (bar.outcome && (!last.outcome || severity(*bar.outcome) > severity(*last.outcome))) {
      last.outcome = bar.outcome;
      last.test = bar.test;
    }
  }
  return merged;
}

}  // namespace proctor
