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
constexpr int k_axis_steps = 4;

Json extent_view(Seconds start, Seconds end, Seconds span) {
  const double width = (end - start) / span * k_track_width;
  // A wide bar is drawn slightly narrower, which leaves a visible gap before the next one.
  const double drawn = std::max(width > 2 * k_merged_bar_width ? width - 1 : width, k_min_bar_width);
  return {{"x", fmt::format("{:.1f}", std::min(start / span * k_track_width, k_track_width - drawn))},
          {"width", fmt::format("{:.1f}", drawn)}};
}

Json bar_view(const RunRecord& run, const TimelineBar& bar, Seconds span) {
  const std::string_view state = bar.outcome ? to_string(*bar.outcome) : "running";
  Json view = extent_view(bar.start, bar.end, span);
  view["tone"] = tone_of(state);
  view["key"] = page_key(bar.test);
  view["title"] = fmt::format("{}{}\n{}, {}, from {}", abridged(run.test(bar.test).id, 200),
                              bar.attempts > 1 ? fmt::format(" and {} more", bar.attempts - 1) : "",
                              replace_all(state, "_", " "), format_duration(bar.end - bar.start),
                              format_duration(bar.start));
  return view;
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
    for (const TimelineBar& bar :
         merge_small_bars(track.bars, timeline.span * k_merged_bar_width / k_track_width)) {
      bars.push_back(bar_view(run, bar, timeline.span));
    }
    view["tracks"].push_back(
        {{"index", view["tracks"].size()},
         {"name", track.name},
         {"detail", track.detail},
         {"held", track.gpus > 0 ? extent_view(track.from, track.until, timeline.span) : Json()},
         {"attempts", counted(track.bars.size(), "attempt")},
         {"usage", track.gpus > 0 ? percent_busy(track.busy(), track.idle()) : ""},
         {"idle", track.gpus > 0 ? format_duration(track.idle()) + " idle" : ""},
         {"bars", std::move(bars)}});
  }
  for (int step = 0; step <= k_axis_steps; ++step) {
    view["ticks"].push_back(format_duration(timeline.span * step / k_axis_steps));
  }
  const auto usage = gpu_usage(run, timeline);
  view["summary"] = usage ? describe_utilisation(*usage) : "";
  if (usage && !usage->rules.empty()) {
    view["rules"] = {{"saving", describe_saving(*usage)}, {"yaml", rules_yaml(*usage)}};
  }
  return view;
}

}  // namespace proctor
