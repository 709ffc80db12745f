#include "evidence/reuse_rule.hpp"

#include "support/catch.hpp"
#include "support/fake_evidence.hpp"

namespace proctor::testing {
namespace {

using Cause = Unproven::Cause;

WallTime at_hour(int hour) {
  return WallTime(std::chrono::hours(hour));
}

StoredResult proof_of(RunId run, int hour, std::string owner = "") {
  return {.run = run, .time = at_hour(hour), .owner = std::move(owner)};
}

StoredResult failure_of(RunId run, int hour, std::string owner = "") {
  return {.kind = StoredResult::Kind::failure, .run = run, .time = at_hour(hour), .owner = std::move(owner)};
}

struct RuleSetup {
  FakeEvidenceStore store;
  ReusePolicy policy{.lifetime = std::chrono::days(1)};
  ProofQuery query{"print"};
  int hour = 10;

  auto find(std::vector<StoredResult> results) {
    store.results["print"] = std::move(results);
    return find_proof(store, policy, query, at_hour(hour));
  }
  // Returns 0 if there is no proof.
  RunId proving_run(std::vector<StoredResult> results) {
    return find(std::move(results)).value_or(ReusedResult{}).run;
  }
  std::pair<Cause, RunId> objection(std::vector<StoredResult> results) {
    const auto found = find(std::move(results));
    REQUIRE_FALSE(found);
    return {found.error().cause, found.error().run};
  }
};

}  // namespace

TEST_CASE("attempts count in the order in which they happened, not in that of their runs") {
  RuleSetup setup;
  CHECK(setup.objection({}) == std::pair(Cause::no_proof, RunId{0}));
  CHECK(setup.proving_run({proof_of(2, 1), proof_of(1, 2)}) == 1);
  CHECK(setup.proving_run({failure_of(2, 1), proof_of(1, 2)}) == 1);
  CHECK(setup.objection({proof_of(2, 1), failure_of(1, 2)}) == std::pair(Cause::failed, RunId{1}));
  CHECK(setup.objection({proof_of(2, 1), failure_of(1, 1)}) == std::pair(Cause::failed, RunId{1}));
}

TEST_CASE("a proof lasts for reuse_days, and one from the future has no age") {
  RuleSetup setup;
  setup.hour = 24;
  CHECK(setup.proving_run({proof_of(1, 1), proof_of(2, 30)}) == 1);
  setup.hour = 25;
  CHECK(setup.objection({proof_of(1, 1)}) == std::pair(Cause::too_old, RunId{1}));
  setup.policy.lifetime = {};
  CHECK(setup.proving_run({proof_of(1, 25)}) == 0);
}

TEST_CASE("a pass counts only from a trusted owner, and a failure from anyone") {
  RuleSetup setup;
  setup.policy.scope = {.owner = "pull/1", .trusted = {"main"}};
  CHECK(setup.proving_run({proof_of(1, 1, "main"), proof_of(2, 2, "pull/2")}) == 1);
  CHECK(setup.proving_run({proof_of(1, 1, "main"), proof_of(2, 2, "pull/1")}) == 2);
  CHECK(setup.proving_run({proof_of(1, 1, "main"), failure_of(2, 2, "pull/2"), proof_of(3, 3, "pull/2")}) ==
        0);
  setup.policy.scope = {.owner = "main"};
  CHECK(setup.proving_run({proof_of(1, 1, "pull/1")}) == 0);
}

TEST_CASE("reuse from one run takes only what that run proved or reused") {
  RuleSetup setup;
  const std::vector results{proof_of(1, 1), proof_of(2, 2), proof_of(4, 4)};
  setup.policy.within = 2;
  CHECK(setup.proving_run(results) == 2);
  CHECK(setup.proving_run({proof_of(2, 2), failure_of(3, 3), proof_of(4, 4)}) == 0);
  setup.policy.within = 3;
  CHECK(setup.proving_run(results) == 0);
  setup.policy.reused_within = {{"print", 1}};
  CHECK(setup.proving_run(results) == 1);
}

TEST_CASE("a failure that nobody has recorded outranks a proof too") {
  RuleSetup setup;
  StoredResult proof = proof_of(1, 1);
  const StoredResult unfinished{.kind = StoredResult::Kind::unfinished, .run = 2, .time = at_hour(2)};
  CHECK(setup.proving_run({proof, unfinished}) == 1);
  proof.has_several_cases = true;
  CHECK(setup.objection({proof, unfinished}) == std::pair(Cause::unfinished, RunId{2}));
  setup.store.lost = at_hour(2);
  CHECK(setup.objection({proof}) == std::pair(Cause::lost_failure, RunId{1}));
  CHECK(setup.proving_run({proof_of(3, 3)}) == 3);
}

TEST_CASE("a later failure of the whole entry outranks the pass of one of its cases") {
  RuleSetup setup;
  setup.query.related = {"entry"};
  setup.store.results["entry"] = {failure_of(2, 2)};
  CHECK(setup.objection({proof_of(1, 1)}) == std::pair(Cause::failed, RunId{2}));
  CHECK(setup.proving_run({proof_of(3, 3)}) == 3);
}

}  // namespace proctor::testing
