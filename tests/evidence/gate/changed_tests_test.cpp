#include "evidence/gate/changed_tests.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Names repeated_between(const Files& target, const Files& head) {
  Names names;
  for (const TestKey& key : find_changed_tests(load(target), load(head)).repeated) {
    names.push_back(key.stage + " " + key.test);
  }
  return names;
}

}  // namespace

TEST_CASE("unwaived tests and added entries are repeated, however they come into play") {
  const std::string stages = "- {name: H100-A, list: plain}\n";
  const Files target{
      .stages = stages, .plain = "./kept\n./listed SKIP (x)\n./waived\n", .waives = "./waived SKIP (y)\n"};
  const auto after = [&](const std::string& plain, const std::string& waives) {
    return repeated_between(target, {.stages = stages, .plain = plain, .waives = waives});
  };
  CHECK(after(target.plain, target.waives).empty());
  CHECK(after(target.plain, "") == Names{"H100-A ./waived"});
  CHECK(after(target.plain, "./waived XFAIL (y)\n") == Names{"H100-A ./waived"});
  CHECK(after(target.plain, "./waived UNSTABLE (y)\n").empty());
  CHECK(after("./kept\n./listed\n./waived\n", target.waives) == Names{"H100-A ./listed"});
  CHECK(after(target.plain + "./new\n./shaky UNSTABLE (z)\n./later SKIP (z)\n", target.waives) ==
        Names{"H100-A ./new"});
}

TEST_CASE("renaming a stage adds no entry, unless that changes its hardware or escapes a waiver") {
  const Files target{.stages = "- {name: H100-A, list: plain}\n",
                     .plain = "./a\n./b\n",
                     .waives = "full:H100-A/./b SKIP (y)\n"};
  const auto renamed = [&](const std::string& name) {
    return repeated_between(
        target,
        {.stages = "- {name: " + name + ", list: plain}\n", .plain = target.plain, .waives = target.waives});
  };
  CHECK(renamed("H100-B") == Names{"H100-B ./b"});
  CHECK(renamed("A10-A") == Names{"A10-A ./a", "A10-A ./b"});
}

TEST_CASE("the edited entries of a list without a stage are found") {
  const Files target{.stages = "- {name: H100-A, list: plain}\n",
                     .plain = "./a\n",
                     .lists = "qa: [{condition: {}, tests: [./old, ./slow]}]\n"};
  Files head = target;
  head.plain += "./b\n";
  head.lists = "qa: [{condition: {}, tests: [./old, ./slow TIMEOUT (90), ./new]}]\n";
  const auto lists = find_changed_tests(load(target), load(head)).edited_lists;
  REQUIRE(lists.size() == 1);
  CHECK((lists.front().name == "qa" && lists.front().entries == Names{"./slow", "./new"}));
}

}  // namespace proctor::testing
