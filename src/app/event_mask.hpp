#pragma once

#include <set>
#include <string>

#include "base/result.hpp"
#include "base/secret_mask.hpp"
#include "plan/plan.hpp"
#include "record/events.hpp"

namespace proctor {

// Masks the secrets that agents cannot mask: those in texts that the controller writes, and Proctor's own,
// which no agent is told.
class EventMask {
 public:
  explicit EventMask(const Plan& plan);

  bool empty() const { return m_all.empty(); }
  Event apply(Event event) const;
  std::string apply(const std::string& text) const { return m_all.apply(text); }
  // Rewrites the log of an attempt that has ended, if it holds one of Proctor's own secrets.
  Result<> mask_log(const std::string& path) const;

 private:
  void mask_attempt(Attempt& attempt) const;

  SecretMask m_all;
  SecretMask m_own;
  std::set<std::string> m_floor_metrics;  // the project's files spell these names out
};

}  // namespace proctor
