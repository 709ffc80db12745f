#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/gpu_usage.hpp"
#include "report/html/sections.hpp"

namespace proctor {
namespace {

constexpr double k_track_width = 1000;  // must equal the width of the viewBox in pages/run.html
constexpr double k_min_bar_width = 1.5;
constexpr double k_merged_bar_width = 4;
constexpr size_t k_lane_height = 12;
constexpr size_t k_least_track_height = 22;
constexpr size_t k_most_track_height = 96;
constexpr int k_axis_steps = 4;

Json extent_view(Seconds start, Seconds end, Seconds span) {
  const double width = (end - start) / span * k_track_width;
  // A wide bar is drawn slightly narrower, which leaves a visible gap before the next one.
  const double drawn = std::max(width > 2 * k_merged_bar_width ? width - 1 : width, k_min_bar_width);
  return {{"x", fmt::format("{:.1f}", std::min(start / span * k_track_width, k_track_width - drawn))},
          {"width", fmt::format("{:.1f}", drawn)}};
}

size_t track_height(const TimelineTrack& track) {
  return std::clamp(track.lanes * k_lane_height, k_least_track_height, k_most_track_height);
}

std::string bar_title(const RunRecord& run, const TimelineBar& bar, std::string_view state) {
  return fmt::format(
      "{}{}\n{}, {}, from {}{}{}", abridged(run.test(bar.test).id, 200),
      bar.attempts > 1 ? fmt::format(" and {} more", bar.attempts - 1) : "", replace_all(state, "_", " "),
      format_duration(bar.end - bar.start), format_duration(bar.start),
      bar.lane ? "\nbeside other tests" : "",
      bar.gpus_used ? fmt::format("\nheld {} GPUs, and was seen to use {}", bar.gpus_held, *bar.gpus_used)
                    : "");
}

// The record says how many of its GPUs a test has used, but not which. So each of them shows that share.
Json bar_view(const RunRecord& run, const TimelineTrack& track, const TimelineBar& bar, Seconds span) {
  const std::string_view state = bar.outcome ? to_string(*bar.outcome) : "running";
  const auto whole = static_cast<double>(track_height(track));
  const double pitch = whole / static_cast<double>(track.lanes);
  const double top = bar.lane ? pitch * static_cast<double>(*bar.lane) : 0;
  const double height = bar.lane ? pitch - std::min(2.0, pitch / 4) : whole;
  Json view = extent_view(bar.start, bar.end, span);
  view["y"] = fmt::format("{:.1f}", top);
  view["height"] = fmt::format("{:.1f}", height);
  view["tone"] = tone_of(state);
  view["key"] = page_key(bar.test);
  view["title"] = bar_title(run, bar, state);
  if (bar.gpus_used) {
    view["unused"] = fmt::format("{:.1f}", height * (bar.gpus_held - *bar.gpus_used) / bar.gpus_held);
  }
  return view;
}

// Returns the stretches in which the run had the track's GPUs, and no test held them.
Json idle_view(const TimelineTrack& track, const std::vector<TimelineBar>& bars, Seconds span) {
  Json stretches = Json::array();
  Seconds reached = track.from;
  const auto add_until = [&](Seconds end) {
    if (track.gpus > 0 && (end - reached) / span * k_track_width >= k_min_bar_width) {
      stretches.push_back(extent_view(reached, end, span));
    }
  };
  for (const TimelineBar& bar : bars) {
    add_until(bar.start);
    reached = std::max(reached, bar.end);
  }
  add_until(track.until);
  return stretches;
}

std::string track_detail(const RunRecord& run, const TimelineTrack& track) {
  const bool is_retired = std::ranges::any_of(run.retired_gpus, [&](const RetiredGpu& gpu) {
    return gpu.place.empty() && track.name == gpus_text({gpu.index});
  });
  return (is_retired ? "retired, " : "") + track.detail;
}

std::string percent_busy(Seconds busy, Seconds idle) {
  return fmt::format("{:.0f}% busy", busy > Seconds(0) ? busy / (busy + idle) * 100 : 0);
}

}  // namespace

Json timeline_view(const RunRecord& run, const Timeline& timeline) {
  const auto is_unused = [](const TimelineTrack& track) { return track.bars.empty(); };
  if (timeline.span <= Seconds(0) || std::ranges::all_of(timeline.tracks, is_unused)) {
    return nullptr;
  }
  Json view{{"tracks", Json::array()}, {"ticks", Json::array()}, {"on_cluster", run.header.executor.remote}};
  for (const TimelineTrack& track : timeline.tracks) {
    Json bars = Json::array();
    const auto merged = merge_small_bars(track.bars, timeline.span * k_merged_bar_width / k_track_width);
    for (const TimelineBar& bar : merged) {
      bars.push_back(bar_view(run, track, bar, timeline.span));
      if (bar.gpus_used) {
        view["has_unused"] = true;
      }
    }
    view["tracks"].push_back(
        {{"index", view["tracks"].size()},
         {"name", track.name},
         {"detail", track_detail(run, track)},
         {"track_height", track_height(track)},
         {"middle", track_height(track) / 2 - 1},
         {"idle_stretches", idle_view(track, merged, timeline.span)},
         {"attempts", counted(track.bars.size(), "attempt")},
         {"sharing", track.lanes > 1 ? fmt::format("up to {} at once", track.lanes) : ""},
         {"usage", track.gpus > 0 ? percent_busy(track.busy(), track.idle()) : ""},
         {"idle", track.gpus > 0 ? format_duration(track.idle()) + " idle" : ""},
         {"bars", std::move(bars)}});
  }
  view["has_sharing"] =
      std::ranges::any_of(timeline.tracks, [](const TimelineTrack& track) { return track.lanes > 1; });
  for (int step = 0; step <= k_axis_steps; ++step) {
    view["ticks"].push_back(format_duration(timeline.span * step / k_axis_steps));
  }
  const auto usage = gpu_usage(run, timeline);
  view["has_gpus"] =
      std::ranges::any_of(timeline.tracks, [](const TimelineTrack& track) { return track.gpus > 0; });
  view["summary"] = usage ? describe_utilisation(*usage) : "";
  if (usage && !usage->rules.empty()) {
    view["rules"] = {{"saving", describe_saving(*usage)}, {"yaml", rules_yaml(*usage)}};
  }
  return view;
}

}  // namespace proctor
