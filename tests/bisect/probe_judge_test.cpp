#include "bisect/probe_judge.hpp"

#include "support/catch.hpp"

namespace proctor {
namespace {

using ProbeOutcomes = std::vector<ProbeOutcome>;

Attempt probe_attempt(Outcome outcome, const std::string& reason = "") {
  return {.outcome = outcome, .reason = reason};
}

ErrorFingerprint error_saying(const std::string& reason) {
  const Attempt failure = probe_attempt(Outcome::failed, reason);
  return error_fingerprint({&failure});
}

ProbeOutcomes judged_shards(const std::vector<std::vector<Attempt>>& shards, const ErrorFingerprint& error) {
  RunRecord run;
  for (const auto& attempts : shards) {
    run.stages.push_back({.tests = {{.id = "t", .attempts = attempts}}});
  }
  ProbeOutcomes outcomes;
  for (const JudgedExecution& one : judge_probe(run, "t", error)) {
    outcomes.push_back(one.outcome);
  }
  return outcomes;
}

TEST_CASE("a probe gives each pass and failure, and one item for the rest") {
  const Attempt other = probe_attempt(Outcome::failed, "exit 2");
  CHECK(judged_shards({{other, probe_attempt(Outcome::passed), probe_attempt(Outcome::not_run), other,
                        probe_attempt(Outcome::failed, "exit 1")}},
                      error_saying("exit 1")) ==
        ProbeOutcomes{ProbeOutcome::passed, ProbeOutcome::failed, ProbeOutcome::other_error});
}

TEST_CASE("a probe passes only if every shard has a result") {
  const Attempt pass = probe_attempt(Outcome::passed);
  const ErrorFingerprint error = error_saying("exit 1");
  CHECK(judged_shards({{pass}, {pass}}, error) == ProbeOutcomes{ProbeOutcome::passed});
  CHECK(judged_shards({{pass}, {}}, error) == ProbeOutcomes{ProbeOutcome::no_result});
  CHECK(judged_shards({{pass}, {probe_attempt(Outcome::failed, "exit 1")}}, error) ==
        ProbeOutcomes{ProbeOutcome::failed});
}

TEST_CASE("a pass that leaves out the failing case clears no commit") {
  Attempt pass = probe_attempt(Outcome::passed);
  pass.cases = {{"t::a", Outcome::passed}, {"t::b", Outcome::waived}};
  CHECK(judged_shards({{pass}}, {.cases = {"t::b"}}) == ProbeOutcomes{ProbeOutcome::skipped});
  CHECK(judged_shards({{pass}}, {.cases = {"t::a"}}) == ProbeOutcomes{ProbeOutcome::passed});
}

TEST_CASE("a floor's failure is the same at any value, but not for another metric or bound") {
  const ErrorFingerprint slow = error_saying("speed is 80, below the floor of 100 (proctor.yml:3)");
  CHECK(is_same_failure(slow, error_saying("speed is 7, below the floor of 100 (proctor.yml:9)")));
  CHECK(is_same_failure(slow, error_saying("speed is 7, more than 10% below its baseline of 100")));
  CHECK(!is_same_failure(slow, error_saying("recall is 80, below the floor of 100 (proctor.yml:3)")));
  CHECK(!is_same_failure(slow, error_saying("speed is 800, above the maximum of 500 (proctor.yml:3)")));
  CHECK(!is_same_failure(slow, error_saying("exit 1")));
}

}  // namespace
}  // namespace proctor
