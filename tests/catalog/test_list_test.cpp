#include "catalog/test_list.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

std::string mistakes_in_tests(const std::string& tests) {
  Diagnostics diagnostics;
  parse_yaml_lists({"l.yml", "version: 0.0.1\nl:\n- condition: {}\n  tests:\n" + tests}, diagnostics);
  return diagnostics.text();
}

TEST_CASE("an entry that YAML would drop or join to another is reported") {
  const auto in_tests = [](const std::string& tests) {
    return errors_of({.lists = "l:\n- condition: {}\n  tests:\n" + tests});
  };
  CHECK(
      in_tests("  - a\n  tests:\n  - b\n") ==
      "lists.yml:6: error: the key 'tests' is given twice (first on line 4); merge the two or remove one\n");
  CHECK(in_tests("  - t.py::x[a: b]\n") ==
        "lists.yml:5: error: YAML reads this entry as a mapping because of its ': '; put it in quotes: - "
        "'t.py::x[a: b]'\n");
  CHECK(in_tests("  - a\n    - b\n") ==
        "lists.yml:5: error: line 6 is indented deeper, so YAML joins it to this entry; align the two '-'\n");
  CHECK(contains(in_tests("  - \"a\n  - b\n"), "never closed"));
  CHECK(contains(in_tests("  - a\n---\nm: []\n"), "lists.yml:7: error: a second YAML document"));
  CHECK(contains(in_tests("  -\n  - b\n"), "an empty entry"));
  CHECK(contains(in_tests("  - echo a\n    false\n"), "lists.yml:5: error: YAML joins line 6"));
  CHECK(contains(in_tests("  - t.py::a\n    t.py::b\n"), "lists.yml:5: warning: YAML joins line 6"));
  CHECK(in_tests("  - sh -c 'cat - x'\n  - b\n").empty());
}

TEST_CASE("a Ctrl-D in a list is reported and does not end the file") {
  CHECK(mistakes_in_tests("  - a\n\x04\n  - b\n") ==
        "l.yml:6: error: not valid YAML: this line holds the control character Ctrl-D; delete it\n");
}

TEST_CASE("YAML escapes bring neither NUL nor a line end into an entry") {
  CHECK(mistakes_in_tests(R"(  - "a\0b")") ==
        "l.yml:5: error: an escape in this value stands for NUL; use single quotes to keep a backslash\n");
  CHECK(mistakes_in_tests(R"(  - "a\rb")").starts_with("l.yml:5: error: an entry is one line of text"));
}

TEST_CASE("a mistake at the end of a list is on its last line") {
  CHECK(mistakes_in_tests("  - a\n  -\n").starts_with("l.yml:6: error: an empty entry"));
}

TEST_CASE("a long line of entries is parsed in linear time") {
  CHECK(mistakes_in_tests("    [" + repeated("run @, ", 20'000) + "a b\n     c]\n").empty());
}

}  // namespace
}  // namespace proctor::testing
