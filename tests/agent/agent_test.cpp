#include "agent/agent.hpp"

#include <sys/socket.h>

#include "executor/common/request_builder.hpp"
#include "support/catch.hpp"
#include "support/fake_framework.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TestRequest fake_request(const std::string& entry) {
  return {.kind = "fake", .id = entry, .log = "/dev/null"};
}

// Sends the messages to an agent in this process, lets it serve them all, and returns its results.
std::vector<TestDone> served_by_agent(const FakeFramework& framework,
                                      const std::vector<AgentRequest>& messages) {
  auto [controller, other_end] = Channel::open().value();
  for (const AgentRequest& message : messages) {
    controller.send(encode(message));
  }
  ::shutdown(controller.fd(), SHUT_WR);
  Channel agent_end(std::move(other_end));
  serve_requests(agent_end, Descriptor(), framework.lookup());
  while (!controller.closed()) {
    controller.receive();
  }
  std::vector<TestDone> results;
  while (const auto line = controller.take_line()) {
    results.push_back(std::get<TestDone>(decode_reply(*line).value()));
  }
  return results;
}

}  // namespace

TEST_CASE("an agent runs each request through one runner of the framework that it names") {
  FakeFramework framework;
  framework.suite = {{"a", {{"a::1", Outcome::passed, "proctor-metric: speed 3\n"}}}};
  const auto results = served_by_agent(framework, {fake_request("a"), CancelTest{}, fake_request("absent")});
  CHECK(framework.log == Names{"make runner", "run a::1"});
  REQUIRE(results.size() == 2);
  CHECK(results[0].report.attempt.outcome == Outcome::passed);
  CHECK(results[0].report.attempt.metrics.at(0).value == 3);
  CHECK(results[1].report.attempt.outcome == Outcome::failed);
  CHECK_FALSE(results[1].report.attempt.ran);
}

TEST_CASE("an agent does not run a request for a framework that it lacks") {
  const auto results = served_by_agent(FakeFramework(), {TestRequest{.kind = "other", .log = "/dev/null"}});
  CHECK(results.at(0).report.attempt.outcome == Outcome::not_run);
  CHECK(results.at(0).report.attempt.reason == "the agent knows no runner kind 'other'");
}

TEST_CASE("an agent reports an expected failure as a failure, and the controller excuses it") {
  FakeFramework framework;
  framework.suite = {{"a", {{"a::1", Outcome::failed, "CUDA error: bad\n"}, {"a::2"}, {"a::3"}}}};
  const CaseWaivers waivers{{"a::1", AppliedWaiver{Marker::xfail}}, {"a::2", AppliedWaiver{Marker::skip}}};
  TestRequest request = fake_request("a");
  request.filter = case_filter(waivers, "a");
  const AttemptReport report = served_by_agent(framework, {request}).at(0).report;
  CHECK(framework.log == Names{"make runner", "run a::1", "run a::3"});
  CHECK(report.attempt.outcome == Outcome::failed);
  CHECK(report.attempt.error == "CUDA error: bad");
  const Attempt judged = judge_attempt(report, "a", waivers);
  CHECK(judged.outcome == Outcome::passed);
  CHECK(judged.error.empty());
  CHECK(judged.cases.size() == 3);
}

TEST_CASE("an agent goes on to an announced request without being asked again") {
  FakeFramework framework;
  framework.suite = {{"a", {{"a::1"}}}, {"b", {{"b::1"}}}};
  framework.announced_after["a"] = fake_request("b");
  const auto results = served_by_agent(framework, {fake_request("a")});
  CHECK(framework.log == Names{"make runner", "run a::1", "run b::1"});
  REQUIRE(results.size() == 2);
  CHECK_FALSE(results[0].worker_ended);
  CHECK(results[1].worker_ended);
}

TEST_CASE("an agent ends the waiting process if the announced request's log cannot be opened") {
  FakeFramework framework;
  framework.suite = {{"a", {{"a::1"}}}, {"b", {{"b::1"}}}};
  framework.announced_after["a"] = {.kind = "fake", .id = "b", .log = "/dev/null/log"};
  const auto results = served_by_agent(framework, {fake_request("a")});
  CHECK(framework.log == Names{"make runner", "run a::1", "kill"});
  CHECK(results.at(1).report.attempt.outcome == Outcome::not_run);
  CHECK(results.at(1).worker_ended);
}

}  // namespace proctor::testing
