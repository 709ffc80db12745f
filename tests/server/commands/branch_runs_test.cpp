#include "server/workers/catch_up.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

struct BranchServer : ServerFixture {
  BranchServer() { repository().branches = {"main", "release/*"}; }

  void deliver_push(const std::string& branch, const std::string& id) {
    store.receive(BranchPushed{{"acme/engine"}, branch, id, "writer", branch == "main"});
    process();
  }
  void poll() {
    REQUIRE(catch_up(bot, repository()));
    process();
  }
  Names open_branches() {
    Names branches;
    for (const BotRun& open : store.open_runs()) {
      branches.push_back(open.revision.branch);
    }
    return branches;
  }
  std::map<std::string, CommitState> states_by_context() const {
    std::map<std::string, CommitState> states;
    for (const CommitStatus& status : forge.statuses) {
      states[status.context] = status.state;
    }
    return states;
  }
};

}  // namespace

TEST_CASE_METHOD(BranchServer, "one commit on two branches has a run and a status for each") {
  for (const char* branch : {"main", "release/1", "feature", "release/1", "main"}) {
    deliver_push(branch, commit('c'));
  }
  REQUIRE(open_branches() == Names{"main", "release/1"});
  finish_run(1, Verdict::failed);
  finish_run(2, Verdict::passed);
  CHECK(states_by_context() ==
        std::map<std::string, CommitState>{{"proctor", CommitState::failure},
                                           {"proctor/post-merge", CommitState::failure},
                                           {"proctor/post-merge/release/1", CommitState::success}});
}

TEST_CASE_METHOD(BranchServer,
                 "deleting a branch cancels its runs alone, and making it again starts afresh") {
  deliver_push("main", commit('c'));
  deliver_push("release/1", commit('c'));
  sources.branches = {{"release/1", commit('c')}};
  deliver_push("release/1", "");  // a late delivery, of an earlier branch of that name
  CHECK(open_branches() == Names{"main", "release/1"});
  sources.branches.clear();
  deliver_push("release/1", "");
  CHECK(open_branches() == Names{"main"});
  CHECK(state_of(commit('c')) != "error");
  deliver_push("release/1", commit('c'));
  CHECK(open_branches() == Names{"main", "release/1"});
}

TEST_CASE_METHOD(BranchServer, "lost pushes, new branches and deletions are found by the next poll") {
  sources.branches = {{"release/1", commit('1')}, {"release/2", commit('2')}, {"old/1", commit('3')}};
  poll();
  CHECK(open_branches().empty());
  sources.branches["release/2"] = sources.branches["release/3"] = sources.branches["feature"] = commit('4');
  repository().branches.emplace_back("old/*");
  poll();
  deliver_push("release/2", commit('4'));
  poll();
  CHECK(open_branches() == Names{"release/2", "release/3"});
  sources.branches.erase("release/2");
  poll();
  CHECK(open_branches() == Names{"release/3"});
}

}  // namespace proctor::testing
