#include "server/workers/reconcile.hpp"

#include "base/text.hpp"
#include "server/state/reuse_bar.hpp"
#include "server/state/store_origin.hpp"
#include "server/workers/catch_up.hpp"
#include "server/workers/posted_comment.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE("a posted comment gives back its run and its failures") {
  const Names failures{R"({"a": "--> @all"})", "b", "cc"};
  const std::string text = posted_text("key", "### Run 7 failed\n\nDetails\n", failures);
  CHECK_FALSE(contains(text, "@all"));
  for (const std::string& stored : {text, replace_all(text, "\n", "\r\n"), text.substr(0, text.size() - 1)}) {
    const PostedComment comment = read_posted_text(stored).value();
    CHECK((comment.marker == comment_marker("key") && comment.run == 7 && !comment.is_open));
    CHECK((comment.failures == failures && comment.has_all_failures));
  }
}

TEST_CASE("a posted comment shows when it may lack failures") {
  const auto is_whole = [](const std::string& text, const Names& failures) {
    const std::string posted = posted_text("key", text, failures);
    CHECK(posted.size() <= 65'000);
    return read_posted_text(posted).value().has_all_failures;
  };
  CHECK(is_whole("### Run 7 passed\n", {}));
  CHECK(is_whole("### Run 7 failed\n" + std::string(70'000, 'x'), {"a"}));
  CHECK_FALSE(is_whole("### Run 7 is running\n", {"a"}));
  CHECK_FALSE(is_whole("### Run 7 failed\n", {}));
  CHECK_FALSE(is_whole("### Run 7 failed\n" + std::string(60'000, 'x'), Names(100, std::string(500, 'a'))));
}

TEST_CASE_METHOD(ServerFixture, "an ordinary restart changes nothing, however old the comments are") {
  record_first_start(bot, repository());
  say("/bot run");
  finish_run(1, Verdict::passed);
  say("/bot run --disable-fail-fast");
  forge.add_comment(1, "visitor", posted_text("key", "### Run 99 passed\n", {}));
  for (const int days : {0, 400}) {
    clock.advance(std::chrono::days(days));
    store.delete_messages_before(clock.wall_time() - std::chrono::days(90));
    REQUIRE(reconcile(bot).has_value());
    CHECK((store.last_run_id() == 2 && open_run_ids() == std::vector<RunId>{2}));
  }
}

TEST_CASE_METHOD(ServerFixture,
                 "a store that is behind the comments sends no outdated status, and reports a lost run") {
  record_first_start(bot, repository());
  store.send({"acme/engine", commit('a'), CommitState::success});
  const ForgeComment command = forge.add_comment(1, "writer", "/bot run");
  const std::string key = *identity_of(commands_in("acme/engine", command).at(0));
  forge.add_comment(1, "bot", posted_text(key, "### Run 500 is running\n", {}));
  for (int start = 0; start < 2; ++start) {
    REQUIRE(reconcile(bot).has_value());
    deliver(command);
    CHECK((open_run_ids().empty() && forge.statuses.size() == 1 && head_state() == "error"));
    CHECK((replies().size() == 2 && contains(replies().back(), "Run 500 was lost")));
  }
  CHECK(is_reuse_barred(store, {"acme/engine", 1}));
  say("/bot run");
  REQUIRE(open_run_ids() == std::vector<RunId>{601});
  CHECK(run(601).request.value().disable_reuse);
  finish_run(601, Verdict::passed);
  CHECK_FALSE(is_reuse_barred(store, {"acme/engine", 1}));
}

TEST_CASE_METHOD(ServerFixture, "a restored server asks again for a skip that it finds no answer to") {
  record_first_start(bot, repository());
  clock.advance(Seconds(2));
  const ForgeComment command = forge.add_comment(1, "lead", "/bot skip --comment urgent");
  const bool is_restored = GENERATE(true, false);
  if (is_restored) {
    Database(config.private_folder() + "/bot.db").run(k_mark_as_copy_sql);
  }
  REQUIRE(reconcile(bot).has_value());
  deliver(command);
  CHECK(head_state() == (is_restored ? "none" : "success"));
  CHECK(contains(replies().back(), "Post it again") == is_restored);
  say("/bot skip --comment again", "lead");
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ServerFixture,
                 "a post-merge status that the store has not sent shows that it was rolled back") {
  record_first_start(bot, repository());
  forge.tip = commit('c');
  REQUIRE(catch_up(bot, repository()).has_value());
  forge.tip = commit('d');
  REQUIRE(reconcile(bot).has_value());
  CHECK(store.last_run_id() == 0);
  const CommitStatus status{"acme/engine", forge.tip, CommitState::success, "", "", k_post_merge_context};
  const bool is_forgotten = GENERATE(true, false);
  if (is_forgotten) {
    forge.statuses.push_back(status);
  } else {
    store.send(status);
    process();
  }
  REQUIRE(reconcile(bot).has_value());
  CHECK(store.last_run_id() == (is_forgotten ? 100 : 0));
}

}  // namespace proctor::testing
