#include "forge/comment_text.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("quotes, code and hidden text hold no command") {
  for (const char* comment : {
           "> /bot kill",
           "   >> /bot kill",
           "```sh\n/bot kill",
           "~~~\n```\n/bot kill\n~~~",
           "````\n```\n/bot kill\n````",
           "```\n    ```\n/bot kill\n```",
           "1. ```\n   /bot kill\n   ```",
           "Try:\n\n    /bot kill",
           "\t/bot kill",
           "`/bot kill`",
           "use /bot kill",
           "/bots kill",
           "<!-- a\n/bot kill\n-->",
           "<PRE lang=sh>\n/bot kill\n</pre>",
           "<blockquote>\n\n/bot kill\n</blockquote>",
           "<!-- proctor:1 -->\n/bot kill",
           "Type `a\n/bot kill\nb` there",
       }) {
    INFO(comment);
    CHECK(command_lines(comment).empty());
  }
  for (const char* comment : {"```\nlog\n```\n/bot kill", "<!-- a -->\n/bot kill", "a `<pre>` tag\n/bot kill",
                              "a `` ` <!-- `` b\n/bot kill", "```a``` b\n/bot kill", "<present>\n/bot kill",
                              "a stray ` here\n/bot kill"}) {
    INFO(comment);
    CHECK(command_lines(comment) == Names{"/bot kill"});
  }
}

TEST_CASE("a line is no command if the forge shows it as part of a quote or of code") {
  for (const char* comment : {
           "> He wrote:\n/bot kill",
           "- > a\n/bot kill",
           "# Title\n    /bot kill",
           "---\n    /bot kill",
           "- a\n\n      /bot kill",
           "| a |\n|---|\n| b |\n    /bot kill",
           "<code>\n\n/bot kill\n\n</code>",
           "a <kbd>\n/bot kill\n</kbd>",
           "<blockquote><blockquote></blockquote>\n\n/bot kill",
           "a <!-- b -- c\n/bot kill\n-->",
           "&#31;3&#x1F;\n\n```\n/bot kill\n```",
       }) {
    INFO(comment);
    CHECK(command_lines(comment).empty());
  }
}

TEST_CASE("a command may stand in a list, in a folded block or beside an HTML comment") {
  for (const char* comment : {"1. a\n\n    /bot kill", "<details>\n/bot kill\n</details>", "/bot kill\n---",
                              "<!-- a --> /bot kill <!-- b -->", "<blockquote>a</blockquote>\n\n/bot kill"}) {
    INFO(comment);
    CHECK(command_lines(comment) == Names{"/bot kill"});
  }
}

TEST_CASE("quoted and hidden text does not continue a command") {
  CHECK(command_lines("/bot run <!-- not:\n--post-merge\n-->") == Names{"/bot run"});
  CHECK(command_lines("/bot run --stage-list A,\n> B") == Names{"/bot run --stage-list A,"});
}

TEST_CASE("a command is found after deep nesting and after long runs of unclosed markup") {
  const auto times = [](size_t count, const std::string& piece) { return join(Names(count, piece), ""); };
  for (const std::string& text :
       {times(50'000, ">") + times(30'000, "a\n"), times(30'000, "- ") + "a" + times(50'000, "\n"),
        "a" + times(100'000, "<?"), times(50'000, "![[]()")}) {
    CHECK(command_lines(text + "\n\n/bot help") == Names{"/bot help"});
  }
  CHECK(command_lines(times(1000, "- ") + "> a\n/bot kill").empty());
}

}  // namespace proctor::testing
