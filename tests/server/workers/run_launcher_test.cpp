#include <filesystem>

#include "server/checkout/run_workspace.hpp"
#include "server/workers/run_launcher.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture,
                 "a run whose process dies continues twice with its request, and is then incomplete") {
  say("/bot run --disable-fail-fast");
  for (const RunId id : {1, 2, 3}) {
    REQUIRE(open_run_ids() == std::vector<RunId>{id});
    CHECK(run(id).request.value().disable_fail_fast);
    start_run(id);
    CHECK(RunLauncher(bot).poll(false) == 0);
  }
  process();
  CHECK(run(3).continues == 2);
  CHECK(run(3).verdict == Verdict::incomplete);
  CHECK(head_state() == "error");
}

TEST_CASE_METHOD(ServerFixture,
                 "a workspace is removed once its run has ended and its debugging time is over") {
  say("/bot run");
  REQUIRE(make_run_workspace(config, store, 1, true).value() == config.run_folder(1));
  remove_expired(bot);
  finish_run(1, Verdict::failed);
  BotRun kept = run(1);
  kept.keep_until = clock.wall_time() + std::chrono::hours(1);
  store.save(kept);
  remove_expired(bot);
  CHECK(std::filesystem::exists(config.run_folder(1)));
  clock.advance(std::chrono::hours(2));
  remove_expired(bot);
  CHECK_FALSE(std::filesystem::exists(config.run_folder(1)));
}

}  // namespace proctor::testing
