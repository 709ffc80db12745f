#pragma once

// Turns what a run records into the gate's evidence.

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "evidence/gate/requirements.hpp"
#include "record/record.hpp"

namespace proctor {

// Reads the record of a pull request's run. The evidence that it returns has no position or time yet.
class EvidenceReader {
 public:
  // `borrowed` is true under --list. The plan must outlive this object.
  EvidenceReader(const Plan& plan, const Requirements& requirements, bool borrowed);

  // Returns the test's failure as soon as an attempt has failed. A retry may yet pass, but the run may also
  // be killed first.
  std::optional<TestEvidence> failure_of(const RunRecord& record, TestRef test) const;
  // Returns all that a finished run shows. Each item replaces the earlier one with its index.
  std::vector<TestEvidence> results_of(const RunRecord& record) const;
  // Returns the tests that the run holds and has no result for.
  std::set<TestKey> missing_from(const RunRecord& record) const;

 private:
  TestEvidence read(const RunRecord& record, TestRef ref) const;
  CaseWaivers ignored_waivers(TestRef ref) const;
  bool may_lack_cases(TestRef ref) const;

  const Plan& m_plan;
  PullContent m_content;
  bool m_borrowed;
  std::map<TestKey, GateTest> m_known;
  std::vector<size_t> m_first_index;  // of each stage's tests
};

// Returns what a finished run of the target branch shows about this commit. The run of a whole stage leaves
// one item for the stage and one for each failure, so that a post-merge run takes little space.
std::vector<TargetResult> target_results(const RunRecord& record, const std::string& commit);

}  // namespace proctor
