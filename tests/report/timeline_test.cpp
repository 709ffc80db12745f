#include "report/timeline.hpp"

#include "support/catch.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

Attempt placed_attempt(double start, double seconds, std::vector<int> gpus, const std::string& place = "") {
  return {.outcome = Outcome::passed,
          .started = Seconds(start),
          .duration = Seconds(seconds),
          .gpus = std::move(gpus),
          .place = place};
}

TEST_CASE("the timeline has a track for every GPU, used or not") {
  const Timeline timeline = timeline_of(
      played_run({.gpus = {"A", "B", "C"}, .gpu_indices = {4, 5, 6}},
                 {{"late", {placed_attempt(6, 4, {4})}}, {"wide", {placed_attempt(1, 2, {4, 5})}}}));
  REQUIRE(timeline.tracks.size() == 3);
  CHECK(timeline.tracks[0].name == "GPU 4");
  CHECK(timeline.tracks[0].bars.front().test == TestRef{0, 1});
  CHECK(timeline.tracks[0].idle() == Seconds(4));
  CHECK(timeline.tracks[1].idle() == Seconds(8));
  CHECK(timeline.tracks[2].idle() == Seconds(10));
}

TEST_CASE("on a cluster, a track is a job, which is idle only between its tests") {
  const Timeline timeline =
      timeline_of(played_run({.executor = {"slurm", "Slurm", true}, .resume_folder = "/j"},
                             {{"a", {placed_attempt(10, 2, {}, "job 3")}},
                              {"b", {placed_attempt(13, 2, {}, "job 3 on n1")}},
                              {"c", {placed_attempt(11, 9, {}, "job 4 on n2")}}}));
  REQUIRE(timeline.tracks.size() == 2);
  CHECK(timeline.tracks[0].detail == "2 × H100 on n1");
  CHECK(timeline.tracks[0].gpus == 2);
  CHECK(timeline.tracks[0].idle() == Seconds(1));
}

TEST_CASE("in a fleet, this machine's GPUs and each cluster's jobs have tracks of their own") {
  const Timeline timeline = timeline_of(played_run({.executor = {"fleet", "fleet", true}},
                                                   {{"a", {placed_attempt(0, 2, {3}, "lab on desk")}},
                                                    {"b", {placed_attempt(0, 2, {}, "near job 3 on n1")}},
                                                    {"c", {placed_attempt(1, 2, {}, "far job 3 on n1")}}}));
  REQUIRE(timeline.tracks.size() == 3);
  CHECK((timeline.tracks[0].name == "GPU 3" && timeline.tracks[0].bars.size() == 1));
  CHECK(timeline.tracks[2].name == "far job 3");
}

TEST_CASE("a running test is in its job's track") {
  RunRecord run =
      played_run({.executor = {"slurm", "Slurm", true}}, {{"a", {placed_attempt(0, 2, {}, "job 3 on n1")}}});
  run.apply(AttemptStarted{.number = 2, .started = Seconds(2), .place = "job 3 on n1"});
  const Timeline timeline = timeline_of(run);
  REQUIRE(timeline.tracks.size() == 1);
  CHECK(timeline.tracks[0].bars.size() == 2);
}

TEST_CASE("tests that share a device get a lane each, and are never merged with each other") {
  const auto sharer = [](double start, double seconds) {
    Attempt attempt = placed_attempt(start, seconds, {0});
    attempt.shareable = true;
    return std::vector{attempt};
  };
  const TimelineTrack track =
      timeline_of(
          played_run(
              {.gpus = {"A"}, .gpu_indices = {0}},
              {{"a", sharer(0, 5)}, {"b", sharer(1, 1.01)}, {"c", sharer(2, 1)}, {"alone", sharer(5, 1)}}))
          .tracks.at(0);
  CHECK(track.lanes == 2);
  CHECK(track.bars[0].lane == 0U);
  CHECK(track.bars[1].lane == 1U);
  CHECK(track.bars[2].lane == 1U);
  CHECK_FALSE(track.bars[3].lane);
  CHECK(merge_small_bars(track.bars, Seconds(100)).size() == 2);
}

TEST_CASE("merging small bars never hides a failure") {
  const auto bar = [](double start, size_t test, Outcome outcome) {
    return TimelineBar{Seconds(start), Seconds(start + 1), {0, test}, outcome};
  };
  const auto merged = merge_small_bars({bar(0, 0, Outcome::passed), bar(1, 1, Outcome::failed),
                                        bar(2, 2, Outcome::passed), bar(9, 3, Outcome::passed)},
                                       Seconds(4));
  REQUIRE(merged.size() == 2);
  CHECK(merged[0].attempts == 3);
  CHECK(merged[0].outcome == Outcome::failed);
  CHECK(merged[0].test.test == 1);
}

}  // namespace
}  // namespace proctor::testing
