#include "server/waivers/requested_edit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/waive/remove.hpp"
#include "app/waive_file.hpp"
#include "report/markdown_text.hpp"
#include "server/queue/run_comment.hpp"
#include "waivers/edit.hpp"

namespace proctor {
namespace {

tl::unexpected<NoEdit> no_edit(Diagnostics diagnostics, const std::string& message = "") {
  if (!message.empty()) {
    diagnostics.error({}, message);
  }
  return tl::unexpected(NoEdit{describe_diagnostics(diagnostics)});
}

}  // namespace

// A test that has no failure may also be unknown, or waived already, which a dry run finds out.
NoEdit RequestedEdit::explain_no_failure(const WaiveAddRequest& by_name, Diagnostics diagnostics) const {
  WaiveAddRequest trial = by_name;
  trial.dry_run = true;
  if (const auto tried = waive_add(m_project, trial, m_clock, diagnostics); !tried) {
    return no_edit(diagnostics, tried.error().message).value();
  }
  return {fmt::format(
      "The latest runs, on {1} and in this pull request, show no failure of {0} that tells on which hardware "
      "to waive it. To name the hardware, add `--on`, as in `--on H100`.\n\n{2}",
      inline_codes(m_request.tests, 3), inline_code(m_request.branch), describe_diagnostics(diagnostics))};
}

tl::expected<void, NoEdit> RequestedEdit::add(Diagnostics& diagnostics) const {
  const WaiveAddRequest by_name{
      .tests = m_request.tests,
      .fields = {.reason = m_request.reason,
                 .owner = m_request.owner,
                 .expires = m_request.expires.empty() ? std::nullopt : std::optional(m_request.expires)},
      .scopes = m_request.scopes};
  std::vector<ReportedFailure> failures;
  for (const CurrentFailure& current : m_failures) {
    if (m_request.is_command() || std::ranges::count(m_request.tests, current.failure.entry) > 0) {
      failures.push_back(current.failure);
    }
  }
  const auto added = m_request.scopes.empty()
                         ? waive_failures(m_project, by_name, failures, m_clock, diagnostics)
                         : waive_add(m_project, by_name, m_clock, diagnostics);
  if (added) {
    return {};
  }
  return added.error().kind == UseCaseError::Kind::nothing_selected
             ? tl::unexpected(explain_no_failure(by_name, diagnostics))
             : no_edit(diagnostics, added.error().message);
}

tl::expected<void, NoEdit> RequestedEdit::remove(Diagnostics& diagnostics) const {
  const auto removed = waive_remove(m_project, {{m_request.tests, m_request.scopes}}, m_clock, diagnostics);
  if (!removed) {
    return no_edit(diagnostics, removed.error().message);
  }
  for (const auto& [test, by] : removed->still_waived) {
    diagnostics.warning(by.where, fmt::format("'{}' is still waived by this line: {}", test, by.line));
  }
  return {};
}

// A line that someone has edited since it was verified stays.
tl::expected<void, NoEdit> RequestedEdit::remove_verified(Diagnostics& diagnostics) const {
  auto edit = WaiveEdit::begin(m_project, diagnostics);
  if (!edit) {
    return no_edit(diagnostics);
  }
  std::set<std::string> passed;
  std::ranges::transform(m_request.passed, std::inserter(passed, passed.end()), &PassedWaiver::line);
  if (erase_lines(*edit, passed).empty()) {
    return tl::unexpected(NoEdit{"None of the tests that are still waived passed every time.\n"});
  }
  if (const auto saved = edit->save(m_project); !saved) {
    return no_edit(diagnostics, saved.error().message);
  }
  return {};
}

EditSummary RequestedEdit::summary(const Diagnostics& warnings) const {
  const std::string name = waive_file_name(m_original.config);
  Diagnostics ignored;
  const Waivers after = waivers_in(read_text_file(m_project.path(name), name, ignored).value(), name);
  const TestIndex index(m_original);
  const WaiverDiff diff = diff_waivers(index, m_original.waivers, after);
  EditSummary summary{.changes = test_changes(m_original, diff), .warnings = warnings};
  for (const LineChange& change : diff.lines) {
    if (change.before != nullptr) {
      summary.removed.push_back(*change.before);
    }
    if (change.after != nullptr) {
      summary.added.push_back(*change.after);
    }
  }
  std::ranges::copy_if(m_failures, std::back_inserter(summary.failures), [&](const CurrentFailure& current) {
    return std::ranges::any_of(summary.added, [&](const Waiver& waiver) {
      return waiver.test == current.failure.test || waiver.test == current.failure.entry;
    });
  });
  return summary;
}

tl::expected<EditSummary, NoEdit> RequestedEdit::apply() const {
  Diagnostics diagnostics;
  const auto applied = m_request.adds()                               ? add(diagnostics)
                       : m_request.kind == WaiverRequestKind::unwaive ? remove(diagnostics)
                                                                      : remove_verified(diagnostics);
  return applied.map([&] { return summary(diagnostics); });
}

Result<EditSummary> RequestedEdit::keep_lines(const std::vector<Waiver>& earlier,
                                              const EditSummary& applied) const {
  Diagnostics diagnostics;
  auto edit = WaiveEdit::begin(m_project, diagnostics);
  if (!edit) {
    return fail(ErrorKind::invalid_input, diagnostics.text());
  }
  LineEdits replaced;
  std::vector<Waiver> missing;
  for (const Waiver& waiver : earlier) {
    const auto is_same = [&](const Waiver& other) { return other.marker && other.name() == waiver.name(); };
    if (const auto same = std::ranges::find_if(applied.added, is_same); same != applied.added.end()) {
      replaced[same->where.line] = waiver.line;
    } else if (std::ranges::none_of(m_original.waivers.all(), is_same)) {
      missing.push_back(waiver);
    }
  }
  edit->file.edit(replaced);
  insert_waivers(edit->file, missing);
  return edit->finish(m_project, false).map([&] { return summary(applied.warnings); });
}

}  // namespace proctor
