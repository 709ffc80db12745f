#include "server/queue/fair_order.hpp"

#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "server/queue/run_queue.hpp"
#include "support/property.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

using RunIds = std::vector<RunId>;

WallTime at_minute(int minute) {
  return WallTime(std::chrono::minutes(minute));
}

BotRun waiting_run(RunId id, const std::string& user, int requested, int minutes) {
  return {.id = id,
          .thread = {"r", static_cast<int>(id)},
          .user = user,
          .requested = at_minute(requested),
          .estimate = std::chrono::minutes(minutes)};
}

BotRun changed(BotRun run, const std::function<void(BotRun&)>& change) {
  change(run);
  return run;
}

BotRun post_merge_run(RunId id, int requested) {
  return {.id = id, .thread = {"r", 0}, .user = "ana", .requested = at_minute(requested)};
}

BotRun started_run(BotRun run, int start, std::optional<int> end = std::nullopt) {
  run.state = end ? RunState::ended : RunState::running;
  run.started = at_minute(start);
  run.ended = end ? std::optional(at_minute(*end)) : std::nullopt;
  return run;
}

RunIds order_of(std::vector<BotRun> open, const std::vector<BotRun>& ended, int now) {
  sort_into_queue(open, ended, at_minute(now));
  RunIds ids(open.size());
  std::ranges::transform(open, ids.begin(), &BotRun::id);
  return ids;
}

// Serves the runs in one slot, each for `real_minutes` or else for its estimate. Returns them as they ended.
std::vector<BotRun> serve_one_at_a_time(std::vector<BotRun> coming, std::optional<int> real_minutes = {}) {
  std::vector<BotRun> open;
  std::vector<BotRun> ended;
  for (WallTime now; !coming.empty() || !open.empty();) {
    if (open.empty()) {
      now = std::max(now, std::ranges::min(coming, {}, &BotRun::requested).requested);
    }
    const auto has_arrived = [&](const BotRun& run) { return run.requested <= now; };
    std::ranges::copy_if(coming, std::back_inserter(open), has_arrived);
    std::erase_if(coming, has_arrived);
    sort_into_queue(open, ended, now);
    BotRun& run = ended.emplace_back(open.front());
    open.erase(open.begin());
    run.state = RunState::ended;
    run.started = now;
    now += real_minutes ? std::chrono::minutes(*real_minutes)
                        : std::chrono::ceil<std::chrono::minutes>(*run.estimate);
    run.ended = now;
  }
  return ended;
}

}  // namespace

TEST_CASE("the order of the queue") {
  struct Row {
    const char* name;
    std::vector<BotRun> open;
    std::vector<BotRun> ended;
    int now;
    RunIds order;
  };
  const auto urgent = [](BotRun& run) { run.high_priority = true; };
  const std::vector<Row> rows{
      {"equal runs of different users keep their order",
       {waiting_run(1, "ana", 0, 30), waiting_run(2, "bob", 1, 30), waiting_run(3, "cy", 2, 30)},
       {},
       2,
       {1, 2, 3}},
      {"users take turns, however their logins are written",
       {waiting_run(1, "ana", 0, 30), waiting_run(2, "Ana", 0, 30), waiting_run(3, "ana", 0, 30),
        waiting_run(4, "bob", 5, 30), waiting_run(5, "bob", 5, 30)},
       {},
       5,
       {1, 4, 2, 5, 3}},
      {"a running run is its user's turn",
       {waiting_run(2, "ana", 0, 30), started_run(waiting_run(1, "ana", 0, 30), 0),
        waiting_run(3, "bob", 9, 30)},
       {},
       9,
       {1, 3, 2}},
      {"so is a run that has just ended",
       {waiting_run(2, "ana", 0, 30), waiting_run(3, "bob", 29, 30)},
       {started_run(waiting_run(1, "ana", 0, 30), 0, 30)},
       30,
       {3, 2}},
      {"yesterday's runs do not count",
       {waiting_run(2, "ana", 2000, 30), waiting_run(3, "bob", 2001, 30)},
       {started_run(waiting_run(1, "ana", 0, 600), 0, 600)},
       2001,
       {2, 3}},
      {"a short run overtakes long ones, also its user's own",
       {waiting_run(1, "ana", 0, 90), waiting_run(2, "bob", 0, 90), waiting_run(3, "ana", 200, 2)},
       {},
       200,
       {3, 2, 1}},
      {"but none that has waited for eight hours",
       {waiting_run(1, "ana", 0, 900), waiting_run(2, "bob", 480, 1)},
       {},
       480,
       {1, 2}},
      {"high priority goes first, in the order of arrival",
       {waiting_run(1, "ana", 0, 1), changed(waiting_run(2, "bob", 900, 90), urgent),
        changed(waiting_run(3, "bob", 901, 1), urgent)},
       {},
       901,
       {2, 3, 1}},
      {"an interrupted run goes on before others start",
       {waiting_run(1, "bob", 0, 1),
        changed(waiting_run(2, "ana", 1, 90), [](BotRun& run) { run.started = at_minute(1); })},
       {},
       50,
       {2, 1}},
      {"a post-merge run counts as an hour later",
       {post_merge_run(1, 0), waiting_run(2, "bob", 59, 30), waiting_run(3, "cy", 61, 30),
        post_merge_run(4, 2)},
       {},
       61,
       {2, 1, 3, 4}},
      {"a merge group is no post-merge run",
       {changed(post_merge_run(1, 0), [](BotRun& run) { run.group.emplace(); }),
        waiting_run(2, "bob", 1, 10)},
       {},
       1,
       {1, 2}}};
  for (const Row& row : rows) {
    INFO(row.name);
    CHECK(order_of(row.open, row.ended, row.now) == row.order);
  }
}

