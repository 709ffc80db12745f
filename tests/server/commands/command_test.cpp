#include <rapidcheck.h>

#include "base/text.hpp"
#include "forge/comment_text.hpp"
#include "report/markdown_text.hpp"
#include "server/commands/bot_command.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/property.hpp"

namespace proctor::testing {
namespace {

BotCommand typed(const std::string& comment) {
  const auto found = command_lines(comment);
  REQUIRE(found.size() == 1);
  Diagnostics diagnostics;
  const auto command = parse_bot_command(found.front(), diagnostics);
  REQUIRE(diagnostics.text().empty());
  return *command;
}

std::string mistake_in(const std::string& line) {
  Diagnostics diagnostics;
  CHECK_FALSE(parse_bot_command(line, diagnostics));
  return diagnostics.text();
}

}  // namespace

TEST_CASE("a command means the same however a browser or a phone has mangled it") {
  const std::string wanted =
      run_signature(typed(R"(/bot run --stage-list "A-1,B-*" --disable-fail-fast)").options);
  for (const char* comment : {
           "  /bot   run --disable-fail-fast --stage-list=B-*,A-1 \r\n",
           "/Bot Run —stage-list “A-1, B-*” –disable-fail-fast.",
           "\u200B/bot\u00A0run\t--Stage-List `A-1,B-\\*` --disable-fail-fast",
           "/bot run --stage-list A-1, B-* --disable-fail-fast\nThanks!",
           "/bot run --stage-list ‘A-1’ --stage-list B-* \\\n  --disable-fail-fast",
           "> /bot kill\n\nFixed.\n/bot run\n--stage-list A-1,\nB-*\n--disable-fail-fast\n\n-- \nSignature",
       }) {
    INFO(comment);
    CHECK(run_signature(typed(comment).options) == wanted);
  }
  CHECK(run_signature(typed("/bot run --stage-list A-1 --disable-fail-fast").options) != wanted);
}

TEST_CASE("free text keeps its apostrophes and dashes") {
  CHECK(typed("/bot skip --comment it’s the docs -- really").text == "it's the docs -- really");
  const BotCommand skip = typed("/bot skip —comment=“a b” --commit ABCDEF1");
  CHECK((skip.verb == Verb::skip && skip.text == "a b" && skip.commit == "abcdef1"));
  for (const char* commit : {"--commit=abcdef1", "–commit abcdef1", "--Commit abcdef1"}) {
    CHECK(typed(std::string("/bot skip --comment \"docs only\" ") + commit).commit == "abcdef1");
  }
  CHECK(contains(mistake_in("/bot skip --comment --commit abcdef1"), "empty value"));
  CHECK(
      (typed("/bot: kill").verb == Verb::kill && typed("a <code> tag\n\n**/bot kill**").verb == Verb::kill));
  CHECK(typed(R"(/bot why a.py -k "not b")").text == R"(a.py -k "not b")");
}

TEST_CASE("each way to ask for help gives it") {
  for (const char* comment : {"/bot", "/bot help", "/bot -h", "/bot —help", "/bot run --help"}) {
    CHECK(typed(comment).verb == Verb::help);
  }
  RunOptions options;
  for (const Option& option : bot_options(options)) {
    CHECK(contains(bot_help(), "| `" + option.names));
  }
}

TEST_CASE("a mistake comes with its fix") {
  CHECK(contains(mistake_in("/bot run --test 'a"), "is never closed"));
  CHECK(contains(mistake_in("/bot run please"), "unexpected argument 'please'"));
  CHECK(contains(mistake_in("/bot run kill"), "unexpected argument 'kill'"));
  CHECK(contains(mistake_in("/bot run --base main"), "unknown option '--base'"));
  CHECK(contains(mistake_in("/bot run --commit main"), "takes a commit's id"));
  CHECK(contains(mistake_in("/bot run --reuse-test --disable-reuse-test"), "contradicts"));
  CHECK(contains(mistake_in("/bot run --stage-list ''"), "empty value"));
  CHECK(contains(mistake_in("/bot skip only docs"), "/bot skip --comment"));
  CHECK(contains(mistake_in("/bot skip --comment"), "/bot skip --comment"));
  CHECK(contains(mistake_in("/bot why"), "TEST is required"));
  CHECK(contains(mistake_in("/bot run " + std::string(9000, 'x')), "limit of 8,000"));
}

TEST_CASE("no text escapes from a block of code") {
  check_property(300, [] {
    const auto pieces = *rc::gen::container<Names>(
        rc::gen::element<std::string>("`", "```", "~~~", "\n", "\r", " ", "/bot kill", "-->", "x"));
    const std::string text = join(pieces, "");
    for (const std::string& block : {log_block(text, 200), code_block(text, 200)}) {
      RC_ASSERT(command_lines(block + "/bot help") == Names{"/bot help"});
    }
    RC_ASSERT(command_lines("- " + inline_code(text) + "\n\n/bot help") == Names{"/bot help"});
  });
}

}  // namespace proctor::testing
