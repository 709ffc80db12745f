#include "report/webhook/short_body.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/json.hpp"
#include "record/outcome.hpp"

namespace proctor {
namespace {

constexpr size_t k_first_failures = 50;

bool fell_short(const Json& test) {
  return !is_acceptable(parse_outcome(test.at("outcome").get<std::string>()).value_or(Outcome::not_run));
}

void keep_items(Json& array, const auto& wanted) {
  std::erase_if(array.get_ref<Json::array_t&>(), [&](const Json& item) { return !wanted(item); });
}

// Keeps the first `most` items that fell short, counting on from `seen`.
void keep_failures(Json& array, size_t& seen, size_t most) {
  keep_items(array, [&](const Json& item) { return fell_short(item) && seen++ < most; });
}

void drop_details(Json& run) {
  size_t failures = 0;
  for (Json& stage : run["stages"]) {
    for (Json& test : stage["tests"]) {
      if (!fell_short(test) || failures++ >= k_first_failures) {
        for (const char* key : {"log_tail", "key_lines", "analysis", "repeat_arguments", "cases"}) {
          test.erase(key);
        }
        test["attempts"] = Json::array();
      } else if (size_t cases = 0; test.contains("cases")) {
        keep_failures(test["cases"], cases, k_first_failures);
      }
    }
  }
}

template <size_t Most>
void drop_tests(Json& run) {
  size_t failures = 0;
  for (Json& stage : run["stages"]) {
    keep_failures(stage["tests"], failures, Most);
  }
}

void drop_groups_and_tests(Json& run) {
  drop_tests<k_first_failures>(run);
  if (run.contains("error_groups")) {
    for (Json& group : run["error_groups"]) {
      size_t tests = 0;
      keep_items(group["tests"], [&](const Json& /*test*/) { return tests++ < k_first_failures; });
    }
  }
}

void drop_stages(Json& run) {
  run["stages"] = Json::array();
  for (const char* key : {"error_groups", "notices", "not_here", "jobs"}) {
    run.erase(key);
  }
  run["job"] = Json::object();
}

struct Shortening {
  void (*apply)(Json& run);
  const char* what_is_left;
};

constexpr std::array<Shortening, 4> k_shortenings{
    {{drop_details, "only the first 50 tests that did not pass have their attempts, cases and output"},
     {drop_tests<std::numeric_limits<size_t>::max()>,
      "only the tests that did not pass are listed, and the first 50 have their details"},
     {drop_groups_and_tests, "only the first 50 tests that did not pass are listed"},
     {drop_stages, "no stage is listed"}}};

}  // namespace

std::string shortened_body(const std::string& json, size_t max_bytes) {
  // Proctor has written this text itself, so the limits of `parse_json` do not apply.
  Json run = Json::parse(json);
  std::string text;
  for (const Shortening& step : k_shortenings) {
    step.apply(run);
    run["shortened"] = std::string("The whole result is too large to send, so ") + step.what_is_left +
                       ". 'proctor show --json' prints all of it.";
    if (text = dump(run); text.size() <= max_bytes) {
      break;
    }
  }
  return text;
}

}  // namespace proctor
