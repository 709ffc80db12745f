#include "executor/slurm/reasons.hpp"

#include <string>
#include <vector>

#include "base/wildcard.hpp"

namespace proctor {
namespace {

using Patterns = std::vector<std::string>;

const Patterns k_too_long{"PartitionTimeLimit", "*MaxWallDurationPerJobLimit*", "*Max*MinutesPerJob*"};

// A job that is pending for one of these needs an administrator or a different request.
const Patterns k_lasting{"PartitionNodeLimit",
                         "PartitionConfig",
                         "BadConstraints",
                         "MaxMemPerLimit",
                         "InvalidAccount",
                         "InvalidQOS",
                         "AccountNotAllowed",
                         "QOSNotAllowed",
                         "QOSMin*",
                         "QOSMax*PerJob*",
                         "QOSMax*PerNode",
                         "AssocMax*PerJob*",
                         "AssocMax*PerNode",
                         "DependencyNeverSatisfied",
                         "ReservationDeleted",
                         "ReservationInvalid",
                         "JobHoldMaxRequeue",
                         "*requeued held",
                         "*not permitted to use this partition*",
                         "*not known, so it can't use this partition*",
                         "*not in group permitted to use this partition*"};

// Some versions print these sentences with an underscore for each space.
bool is_among(const Patterns& patterns, std::string_view text) {
  std::string spaced(text);
  for (char& c : spaced) {
    c = c == '_' || c == '\n' ? ' ' : c;
  }
  return any_wildcard_matches(patterns, spaced);
}

}  // namespace

PendingCause pending_cause_of(std::string_view reason) {
  if (is_among(k_too_long, reason)) {
    return PendingCause::time_limit;
  }
  return is_among(k_lasting, reason) ? PendingCause::configuration : PendingCause::none;
}

bool is_limit_per_user(std::string_view reason) {
  return is_among({"QOSMax*PerUser*", "AssocMaxJobsLimit"}, reason);
}

Objection objection_in(std::string_view said) {
  if (is_among(k_too_long, said) || is_among({"*Requested time limit is invalid*"}, said)) {
    return Objection::time_limit;
  }
  if (is_among({"*QOSMaxSubmitJobPerUserLimit*", "*AssocMaxSubmitJobLimit*"}, said)) {
    return Objection::users_jobs;
  }
  if (is_among({"*GrpSubmitJobsLimit*", "*MaxSubmitJobsPerAccount*", "*job queue full*",
                "*temporarily unable to accept job*"},
               said)) {
    return Objection::all_jobs;
  }
  return is_among({"*QOSMin*"}, said) ? Objection::too_small : Objection::other;
}

}  // namespace proctor
