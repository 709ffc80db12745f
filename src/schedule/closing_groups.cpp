#include "schedule/closing_groups.hpp"

#include <algorithm>

namespace proctor {

ClosingGroups::ClosingGroups(const Plan& plan, const RunRecord& record) : m_plan(plan), m_record(record) {
  for (size_t s = 0; s < plan.stages.size(); ++s) {
    for (size_t t = 0; t < plan.stages[s].tests.size(); ++t) {
      const PlannedTest& test = plan.stages[s].tests[t];
      if (test.runner->kind.has_node_ids && !test.always_skipped()) {
        m_groups[test.runner->dir].open.push_back({s, t});
      }
      if (std::ranges::any_of(record.test({s, t}).attempts, &Attempt::needs_closing)) {
        note_need({s, t});
      }
    }
  }
}

void ClosingGroups::note_need(TestRef test) {
  m_groups[folder_of(test)].source = test;
}

bool ClosingGroups::is_due(TestRef test) {
  const auto group = m_groups.find(folder_of(test));
  if (group == m_groups.end() || !group->second.source || m_record.test(test).closed) {
    return false;
  }
  std::list<TestRef>& open = group->second.open;
  for (auto member = open.begin(); member != open.end();) {
    if (m_record.test(*member).finished) {
      member = open.erase(member);
    } else if (*member++ != test) {
      return false;
    }
  }
  return !open.empty();
}

}  // namespace proctor
