#include "base/json.hpp"

#include "support/catch.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("JSON may be nested 64 levels deep, and no deeper") {
  CHECK(parse_json(repeated("[", 64) + repeated("]", 64)).has_value());
  const auto arrays = parse_json(repeated("[", 65));
  REQUIRE_FALSE(arrays.has_value());
  CHECK(arrays.error().kind == JsonError::Kind::too_deep);
  CHECK(arrays.error().offset == 64);
  const auto objects = parse_json(repeated(R"({"a":)", 100'000));
  REQUIRE_FALSE(objects.has_value());
  CHECK(objects.error().kind == JsonError::Kind::too_deep);
  CHECK(objects.error().offset == size_t{64} * 5);
}

TEST_CASE("brackets in JSON strings and closed arrays do not count as nesting") {
  CHECK(parse_json(R"(["\")" + repeated("[", 99) + "\"" + repeated(",[]", 99) + "]").value().size() == 100);
}

TEST_CASE("a short JSON text gives the values that the library's own parser gives") {
  const std::string text =
      GENERATE(as<std::string>{}, "7", R"("a\u00e9")", "[]", "{}", "[[],{},[null,[true]],-1,2.5]",
               R"({"b":{"c":[{"d":1},{"e":{}}],"f":18446744073709551615},"a":[1],"b":false})");
  CHECK(parse_json(text).value().dump() == Json::parse(text).dump());
  CHECK(parse_json<nlohmann::json>(text).value() == nlohmann::json::parse(text));
  CHECK_FALSE(parse_json(text + " 1").has_value());
}

TEST_CASE("a JSON error has a kind and an offset") {
  const auto syntax = parse_json("[1, x]");
  REQUIRE_FALSE(syntax.has_value());
  CHECK(syntax.error().kind == JsonError::Kind::syntax);
  CHECK(syntax.error().offset == 4);
  CHECK(parse_json("").error().kind == JsonError::Kind::syntax);
  CHECK(parse_json("{} {}").error().kind == JsonError::Kind::syntax);
  CHECK(parse_json("[1e999]").error().kind == JsonError::Kind::number_out_of_range);
}

}  // namespace
}  // namespace proctor::testing
