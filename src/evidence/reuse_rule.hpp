#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "evidence/evidence_store.hpp"
#include "evidence/reuse.hpp"
#include "record/record.hpp"

namespace proctor {

// Which proofs a run may take.
struct ReusePolicy {
  ReuseScope scope;
  std::chrono::days lifetime{};
  // For `--reuse-test RUN`. Only that run's own proofs count, and those that it reused, which are listed here
  // by their fingerprints.
  std::optional<RunId> within;
  std::map<std::string, RunId> reused_within;
};

// `within` may be null.
ReusePolicy reuse_policy(const Catalog& catalog, ReuseScope scope, const RunRecord* within);

// Why a fingerprint is not proven.
struct Unproven {
  enum class Cause { no_proof, failed, unfinished, too_old, lost_failure, unreadable };

  Cause cause = Cause::no_proof;
  RunId run = 0;  // that failed, is unfinished, or has the proof that no longer counts
};

struct ProofQuery {
  std::string fingerprint;
  std::vector<std::string> related;      // a failure at one of these counts too
  std::function<bool(RunId)> is_usable;  // if set, it must accept the proof's run
  std::string whole;  // if `fingerprint` is an observed one, that of the stage's whole inputs
  RunId asking = 0;   // what this run has begun casts no doubt on a proof
};

// Returns the latest proof that the policy allows, unless something may have failed since.
tl::expected<ReusedResult, Unproven> find_proof(EvidenceStore& store, const ReusePolicy& policy,
                                                const ProofQuery& query, WallTime now);

}  // namespace proctor
