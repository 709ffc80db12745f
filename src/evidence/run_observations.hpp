#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "evidence/reuse_decider.hpp"
#include "evidence/seen_paths.hpp"
#include "record/record.hpp"

namespace proctor {

// What a run has observed of its tests, and what follows from that for the store. It writes nothing.
class RunObservations {
 public:
  using Taken = Fingerprinter::Taken;
  using CaseLists = std::vector<std::vector<std::string>>;

  // What a finished test adds to the store, once its inputs have been checked.
  struct Conclusion {
    std::vector<NewObservation> observations;
    std::vector<NewProof> part_proofs;
    std::string fingerprint;  // the entry's observed one; empty if its stage's whole inputs count
    // If set, the entry's result proves nothing, for this reason.
    std::optional<std::string> doubt;
    std::optional<WallTime> oldest;    // of the passes of its reused parts
    std::vector<std::string> holding;  // as in TestResult::observed
  };

  RunObservations(ReuseDecider& decider, const RunRecord& record) : m_decider(decider), m_record(record) {}

  // Call it when the test is going to run. It notes which observations hold before the test can change
  // anything.
  void before_running(TestRef test);
  // The fingerprints whose passes are in question for as long as the test runs.
  std::vector<std::string> in_question(TestRef test) const;
  // For each part of a pytest entry, the run whose pass it takes. It adds to `running` the fingerprints of
  // the parts that run although they hold.
  std::vector<std::optional<RunId>> reuse_parts(TestRef test, const Taken& taken, const CaseLists& parts,
                                                std::vector<std::string>& running);
  void add(TestRef test, size_t part, const ObservedAccess& observation);

  // The fingerprints under which the failure must be stored. `attempt` is null if no single one has failed.
  std::vector<std::string> failures(TestRef test, const Taken& taken, const Attempt* attempt);
  // For a test that has failed, the runs whose passes reuse would have taken at other inputs than these. They
  // are by the file, as in NewMiss.
  std::map<std::string, RunId> missed(TestRef test) const;
  Conclusion conclude(TestRef test, const Taken& taken, bool has_passed, WallTime started);
  void forget(TestRef test) { m_tests.erase({test.stage, test.test}); }

 private:
  // One file of a split pytest entry.
  struct File {
    std::string name;           // as in StoredObservation::part
    std::vector<size_t> parts;  // as in Attempt
  };
  struct ReusedFile {
    StoredObservation observation;
    WallTime proven;
  };
  struct Running {
    std::optional<ObservedProofs> before;
    std::optional<ObservedProofs> at_listing;
    std::multimap<size_t, ObservedAccess> observations;  // by part
    std::map<std::string, ReusedFile> reused;            // by file
    // These are by file, or "" for the whole entry. The first has the run whose pass reuse would have taken.
    std::map<std::string, RunId> audited;
    std::set<std::string> has_passed_here;  // at these very inputs, so that it is only flaky if it fails now
  };

  const ReuseSources& sources() const { return m_decider.sources(); }
  const PlannedTest& planned(TestRef test) const {
    return sources().plan.stages[test.stage].tests[test.test];
  }
  static std::map<std::string, File> files_of(const CaseLists& parts);
  std::optional<std::string> file_of(TestRef test, const Attempt& attempt) const;
  bool may_take_passes(TestRef test) const;
  void audit(Running& running, const ObservedProofs& proofs, const Taken& taken, const std::string& file,
             const std::string& part);

  // These are in run_observations_ending.cpp.
  struct Ending;
  bool has_failed_elsewhere(const std::string& mark, WallTime since) const;
  bool has_passed_file(TestRef test, const File& file) const;
  tl::expected<NewObservation, Unobserved> observe(const Ending& ending, const std::string& part,
                                                   const std::vector<const ObservedAccess*>& observations,
                                                   const std::vector<ObservedPath>& of_reused = {});
  ObservedPart conclude_file(Ending& ending, const std::string& path, const File& file);
  void conclude_entry(Ending& ending, std::vector<ObservedPart> parts);

  ReuseDecider& m_decider;
  const RunRecord& m_record;
  std::map<std::pair<size_t, size_t>, Running> m_tests;
};

}  // namespace proctor
