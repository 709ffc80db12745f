#include "record/events.hpp"

#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("a stored number that does not fit makes its event unreadable") {
  CHECK(!decode_event(R"({"stage.finished":{"stage":-1}})"));
  CHECK(!decode_event(R"({"run.started":{"started_ms":1e300}})"));
}

TEST_CASE("a huge stored duration can be stored again") {
  const Event event = decode_event(R"({"run.finished":{"duration_s":1e308}})").value();
  CHECK(std::get<RunFinished>(decode_event(encode(event)).value()).duration ==
        std::get<RunFinished>(event).duration);
}

TEST_CASE("an event of an unknown kind is told from a damaged one") {
  CHECK(is_event_of_unknown_kind(R"({"host.found":{"name":"n1"}})"));
  CHECK_FALSE(is_event_of_unknown_kind(encode(Notice{"text"})));
  for (const char* damaged :
       {"", "[]", "{}", R"({"host.found":{"na)", R"({"notice":{"te)", R"({ "notice":7})"}) {
    CHECK_FALSE(is_event_of_unknown_kind(damaged));
  }
}

TEST_CASE("a stored attempt says whether its test is missing, even if an older version wrote it") {
  const auto is_missing_test = [](const std::string& text) {
    return std::get<AttemptFinished>(decode_event(text).value()).attempt.missing;
  };
  CHECK(is_missing_test(encode(AttemptFinished{{}, {.ran = false, .missing = true, .reason = "not found"}})));
  CHECK(is_missing_test(R"({"attempt.finished":{"ran":false,"reason":"no such test in ./binary"}})"));
  CHECK_FALSE(is_missing_test(R"({"attempt.finished":{"ran":true,"reason":"no such test"}})"));
  CHECK_FALSE(is_missing_test(R"({"attempt.finished":{"ran":false,"reason":"cannot be collected"}})"));
}

}  // namespace proctor::testing
