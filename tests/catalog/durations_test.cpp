#include "catalog/durations.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

std::string mistakes_in_durations(const std::string& text) {
  Diagnostics diagnostics;
  parse_durations({"d.json", text}, diagnostics);
  return diagnostics.text();
}

TEST_CASE("durations are an object or pairs, and a unittest entry is found by its wrapper") {
  CHECK(load({.durations = R"([["a", 2.5]])"}).durations.of("a") == Seconds(2.5));
  Durations durations =
      load({.durations = R"({"test_unittests.py::test_unittests_v2[unittest/x]": 7})"}).durations;
  CHECK(durations.of("unittest/x") == Seconds(7));
  durations.set("unittest/x", Seconds(8));
  CHECK(durations.to_json() == "{\n    \"test_unittests.py::test_unittests_v2[unittest/x]\": 8.0\n}\n");
  CHECK(errors_of({.durations = "{\n\"a\": 1,\n\"b\": -1}"}) ==
        "durations.json:3: error: the duration of 'b' must be a number of seconds, 0 or more\n");
}

TEST_CASE("durations are refused when nested deeply, and keep any name") {
  CHECK(mistakes_in_durations("\n" + repeated("[", 100))
            .starts_with("d.json:2: error: the JSON is nested past the limit of 64 levels"));
  Durations durations;
  const std::string name = "t[\xEF\xBB\xBF]";
  durations.set(name, Seconds(2));
  Diagnostics diagnostics;
  const Source saved = decode_source("d.json", durations.to_json(), diagnostics).value();
  CHECK(parse_durations(saved, diagnostics).of(name) == Seconds(2));
}

TEST_CASE("a mistake at the end of a durations file is on its last line") {
  CHECK(mistakes_in_durations("{\n\"a\":\n").starts_with("d.json:2: error: not valid JSON"));
}

}  // namespace
}  // namespace proctor::testing
