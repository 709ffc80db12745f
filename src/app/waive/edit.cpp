#include "app/waive/edit.hpp"

#include "app/waive/lookup.hpp"
#include "app/waive/waiver_fields.hpp"
#include "app/waive_file.hpp"
#include "catalog/waiver_text.hpp"

namespace proctor {

UseCaseResult<WaiveEditResult> waive_edit(const Project& project, const WaiveEditRequest& request,
                                          const Clock& clock, Diagnostics& diagnostics) {
  const Date today = date_of(clock.wall_time());
  const FieldChanges fields = read_fields(request.fields, today, diagnostics);
  if (!request.filter.names_waivers()) {
    diagnostics.error({}, "name a test or a pattern, or choose the waivers with --bug or --expired");
  }
  if (fields.empty()) {
    diagnostics.error({}, "say what to change: --reason, --owner, --expires, --skip, --xfail or --unstable");
  }
  auto edit = WaiveEdit::begin(project, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const WaiverLookup lookup(project, edit->catalog, today);
  lookup.check(request.filter, diagnostics);
  auto lines = lookup.search.find(request.filter);
  std::erase_if(lines, [](const Waiver* line) { return !line->marker; });
  if (lines.empty() && !diagnostics.has_errors()) {
    return reject(lookup.search.explain_nothing(request.filter));
  }
  WaiveEditResult result;
  LineEdits edits;
  for (const Waiver* line : lines) {
    const auto text = rewrite_waiver(*line, fields.applied_to(*line));
    if (!text) {
      diagnostics.error(line->where, text.error().message);
    } else if (*text != line->line) {
      edits[line->where.line] = *text;
      result.edited.push_back({*line, parse_waiver(*text, line->where).value().value()});
    }
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  edit->file.edit(edits);
  if (const auto saved = edit->finish(project, request.dry_run || edits.empty()); !saved) {
    return reject(saved.error().message);
  }
  const Waivers after = waivers_in(edit->file, edit->name);
  result.changes = test_changes(edit->catalog, diff_waivers(lookup.index, edit->catalog.waivers, after));
  return result;
}

}  // namespace proctor
