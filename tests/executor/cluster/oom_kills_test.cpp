#include "executor/cluster/oom_kills.hpp"

#include "base/files.hpp"
#include "process/temporary_folder.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("out-of-memory kills are counted in this process's group, under either version of cgroups") {
  const auto folder = TemporaryFolder::create(system_temporary_folder() + "/groups-", false);
  const std::string& mount = folder.value().path();
  CHECK(OomKills("0::/\n", mount).count() == 0);
  REQUIRE(write_file_atomically(mount + "/memory.events", "oom 9\noom_kill 1\noom_group_kill 7\n"));
  REQUIRE(write_file_atomically(mount + "/job/memory.events", "oom_kill 2\n"));
  REQUIRE(write_file_atomically(mount + "/memory/memory.oom_control", "oom_kill_disable 0\noom_kill 3\n"));
  CHECK(OomKills("0::/\n", mount).count() == 1);
  CHECK(OomKills("0::/job\n", mount).count() == 2);
  CHECK(OomKills("5:cpu:/job\n4:memory:/kubepods/a\n0::/\n", mount).count() == 3);
}

TEST_CASE("an out-of-memory kill is added to the reason of its victim, and of nothing that has passed") {
  const std::string note = "; out of memory: the kernel killed a process (OOMKilled)";
  AttemptReport report{.attempt = {.outcome = Outcome::failed, .reason = "exit 1"},
                       .cases = {{.outcome = Outcome::passed},
                                 {.outcome = Outcome::failed, .reason = "assert 0"},
                                 {.outcome = Outcome::failed, .reason = "signal SIGKILL"}}};
  blame_oom_kill(report);
  CHECK(report.attempt.reason == "exit 1" + note);
  CHECK(report.cases[1].reason == "assert 0");
  CHECK(report.cases[2].reason == "signal SIGKILL" + note);
  report.cases.pop_back();
  blame_oom_kill(report);
  CHECK(report.cases[0].reason.empty());
  CHECK(report.cases[1].reason == "assert 0" + note);
}

TEST_CASE("a kill that is seen at the end of a pass explains a failure of the next attempt only") {
  OomBlame blame(3);
  const auto is_blamed = [&](long long count, Outcome outcome) {
    AttemptReport report{.attempt = {.outcome = outcome}};
    blame.end_attempt(count, report);
    return !report.attempt.reason.empty();
  };
  CHECK_FALSE(is_blamed(3, Outcome::failed));
  CHECK_FALSE(is_blamed(4, Outcome::passed));
  CHECK(is_blamed(4, Outcome::failed));
  CHECK_FALSE(is_blamed(4, Outcome::failed));
  CHECK_FALSE(is_blamed(5, Outcome::passed));
  CHECK_FALSE(is_blamed(5, Outcome::passed));
  CHECK_FALSE(is_blamed(5, Outcome::failed));
}

}  // namespace
}  // namespace proctor::testing
