#include "server/state/server_config.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

Repository repository_with(const std::string& keys, Diagnostics& diagnostics) {
  return parse_server_config(
             {"server.yml", "state: /s\nforge: {}\nrepositories:\n- name: a/b\n  clone_url: /b\n  " + keys},
             "/", diagnostics)
      .repositories.at(0);
}

Repository repository_with(const std::string& keys) {
  Diagnostics diagnostics;
  Repository repository = repository_with(keys, diagnostics);
  CHECK(diagnostics.text().empty());
  return repository;
}

}  // namespace

TEST_CASE("without 'branches', only the default branch is watched") {
  const Repository plain = repository_with("");
  CHECK(plain.watches("trunk", true));
  CHECK_FALSE(plain.watches("main", false));
  CHECK((plain.on_failure.bisect && !plain.on_failure.waive_pr && !plain.auto_run));

  const Repository listed = repository_with("branches: [main, 'release/*']");
  CHECK(listed.watches("release/1.0", false));
  CHECK_FALSE(listed.watches("Main", false));
  CHECK_FALSE(listed.watches("trunk", true));
  CHECK_FALSE(repository_with("branches: main\n  post_merge: false").watches("main", true));
}

TEST_CASE("a schedule has the flags of a run, or verifies waivers") {
  const auto schedules = repository_with(
                             "schedules:\n"
                             "  - {name: qa, cron: '0 2 * * *', branch: rc, run: [--stage-list, '*-QA-*']}\n"
                             "  - {name: unwaive, cron: '0 4 * * 6', verify_waivers: {repeat: 7}}")
                             .schedules;
  REQUIRE(schedules.size() == 2);
  CHECK(schedules[0].branch == "rc");
  CHECK(schedules[0].run.selection.stage_list == std::vector<std::string>{"*-QA-*"});
  CHECK_FALSE(schedules[0].verify_waivers);
  CHECK(schedules[1].verify_waivers.value().repeat == 7);
}

TEST_CASE("a mistake in a branch or a schedule is reported with its line and its fix") {
  const auto schedule = [](const std::string& keys) { return "schedules: [{" + keys + "}]"; };
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"branches: []", "'branches' is empty; list one, or set 'post_merge: false' to watch none"},
      {"branches: refs/heads/main", "write the branch's name without refs/heads/, not 'refs/heads/main'"},
      {"branches: 'v[12]'",
       "no branch has '[' in its name, as 'v[12]' does; list names, or patterns with *, as in [main, "
       "\"release/*\"]"},
      {schedule("name: a, cron: '0 24 * * *', run: []"), "cron '0 24 * * *': the hour is 0 to 23, not '24'"},
      {schedule("name: a b, cron: '0 2 * * *', run: []"),
       "'a b' is not a schedule's name; use up to 40 letters, digits, - and _"},
      {schedule("name: a, cron: '0 2 * * *', run: []}, {name: A, cron: '0 2 * * *', run: []"),
       "two schedules are named 'A'; rename one"},
      {schedule("name: a, cron: '0 2 * * *'"),
       "a schedule needs 'run' or 'verify_waivers', such as run: [--post-merge]"},
      {schedule("name: a, cron: '0 2 * * *', run: [], verify_waivers: {}"),
       "a schedule has 'run' or 'verify_waivers', not both; write two schedules"},
      {schedule("name: a, cron: '0 2 * * *', run: [], branch: 'r/*'"),
       "'r/*' is a pattern; write a schedule for each branch"},
      {schedule("name: a, cron: '0 2 * * *', run: --help"),
       "'run': it takes the flags of /bot run, such as [--stage-list, \"*-QA-*\"]"},
      {schedule("name: a, cron: '0 2 * * *', run: --reuse-test 7"),
       "'run': a schedule cannot use --debug, or --reuse-test with a run; remove that"}};
  for (const auto& [keys, message] : mistakes) {
    Diagnostics diagnostics;
    repository_with(keys, diagnostics);
    CHECK(diagnostics.text() == "server.yml:6: error: " + message + "\n");
  }
}

}  // namespace proctor::testing
