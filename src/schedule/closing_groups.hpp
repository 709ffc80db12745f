#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

// Decides when a closing attempt is due. Such an attempt judges what several processes have measured
// together, which is pytest's coverage. The tests that start in one folder form a group, and the last of them
// to finish carries the group's closing attempt.
class ClosingGroups {
 public:
  ClosingGroups(const Plan& plan, const RunRecord& record);

  // Call this for each attempt that has `needs_closing`.
  void note_need(TestRef test);
  // True if `test` has run all its units, and must carry a closing attempt before it finishes.
  bool is_due(TestRef test);
  // A test whose command line makes the framework measure. The closing attempt of `test` is started like it.
  TestRef source_for(TestRef test) const { return m_groups.at(folder_of(test)).source.value(); }

 private:
  struct Group {
    std::list<TestRef> open;  // finished tests are removed when they are met
    std::optional<TestRef> source;
  };

  const std::string& folder_of(TestRef test) const {
    return m_plan.stages[test.stage].tests[test.test].runner->dir;
  }

  const Plan& m_plan;
  const RunRecord& m_record;
  std::map<std::string, Group> m_groups;
};

}  // namespace proctor
