#include "evidence/observed_proofs.hpp"

#include <algorithm>
#include <set>

namespace proctor {

bool trusts(const ReuseScope& scope, const std::string& owner) {
  return owner == scope.owner || std::ranges::count(scope.trusted, owner) > 0;
}

ObservedProofs::ObservedProofs(EvidenceStore& store, const Fingerprinter::Taken& taken,
                               std::vector<ObservationKey> keys, PathStates& states, WallTime since)
    : m_store(&store), m_whole(taken.fingerprint.digest), m_related(taken.related), m_keys(std::move(keys)) {
  std::set<std::string> subjects;
  for (const ObservationKey& one : m_keys) {
    if (!subjects.insert(one.subject).second) {
      continue;
    }
    for (StoredObservation& stored :
         store.observations().of(one.subject).value_or(std::vector<StoredObservation>{})) {
      const auto same = std::ranges::find(m_keys, stored.key, &ObservationKey::digest);
      const bool is_compared = same != m_keys.end() && (stored.time >= since || m_all.empty());
      const Match match = is_compared ? states.match(stored) : Match::differs;
      const bool is_own = one.subject == key().subject && (same == m_keys.begin() || same == m_keys.end());
      m_all.push_back({std::move(stored), is_own, match});
    }
  }
}

const StoredObservation* ObservedProofs::last_pass(const ReuseScope& scope, const std::string& part) const {
  const auto found = std::ranges::find_if(m_all, [&](const Compared& one) {
    return one.is_own && one.stored.passed && one.stored.part == part && trusts(scope, one.stored.owner);
  });
  return found == m_all.end() ? nullptr : &found->stored;
}

std::vector<ObservedPart> ObservedProofs::last_parts(const ReuseScope& scope) const {
  const auto found = std::ranges::find_if(m_all, [&](const Compared& one) {
    return one.is_own && one.stored.part.empty() && trusts(scope, one.stored.owner);
  });
  return found == m_all.end() ? std::vector<ObservedPart>{} : found->stored.parts;
}

Reach ObservedProofs::reach(const ReuseScope& scope, const std::string& part) const {
  Reach reach = Reach::no_observation;
  for (const auto& [stored, is_own, match] : m_all) {
    if (!is_own || !stored.passed || stored.part != part || !stored.doubt.empty() ||
        !trusts(scope, stored.owner)) {
      continue;
    }
    if (match == Match::holds) {
      return Reach::unreached;
    }
    reach = match == Match::awaits_step || reach == Reach::awaits_step ? Reach::awaits_step : Reach::reached;
  }
  return reach;
}

std::vector<std::string> ObservedProofs::holding(const ReuseScope& scope) const {
  std::set<std::string> fingerprints;
  for (const auto& [stored, is_own, match] : m_all) {
    if (is_own && match == Match::holds && stored.part.empty() && trusts(scope, stored.owner)) {
      fingerprints.insert(stored.fingerprint);
    }
  }
  return {fingerprints.begin(), fingerprints.end()};
}

tl::expected<ObservedProofs::Proof, Unproven> ObservedProofs::find(const ReusePolicy& policy,
                                                                   const std::string& part, WallTime now,
                                                                   RunId asking) const {
  ProofQuery query{.whole = m_whole, .asking = asking};
  // The failure of one file says nothing about another, although it is one of the whole entry.
  if (part.empty()) {
    query.related = m_related;
    query.related.push_back(m_whole);
  }
  // A failure of the entry cannot find the observations of its narrower forms, so any one ends their passes.
  for (size_t entry = 1; entry < m_keys.size(); ++entry) {
    query.related.push_back(m_keys[entry].failure_mark());
  }
  Unproven unproven;
  for (const auto& [stored, is_own, match] : m_all) {
    if (!is_own || match != Match::holds || stored.part != part || !trusts(policy.scope, stored.owner)) {
      continue;
    }
    query.fingerprint = stored.fingerprint;
    auto proof = find_proof(*m_store, policy, query, now);
    if (proof) {
      proof->observed = stored.fingerprint;
      return Proof{std::move(*proof), &stored};
    }
    unproven = unproven.cause == Unproven::Cause::no_proof ? proof.error() : unproven;
  }
  return tl::unexpected(unproven);
}

std::vector<std::string> ObservedProofs::ended_by_failure(const std::optional<std::string>& file) const {
  std::set<std::string> ended;
  for (const auto& [stored, is_own, match] : m_all) {
    if (match == Match::holds && (stored.part.empty() || !file || stored.file() == *file)) {
      ended.insert(stored.fingerprint);
    }
  }
  // The pass of a split entry rests on those of its files, wherever the other files have changed to since.
  const auto has_ended = [&](const ObservedPart& part) { return ended.contains(part.fingerprint); };
  for (const Compared& one : m_all) {
    if (!one.stored.fingerprint.empty() && std::ranges::any_of(one.stored.parts, has_ended)) {
      ended.insert(one.stored.fingerprint);
    }
  }
  return {ended.begin(), ended.end()};
}

std::optional<ReuseMiss> ObservationStanding::miss(const std::string& file) const {
  const auto found = file.empty() || misses.contains("") ? misses.begin() : misses.find(file);
  return found == misses.end() ? std::nullopt : std::optional(found->second);
}

ObservationStanding find_standing(ObservationStore& store, const ReuseScope& scope, const std::string& test) {
  ObservationStanding standing{.is_observed = true};
  const auto add = [&](const std::string& owner) {
    const auto misses = store.misses(test, owner);
    standing.is_observed = standing.is_observed && misses;
    standing.misses.merge(misses.value_or(MissesByFile{}));
  };
  add(scope.owner);
  std::ranges::for_each(scope.trusted, add);
  return standing;
}

}  // namespace proctor
