#include "plan/test_names.hpp"

#include <set>

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// A project in /repo/project, whose pytest entries count from tests/ and whose binaries from build/.
class NamedProject {
 public:
  explicit NamedProject(const Names& entries, const std::string& working_directory = "/repo/project")
      : m_catalog(load({.config = "runners:\n"
                                  "- {match: 'bin/*', kind: catch2, dir: build}\n"
                                  "- {match: './*', kind: command}\n"
                                  "- {match: '*', kind: pytest, dir: tests}\n",
                        .stages = "- {name: CPU-T, list: plain}",
                        .plain = join(entries, "\n")})),
        m_index(m_catalog),
        m_resolver(m_index, {"/repo/project", {working_directory, "/repo"}, real_path}) {}

  // Marks a member with "+", and a part inside an entry with that entry.
  Names operator()(const std::string& typed) const {
    Names found;
    for (const NamedTest& test : m_resolver.resolve(typed)) {
      found.push_back(test.relation == NamedTest::Relation::exact    ? test.name
                      : test.relation == NamedTest::Relation::member ? "+" + test.name
                                                                     : test.name + " in " + test.entry);
    }
    return found;
  }
  const TestResolver* operator->() const { return &m_resolver; }

 private:
  static std::optional<std::string> real_path(const std::string& path) {
    const std::set<std::string> present{"/repo/project/tests/t.py", "/repo/project/tests/unit",
                                        "/repo/project/tests/unit/t.py"};
    const std::string real = replace_all(path, "/link/", "/repo/");
    return present.contains(real) ? std::optional(real) : std::nullopt;
  }

  Catalog m_catalog;
  TestIndex m_index;
  TestResolver m_resolver;
};

Names family_entries() {
  return {"t.py::TestM::test_a[bf16]", "t.py::TestM::test_a[fp8] TIMEOUT (9)",
          "t.py::TestM::test_a_long[fp8]", "t.py::TestMore::test_b"};
}

}  // namespace

TEST_CASE("a family, class or file means its own tests, and not those whose names start alike") {
  const NamedProject names(family_entries());
  const Names family{"+t.py::TestM::test_a[bf16]", "+t.py::TestM::test_a[fp8]"};
  CHECK(names("t.py::TestM::test_a") == family);
  CHECK(names("*::test_a") == family);
  CHECK(names("t.py::TestM").size() == 3);
  CHECK(names("t.py").size() == 4);
  CHECK(names("t.py::TestM::test_a[fp8] TIMEOUT (9)") == Names{"t.py::TestM::test_a[fp8]"});
  CHECK(names("t.py::TestM::test").empty());
  CHECK(names("t.py::TestM::test_a[fp4]").empty());
}

TEST_CASE("a path counts from the runner's folder, the project, git's root or the working directory") {
  const NamedProject names(family_entries(), "/repo/project/docs");
  for (const std::string file : {"t.py", "./t.py", "tests/t.py", "project/tests/t.py", "../tests/t.py",
                                 "/repo/project/tests/t.py", "/link/project/tests/t.py"}) {
    CHECK(names(file + "::TestMore::test_b") == Names{"t.py::TestMore::test_b"});
    CHECK(names(file).size() == 4);
  }
  CHECK(names("tests/").size() == 4);
  CHECK(names("tests/*_long*") == Names{"+t.py::TestM::test_a_long[fp8]"});
  CHECK(names("/elsewhere/t.py").empty());
}

TEST_CASE("a path that exists decides which part of a whole suite is meant") {
  const NamedProject names({"*"});
  CHECK(names("tests/unit/t.py::test_a[a*b, #1]") == Names{"unit/t.py::test_a[a*b, #1] in *"});
  CHECK(names("t.py") == Names{"t.py in *"});
  CHECK(names("tests/unit/") == Names{"unit in *"});
  CHECK(names("unti").empty());
  CHECK(names("/elsewhere/t.py").empty());
  CHECK(NamedProject({"*"}, "/repo/project/tests/unit")("t.py") == Names{"unit/t.py in *"});
}

TEST_CASE("an entry whose name holds a star is not a pattern") {
  const NamedProject names({"t.py::test_op[*]", "t.py::test_op[+]", "*"});
  CHECK(names("t.py::test_op[*]") == Names{"t.py::test_op[*]", "t.py::test_op[*] in *"});
  CHECK(names("*").size() == 3);
}

TEST_CASE("binaries, their tests and commands are found by their paths") {
  const NamedProject names({"bin/whole", "bin/some::a", "bin/some::a[1]", "./check.sh --quick"});
  CHECK(names("build/bin/whole::x * [y], z") == Names{"bin/whole::x * [y], z in bin/whole"});
  CHECK(names("./build/bin/some") == Names{"+bin/some::a", "+bin/some::a[1]"});
  CHECK(names("bin/some::a") == Names{"bin/some::a"});
  CHECK(names("check.sh") == Names{"+./check.sh --quick"});
  CHECK(names("project/check.sh --quick") == Names{"./check.sh --quick"});
}

TEST_CASE("a unit entry is found by the id of the test that wraps it") {
  CHECK(NamedProject({"unittest/a -k b"})("test_unittests.py::test_unittests_v2[unittest/a -k b]") ==
        Names{"unittest/a -k b"});
}

TEST_CASE("names that no list has are chosen by the same rules") {
  const NamedProject names({"t.py"});
  const Names stored{"t.py::test_a[*]", "t.py::test_a[1]", "t.py::test_ab", "./gone.sh"};
  CHECK(names->among("tests/t.py::test_a", stored) == Names{"t.py::test_a[*]", "t.py::test_a[1]"});
  CHECK(names->among("t.py::test_a[*]", stored) == Names{"t.py::test_a[*]"});
  CHECK(names->among("*ab", stored) == Names{"t.py::test_ab"});
  CHECK(names->among("/repo/project/gone.sh", stored) == Names{"./gone.sh"});
}

TEST_CASE("a mistyped name gets the nearest test or family as a hint") {
  const NamedProject names(family_entries());
  CHECK(names->hint("t.py::TestM::tset_a") == "; did you mean 't.py::TestM::test_a'?");
  CHECK(names->hint("tests/t.py::TestMore::tset_b") == "; did you mean 't.py::TestMore::test_b'?");
  CHECK(names->hint("test_b") == "; did you mean '*test_b*'?");
}

}  // namespace proctor::testing
