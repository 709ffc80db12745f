#include "support/fake_evidence.hpp"

#include <algorithm>
#include <memory>

namespace proctor::testing {

InputFiles input_files_of(const std::map<std::string, char>& files) {
  const auto snapshot = std::make_shared<Snapshot>();
  for (const auto& [path, content] : files) {
    snapshot->files.push_back({path, {static_cast<unsigned char>(content)}});
  }
  return InputFiles(snapshot);
}

Result<> FakeInputs::keep_outputs(const StageDefinition& step, RunId run,
                                  const std::string& /*fingerprint*/) {
  log.push_back("keep " + step.name);
  kept.insert(run);
  return {};
}

Result<> FakeInputs::check_outputs(const StageDefinition& /*step*/, RunId run,
                                   const std::string& /*fingerprint*/) {
  return kept.contains(run) ? Result<>{} : fail(ErrorKind::not_found, "its outputs are gone");
}

Result<> FakeInputs::put_back_outputs(const StageDefinition& step, RunId run,
                                      const std::string& fingerprint) {
  log.push_back("put back " + step.name + " of " + std::to_string(run));
  return check_outputs(step, run, fingerprint);
}

size_t FakeEvidenceStore::count(StoredResult::Kind kind) const {
  size_t total = 0;
  for (const auto& [fingerprint, stored] : results) {
    total += static_cast<size_t>(std::ranges::count(stored, kind, &StoredResult::kind));
  }
  return total;
}

Result<> FakeEvidenceStore::visit_results(const std::string& fingerprint,
                                          const std::function<bool(const StoredResult&)>& visit) {
  std::vector<StoredResult> latest_first = results[fingerprint];
  std::ranges::sort(latest_first, std::greater<>(),
                    [](const StoredResult& result) { return std::pair(result.time, result.kind); });
  for (size_t i = 0; i < latest_first.size() && visit(latest_first[i]); ++i) {
  }
  return {};
}

Result<> FakeEvidenceStore::write(RunId run, const std::string& owner, const EvidenceChanges& changes,
                                  WallTime now) {
  using Kind = StoredResult::Kind;
  for (const NewProof& proof : changes.proofs) {
    results[proof.fingerprint.digest].emplace_back(proof.result).owner = owner;
  }
  for (const auto& [kind, added] :
       {std::pair(Kind::failure, changes.failures), {Kind::unfinished, changes.begun}}) {
    for (const std::string& fingerprint : added) {
      results[fingerprint].push_back({kind, run, now, owner});
    }
  }
  for (const auto& removal :
       {std::pair(Kind::proof, changes.withdrawn), {Kind::unfinished, changes.finished}}) {
    for (const std::string& fingerprint : removal.second) {
      std::erase_if(results[fingerprint], [&](const StoredResult& result) {
        return result.run == run && result.kind == removal.first;
      });
    }
  }
  return {};
}

}  // namespace proctor::testing
