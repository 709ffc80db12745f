#include "plan/pytest_entry.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a pytest entry splits into targets and options") {
  const PytestEntry entry =
      parse_pytest_entry(R"x(./a/ b.py::T -k "x and [y]" -m gpu2 --ignore a/slow --ignore=a/z)x").value();
  CHECK(entry.targets == Names{"a", "b.py::T"});
  CHECK(entry.keywords == "x and [y]");
  CHECK(entry.marks == "gpu2");
  CHECK(entry.options == Names{"--ignore", "a/slow", "--ignore=a/z"});
  CHECK(parse_pytest_entry(R"(t.py::x[it's a "b\n" [1] c] u.py::y[2])").value().targets ==
        Names{R"(t.py::x[it's a "b\n" [1] c])", "u.py::y[2]"});
  CHECK_FALSE(parse_pytest_entry("t.py -k"));
}

TEST_CASE("an escaped quote or bracket in a pytest entry opens nothing") {
  CHECK(parse_pytest_entry(R"(a.py -k it\'s b.py::t[1 2])").value().targets == Names{"a.py", "b.py::t[1 2]"});
  CHECK(parse_pytest_entry(R"(a.py -k "\"[x]")").value().keywords == "\"[x]");
  CHECK(parse_pytest_entry(R"(a.py::t\[1\])").value().targets == Names{"a.py::t[1]"});
}

TEST_CASE("a pytest target does not turn into an option, or into another test") {
  CHECK(parse_pytest_entry("./-x").error().message ==
        "pytest would misread the path '-x' for its leading '-' or final ':'; rename it");
  CHECK(!parse_pytest_entry("a:/::t"));
}

TEST_CASE("a minus sign inside a pytest parameter starts no option") {
  CHECK(parse_pytest_entry("a.py::t[x[0] - 1]").value().targets == Names{"a.py::t[x[0] - 1]"});
  CHECK(parse_pytest_entry("a.py::t[x[0] -y]").value().targets == Names{"a.py::t[x[0] -y]"});
  CHECK(parse_pytest_entry("a.py::t[1] -k 'u[2]'").value().keywords == "u[2]");
}

TEST_CASE("pytest itself finds the tests of the whole suite and of a package") {
  CHECK(parse_pytest_entry("* -m fast").value().own_arguments.value().empty());
  CHECK(parse_pytest_entry("--pyargs pkg.a").value().own_arguments.value() == Names{"pkg.a"});
  CHECK_FALSE(parse_pytest_entry(".").value().own_arguments.has_value());
}

TEST_CASE("a million brackets in a pytest entry are parsed in linear time") {
  const std::string id = "a.py::t[" + std::string(1'000'000, ']');
  CHECK(parse_pytest_entry(id).value().targets.front().size() == id.size());
}

}  // namespace
}  // namespace proctor::testing
