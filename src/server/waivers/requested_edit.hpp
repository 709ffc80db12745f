#pragma once

// Carries a request out on the waive file of a checkout, with the use cases of `proctor waive`.

#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "app/project.hpp"
#include "app/waive/add.hpp"
#include "base/clock.hpp"
#include "server/state/waiver_request.hpp"
#include "server/waivers/current_failures.hpp"

namespace proctor {

// How the waive file differs from the branch's.
struct EditSummary {
  std::vector<Waiver> added;
  std::vector<Waiver> removed;
  std::vector<TestChange> changes;
  std::vector<CurrentFailure> failures;  // of the tests that are waived
  Diagnostics warnings;
};

// Why the file was left as it is.
struct NoEdit {
  std::string reason;  // in Markdown
};

class RequestedEdit {
 public:
  // The edit keeps references to all of these. `original` is the project as the branch has it.
  RequestedEdit(const Project& project, const Catalog& original, const WaiverRequest& request,
                const std::vector<CurrentFailure>& failures, const Clock& clock)
      : m_project(project), m_original(original), m_request(request), m_failures(failures), m_clock(clock) {}

  tl::expected<EditSummary, NoEdit> apply() const;
  // Puts the lines of an earlier proposal into the edited file. They replace the new lines for the same scope
  // and test, so the first reason, owner and expiry hold.
  Result<EditSummary> keep_lines(const std::vector<Waiver>& earlier, const EditSummary& applied) const;

 private:
  tl::expected<void, NoEdit> add(Diagnostics& diagnostics) const;
  NoEdit explain_no_failure(const WaiveAddRequest& by_name, Diagnostics diagnostics) const;
  tl::expected<void, NoEdit> remove(Diagnostics& diagnostics) const;
  tl::expected<void, NoEdit> remove_verified(Diagnostics& diagnostics) const;
  EditSummary summary(const Diagnostics& warnings) const;

  const Project& m_project;
  const Catalog& m_original;
  const WaiverRequest& m_request;
  const std::vector<CurrentFailure>& m_failures;
  const Clock& m_clock;
};

}  // namespace proctor
