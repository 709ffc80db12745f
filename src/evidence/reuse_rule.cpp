#include "evidence/reuse_rule.hpp"

#include <algorithm>

#include "evidence/stage_inputs.hpp"

namespace proctor {
namespace {

using Cause = Unproven::Cause;

// The clocks of machines that share a store may differ by this much. A proof from further in the future has
// no known age.
constexpr std::chrono::minutes k_clock_skew{5};

bool is_allowed(const ReusePolicy& policy, const ProofQuery& query, const StoredResult& proof) {
  const ReuseScope& scope = policy.scope;
  if (proof.owner != scope.owner && std::ranges::count(scope.trusted, proof.owner) == 0) {
    return false;
  }
  // A pass that rests on reused parts has not run all of them at its whole inputs.
  if (proof.owner != scope.owner && (proof.whole != query.whole || proof.oldest) &&
      std::ranges::count(scope.unobserved, proof.owner) > 0) {
    return false;
  }
  const auto reused = policy.reused_within.find(query.fingerprint);
  return !policy.within ||
         proof.run == (reused == policy.reused_within.end() ? *policy.within : reused->second);
}

// Looks for anything at the fingerprint that has come after the proof, and outranks it.
std::optional<Unproven> find_objection(EvidenceStore& store, const std::string& fingerprint,
                                       const StoredResult& proof) {
  std::optional<Unproven> objection;
  const auto read = store.visit_results(fingerprint, [&](const StoredResult& later) {
    if (later.time < proof.time) {
      return false;
    }
    if (later.kind == StoredResult::Kind::failure) {
      objection = {Cause::failed, later.run};
    }
    return !objection;
  });
  if (!read) {
    return Unproven{Cause::unreadable};
  }
  return objection;
}

}  // namespace

ReusePolicy reuse_policy(const Catalog& catalog, ReuseScope scope, const RunRecord* within) {
  ReusePolicy policy{std::move(scope), std::chrono::days(reuse_days(catalog))};
  if (within == nullptr) {
    return policy;
  }
  policy.within = within->header.id;
  for (const StageRecord& stage : within->stages) {
    for (const TestRecord& test : stage.tests) {
      if (test.result.reused_from) {
        policy.reused_within.emplace(test.result.fingerprint, *test.result.reused_from);
        for (const std::string& observed : test.result.observed) {
          policy.reused_within.emplace(observed, *test.result.reused_from);
        }
      }
    }
  }
  return policy;
}

tl::expected<ReusedResult, Unproven> find_proof(EvidenceStore& store, const ReusePolicy& policy,
                                                const ProofQuery& query, WallTime now) {
  std::optional<StoredResult> proof;
  std::optional<RunId> unfinished;
  Unproven unproven;
  const auto read = store.visit_results(query.fingerprint, [&](const StoredResult& result) {
    if (result.kind == StoredResult::Kind::failure) {
      unproven = {Cause::failed, result.run};
    } else if (result.kind == StoredResult::Kind::unfinished) {
      unfinished = result.run == query.asking ? unfinished : result.run;
    } else if (result.time > now + k_clock_skew || !is_allowed(policy, query, result)) {
      return true;
    } else if (now - result.oldest.value_or(result.time) >= policy.lifetime || policy.lifetime.count() == 0) {
      unproven = {Cause::too_old, result.run};
    } else if (unfinished && result.has_several_cases) {
      unproven = {Cause::unfinished, *unfinished};
    } else if (!query.is_usable || query.is_usable(result.run)) {
      proof = result;
    }
    return !proof && unproven.cause == Cause::no_proof;
  });
  if (!read || !proof) {
    return tl::unexpected(read ? unproven : Unproven{Cause::unreadable});
  }
  const auto may_have_failed = [&](const std::string& one) { return store.lost_failure(one) >= proof->time; };
  if (may_have_failed(query.fingerprint) || std::ranges::any_of(query.related, may_have_failed)) {
    return tl::unexpected(Unproven{Cause::lost_failure, proof->run});
  }
  for (const std::string& related : query.related) {
    if (const auto objection = find_objection(store, related, *proof)) {
      return tl::unexpected(*objection);
    }
  }
  return ReusedResult{proof->run, proof->outcome, proof->reason, "", proof->oldest.value_or(proof->time)};
}

}  // namespace proctor
