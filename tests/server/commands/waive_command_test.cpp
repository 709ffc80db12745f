#include "server/commands/waive_command.hpp"

#include "base/text.hpp"
#include "server/commands/bot_command.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// Returns the test and the reason, or the mistake.
std::string read_waive(const std::string& line) {
  Diagnostics diagnostics;
  const auto command = parse_bot_command(line, diagnostics);
  return command ? command->waiver.test + "|" + command->waiver.reason.value_or("-")
                 : diagnostics.all().front().message;
}

}  // namespace

TEST_CASE("a waiver's test and reason are read as they were typed") {
  CHECK(read_waive("/bot waive a.py::t[x y] --reason it's (very) `bad`") == "a.py::t[x y]|it's (very) `bad`");
  CHECK(read_waive("/Bot: Waive `./run --fast` —Reason “see \"7\", --on time”") ==
        "./run --fast|see \"7\", --on time");
  CHECK(read_waive("/bot waive a.py -k \"x or y\" --reason=7") == "a.py -k \"x or y\"|7");
  CHECK(read_waive("/bot unwaive ./waive it") == "./waive it|-");

  const auto all = parse_waive_command("t --on H100, B200 --reason r --owner @ann --expires 30d --on=A10");
  CHECK(all->scopes == Names{"H100", "B200", "A10"});
  CHECK(all->owner == "@ann");
  CHECK(all->expires == "30d");
}

TEST_CASE("a mistake in a waive command gets its fix") {
  const std::string usage =
      "waive needs a test and then a reason: /bot waive TEST --reason \"a link to the bug\"";
  for (const char* line :
       {"/bot waive", "/bot waive t", "/bot waive --reason r", "/bot waive t --resaon r"}) {
    CHECK(read_waive(line) == usage);
  }
  CHECK(read_waive("/bot waive t --reason") == "--reason needs a value");
  CHECK(read_waive("/bot waive t --reason \"\" --on A10") == "--reason needs a value");
  CHECK(read_waive("/bot waive t --reason a --reason b") == "--reason is given twice");
  CHECK(read_waive("/bot waive t --reason \"the first of two lines") ==
        "the value of --reason starts with a quote, but does not end with one; put all of it in quotes, and "
        "end "
        "a line with \\ to continue it");
  CHECK(read_waive("/bot waive t --reason " + std::string(501, 'x')) ==
        "the reason is over the limit of 500 bytes; link to the bug instead");
  CHECK(read_waive("/bot unwaive t --reason r") ==
        "unwaive takes a test, and no flag but --on: /bot unwaive TEST");
}

TEST_CASE("only someone who may run can ask for a waiver, and a second delivery asks nothing") {
  ServerFixture server;
  WaiverRequestTable& requests = server.store.waiver_requests();
  CHECK(contains(server.say("/bot waive ./a --reason r", "outsider"), "Commands are for people with write"));
  CHECK(contains(server.say("/bot unwaive ./a", "outsider"), "Commands are for people with write"));
  CHECK(requests.waiting() == 0);

  server.pull().branch = "release/1";
  const ForgeComment comment =
      server.forge.add_comment(1, "writer", "/bot waive ./a --reason \"one \\\ntwo\"");
  server.deliver(comment);
  server.deliver(comment);
  REQUIRE(requests.waiting() == 1);
  const WaiverRequest request = requests.claim(server.clock.wall_time())->request;
  CHECK(request.branch == "release/1");
  CHECK(request.tests == Names{"./a"});
  CHECK(request.reason == "one two");
  CHECK(request.owner == "@writer");
  CHECK(server.open_run_ids().empty());
}

}  // namespace proctor::testing
