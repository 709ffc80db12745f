#include "app/waive/diff.hpp"

#include "app/waive/merged_catalog.hpp"
#include "app/waive_file.hpp"
#include "app/waiver_base.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

ChangedWaiver changed_waiver(const LineChange& change, const CommitByWaiver& removals) {
  ChangedWaiver line;
  if (change.before != nullptr) {
    line.before = *change.before;
  }
  if (change.after != nullptr) {
    line.after = *change.after;
  }
  if (const auto found = removals.find(change.after); found != removals.end()) {
    const FileCommit& commit = *found->second;
    line.removed_by = FileCommit{commit.id, commit.written, commit.author, commit.subject};
  }
  return line;
}

}  // namespace

UseCaseResult<WaiveDiffResult> waive_diff(const Project& project, const WaiveDiffRequest& request,
                                          Diagnostics& diagnostics) {
  WaiveDiffResult result{.base = request.base.value_or("HEAD")};
  Catalog catalog = load_catalog(project, diagnostics);
  const auto sides = diagnostics.has_errors()
                         ? std::nullopt
                         : waivers_against(project, catalog.config, result.base, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const std::string waive_file = tracked_waive_file(project, catalog.config);
  if (sides->target_is_ahead) {
    catalog = merged_catalog(project, std::move(catalog), result.base, sides->target_commit, diagnostics);
  }
  const TestIndex index(catalog);
  const WaiverDiff diff = diff_waivers(index, sides->target, sides->merged);
  std::vector<const Waiver*> added;
  for (const LineChange& change : diff.lines) {
    if (change.before == nullptr) {
      added.push_back(change.after);
    }
  }
  const auto history =
      added.empty() ? FileHistory{} : file_history(project.root, sides->target_commit, waive_file);
  if (!history) {
    result.history_warning = "revived waivers cannot be told from new ones: " + history.error().message;
  } else if (!added.empty() && is_shallow(project.root)) {
    result.history_warning =
        "this clone is shallow, so a revived waiver may look new; 'git fetch --unshallow' fixes that";
  }
  const CommitByWaiver removals = history ? removing_commits(*history, added) : CommitByWaiver{};
  for (const LineChange& change : diff.lines) {
    result.lines.push_back(changed_waiver(change, removals));
  }
  result.changes = test_changes(catalog, diff);
  return result;
}

}  // namespace proctor
