#include "support/fake_evidence.hpp"

#include <algorithm>
#include <memory>

namespace proctor::testing {
namespace {

// A folder exists for as long as it holds a file.
class FakeView final : public CheckoutView {
 public:
  FakeView(std::map<std::string, char> files, std::vector<std::string> awaited)
      : m_files(std::move(files)), m_awaited(std::move(awaited)) {}

  PathState state(const std::string& path) override {
    if (std::ranges::any_of(m_awaited,
                            [&](const std::string& output) { return is_at_or_below(path, output); })) {
      return {PathState::Kind::awaited};
    }
    if (const auto file = m_files.find(path); file != m_files.end()) {
      return {PathState::Kind::file, {static_cast<unsigned char>(file->second)}, file->second};
    }
    return {names(path)->empty() ? PathState::Kind::absent : PathState::Kind::folder};
  }

  PathState::Kind kind(const std::string& path) override { return state(path).kind; }

  std::optional<std::vector<std::string>> names(const std::string& folder) override {
    const std::string start = path_in_folder(folder, "");
    std::set<std::string> found;
    for (const auto& [path, content] : m_files) {
      if (path.starts_with(start)) {
        found.insert(path.substr(start.size(), path.find('/', start.size()) - start.size()));
      }
    }
    return std::vector(found.begin(), found.end());
  }

  bool is_exempt(const std::string& path) override { return path.find("__pycache__") != std::string::npos; }

 private:
  std::map<std::string, char> m_files;
  std::vector<std::string> m_awaited;
};

}  // namespace

std::unique_ptr<CheckoutView> FakeInputs::view(const std::vector<ExpectedOutputs>& expected) {
  std::map<std::string, char> all = ignored;
  for (size_t index = 0; index < checkout->size(); ++index) {
    all[(*checkout)[index].path] = static_cast<char>((*checkout)[index].digest.front());
  }
  std::vector<std::string> awaited;
  for (const ExpectedOutputs& step : expected) {
    if (!step.run) {
      std::ranges::copy(*step.step->outputs, std::back_inserter(awaited));
    }
  }
  return std::make_unique<FakeView>(std::move(all), std::move(awaited));
}

void FakeObservationStore::write(RunId run, const std::string& owner, const EvidenceChanges& changes,
                                 WallTime now) {
  const auto index_in = [](auto& known, const auto& value) {
    const auto index = std::ranges::find(known, value) - known.begin();
    if (static_cast<size_t>(index) == known.size()) {
      known.push_back(value);
    }
    return index;
  };
  for (const NewObservation& added : changes.observations) {
    std::vector<PathUse> uses;
    std::ranges::transform(added.paths, std::back_inserter(uses), [&](const ObservedPath& one) {
      return static_cast<PathUse>(index_in(m_paths, one));
    });
    std::ranges::sort(uses);
    StoredObservation& stored = m_stored.emplace_back(added).observation;
    stored.id = static_cast<std::int64_t>(m_stored.size()) - 1;
    stored.owner = owner;
    stored.run = run;
    stored.time = now;
    stored.paths = index_in(sets, uses);
  }
  for (const NewMiss& added : changes.misses) {
    m_misses[{added.test, owner}].emplace(added.file, ReuseMiss{run, added.commit});
  }
}

Result<std::vector<StoredObservation>> FakeObservationStore::of(const std::string& subject) {
  std::vector<StoredObservation> found;
  for (const NewObservation& stored : m_stored) {
    if (stored.subject == subject) {
      found.insert(found.begin(), stored.observation);
    }
  }
  return found;
}

std::optional<ObservedFiles> FakeObservationStore::files(const StoredObservation& observation) {
  const NewObservation& stored = m_stored.at(static_cast<size_t>(observation.id));
  return ObservedFiles{stored.inputs, stored.further};
}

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
  observed.write(run, owner, changes, now);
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
