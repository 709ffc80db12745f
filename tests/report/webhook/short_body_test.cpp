#include "report/webhook/short_body.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "report/json_report.hpp"
#include "report/webhook/formats.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// Every second test fails.
RunRecord run_with_failures(size_t failures, size_t tail_bytes) {
  RunRecord run{.stages = {{.header = {.name = "CPU-X"}, .verdict = Verdict::failed}},
                .end = {.verdict = Verdict::failed}};
  for (size_t test = 0; test < 2 * failures; ++test) {
    const Outcome outcome = test % 2 == 0 ? Outcome::passed : Outcome::failed;
    run.stages[0].tests.push_back({.id = std::to_string(test),
                                   .finished = true,
                                   .result = {outcome},
                                   .attempts = {{.outcome = outcome, .tail = std::string(tail_bytes, 'x')}}});
  }
  return run;
}

}  // namespace

TEST_CASE("a body loses details first, then passes, and never its verdict or totals") {
  std::string text = run_json(run_with_failures(200, 1000));
  const std::string whole = text;
  for (const size_t listed : {400, 200, 50, 0}) {
    text = shortened_body(whole, listed == 400 ? whole.size() : text.size() - 1);
    const Json body = Json::parse(text);
    CHECK(body["verdict"] == "failed");
    CHECK(body["totals"]["failed"] == 200);
    CHECK(body.contains("shortened"));
    CHECK((listed == 0 ? body["stages"] : body["stages"][0]["tests"]).size() == listed);
    CHECK(contains(text, "log_tail") == (listed > 0));
  }
}

TEST_CASE("a result whose body would be over the limit is shortened, and says so") {
  const RunRecord run = run_with_failures(1000, 2600);
  WebhookConfig webhook{.format = WebhookFormat::from_template};
  for (int copy = 0; copy < 10; ++copy) {
    webhook.template_text += "{{stages}}";
  }
  webhook.template_text += "{{message.text}}";
  const std::string body = webhook_body(webhook, {run, WebhookEvent::run_finished});
  CHECK(body.size() < k_max_body_bytes);
  CHECK(contains(body, "too large to send"));
}

}  // namespace proctor::testing