TEST_CASE("one user's many runs do not hold up another's one, even with false estimates") {
  check_property(60, [] {
    const int minutes = any_int(1, 60);
    const int claimed = any_int(0, 1) == 0 ? minutes : 0;
    std::vector<BotRun> runs{waiting_run(1, "bob", any_int(1, 5 * minutes), minutes)};
    for (RunId id = 2; id <= 11; ++id) {
      runs.push_back(waiting_run(id, "ana", 0, claimed));
    }
    const auto ended = serve_one_at_a_time(runs, minutes);
    const BotRun& other = *std::ranges::find(ended, 1, &BotRun::id);
    RC_ASSERT(*other.started - other.requested <= std::chrono::minutes(claimed == 0 ? 2 * minutes : minutes));
  });
}

TEST_CASE("a long run is overtaken by none that was requested more than eight hours after it") {
  check_property(25, [] {
    std::vector<BotRun> runs;
    for (RunId id = 1; id <= 50; ++id) {
      const bool is_long = any_int(0, 5) == 0;
      runs.push_back(
          waiting_run(id, is_long ? "long" + std::to_string(id) : "short" + std::to_string(any_int(1, 30)),
                      any_int(0, 2400), is_long ? any_int(200, 600) : any_int(20, 60)));
    }
    WallTime newest;
    for (const BotRun& run : serve_one_at_a_time(runs)) {
      newest = std::max(newest, run.requested);
      RC_ASSERT(run.user.starts_with("short") || newest - run.requested <= std::chrono::hours(8));
    }
  });
}

TEST_CASE("the order has each run once, and does not depend on how the runs are listed") {
  check_property(100, [] {
    std::vector<BotRun> open;
    for (RunId id = any_int(0, 12); id > 0; --id) {
      BotRun run = any_int(0, 4) == 0
                       ? post_merge_run(id, any_int(0, 99))
                       : waiting_run(id, std::to_string(any_int(1, 3)), any_int(0, 99), any_int(0, 9));
      run.high_priority = any_int(0, 5) == 0;
      open.push_back(any_int(0, 5) == 0 ? started_run(run, 99) : run);
    }
    RunIds order = order_of(open, {}, 100);
    std::ranges::reverse(open);
    RC_ASSERT(order_of(open, {}, 100) == order);
    std::ranges::sort(order);
    RC_ASSERT(std::ranges::equal(order, open, {}, {}, &BotRun::id));
  });
}

TEST_CASE("runs start in the queue's order, in free slots, and one to a pull request") {
  const std::vector<BotRun> open{{.id = 1, .thread = {"r", 1}, .state = RunState::running, .slot = 1},
                                 {.id = 3, .thread = {"r", 1}},
                                 {.id = 6, .thread = {"r", 4}},
                                 {.id = 4, .thread = {"r", 2}},
                                 {.id = 2, .thread = {"r", 0}},
                                 {.id = 5, .thread = {"r", 3}}};
  std::vector<std::pair<RunId, int>> started;
  for (const BotRun& run : runs_to_start(open, 4)) {
    started.emplace_back(run.id, run.slot);
  }
  CHECK(started == std::vector<std::pair<RunId, int>>{{6, 0}, {4, 2}, {2, 3}});
  CHECK(runs_to_start(open, 1).empty());
}

TEST_CASE_METHOD(ServerFixture, "a waiting run's comment shows its place, and follows it") {
  push(commit('b'), 2);
  push(commit('c'), 3);
  say("/bot run");
  CHECK(contains(say("/bot run", "writer", 2), "number 2 in the queue"));
  CHECK(contains(say("/bot run", "lead", 3), "number 2 in the queue"));
  CHECK(contains(replies().at(1), "number 3 in the queue"));
  start_run(1);
  store.transaction([&] { bot.queue().update_places(); });
  process();
  CHECK_FALSE(contains(replies().at(0), "in the queue"));
  CHECK(contains(replies().at(2), "number 1 in the queue"));
}

}  // namespace proctor::testing
