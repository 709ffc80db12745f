#include "app/waive/audit.hpp"

#include <map>

#include "app/waive_file.hpp"
#include "waivers/audit.hpp"

namespace proctor {

UseCaseResult<WaiveAuditResult> waive_audit(const Project& project, const WaiveAuditRequest& request,
                                            const Clock& clock, Diagnostics& diagnostics) {
  const Catalog catalog = load_catalog(project, diagnostics);
  const FileHistory history = waive_file_history(project, catalog, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  std::map<const Waiver*, Date> since;
  for (const auto& [waiver, commit] : introducing_commits(history, catalog.waivers)) {
    since[waiver] = date_of(commit->written);
  }
  AuditPolicy policy{.today = date_of(clock.wall_time()), .bug_pattern = request.bug_pattern};
  if (request.max_age_days) {
    policy.max_age = std::chrono::days(*request.max_age_days);
  }
  return WaiveAuditResult{make_finding_report(project, audit_waivers(catalog.waivers, since, policy),
                                              request.strict, request.format),
                          catalog.waivers.all().size()};
}

}  // namespace proctor
