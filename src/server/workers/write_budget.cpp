#include "server/workers/write_budget.hpp"

#include <chrono>

namespace proctor {
namespace {

constexpr double k_reply_share = 0.8;
constexpr double k_progress_share = 0.5;

}  // namespace

bool WriteBudget::allows(Urgency urgency, Seconds now) {
  while (!m_writes.empty() && now - m_writes.front() >= std::chrono::hours(1)) {
    m_writes.pop_front();
  }
  const double share = urgency == Urgency::verdict ? 1
                       : urgency == Urgency::reply ? k_reply_share
                                                   : k_progress_share;
  return !m_per_hour || static_cast<double>(m_writes.size()) < *m_per_hour * share;
}

void WriteBudget::spend(Seconds now) {
  if (m_per_hour) {
    m_writes.push_back(now);
  }
}

}  // namespace proctor
