#include "app/waive/list.hpp"

#include <algorithm>

#include "app/waive_file.hpp"
#include "app/waiver_base.hpp"
#include "base/date.hpp"
#include "base/text.hpp"
#include "git/git.hpp"
#include "plan/selection.hpp"
#include "waivers/audit.hpp"
#include "waivers/effect.hpp"
#include "waivers/filter.hpp"

namespace proctor {
namespace {

DatedWaiver with_dates(const Waiver& waiver, const CommitByWaiver& commits, Date today) {
  DatedWaiver dated{waiver, has_expired(waiver.expires, today)};
  if (const auto found = commits.find(&waiver); found != commits.end()) {
    const FileCommit& commit = *found->second;
    dated.added = FileCommit{commit.id, commit.written, commit.author, commit.subject};
    dated.age = today - date_of(commit.written);
  }
  return dated;
}

// If no waiver has the filter's test as its name, the filter matches the names that contain it.
std::vector<const Waiver*> search_waivers(WaiverFilter filter, const Waivers& waivers) {
  auto found = filter.apply(waivers);
  if (filter.test && found.empty()) {
    filter.test = "*" + *filter.test + "*";
    found = filter.apply(waivers);
  }
  return found;
}

void keep_in_stage(const Catalog& catalog, const std::string& stage, std::vector<const Waiver*>& waivers,
                   Diagnostics& diagnostics) {
  Diagnostics of_selection;
  const Selection selection = select_stages(catalog, {.stage_list = {stage}}, {}, of_selection);
  for (const Diagnostic& diagnostic : of_selection.all()) {
    diagnostics.error({}, replace_all(diagnostic.message, "--stage-list", "--stage"));
  }
  const TestIndex index(catalog);
  std::erase_if(waivers, [&](const Waiver* waiver) {
    return std::ranges::none_of(occurrences_of(index, *waiver), [&](const auto& covered) {
      return selection.choices[covered.placement->stage].has_value();
    });
  });
}

bool passes_date_filters(const DatedWaiver& dated, const WaiveListRequest& request) {
  const bool old_enough = !request.older_than_days || dated.age > std::chrono::days(*request.older_than_days);
  return old_enough && (dated.expired || !request.expired);
}

}  // namespace

UseCaseResult<WaiveListResult> waive_list(const Project& project, const WaiveListRequest& request,
                                          const Clock& clock, Diagnostics& diagnostics) {
  const Catalog catalog = load_catalog(project, diagnostics);
  const FileHistory history = waive_file_history(project, catalog, diagnostics);
  auto waivers = search_waivers(request.filter, catalog.waivers);
  if (request.stage && !diagnostics.has_errors()) {
    keep_in_stage(catalog, *request.stage, waivers, diagnostics);
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const CommitByWaiver commits = introducing_commits(history, catalog.waivers);
  const Date today = date_of(clock.wall_time());
  WaiveListResult result{.total = catalog.waivers.all().size(), .file = waive_file_name(catalog.config)};
  for (const Waiver* waiver : waivers) {
    if (DatedWaiver dated = with_dates(*waiver, commits, today); passes_date_filters(dated, request)) {
      result.waivers.push_back(std::move(dated));
    }
  }
  return result;
}

Result<std::vector<DatedWaiver>> waivers_of_commit(const std::string& repository, const std::string& commit,
                                                   const Clock& clock) {
  const std::string path = waive_path_at(repository, commit);
  const auto bytes = file_at(repository, commit, path);
  const auto history = bytes.and_then([&](const auto&) { return file_history(repository, commit, path); });
  if (!history) {
    return fail(history.error());
  }
  Diagnostics diagnostics;
  const auto source = decode_source(path, bytes->value_or(""), diagnostics);
  const Waivers waivers = source ? parse_waivers(*source, diagnostics) : Waivers{};
  if (diagnostics.has_errors()) {
    return fail(ErrorKind::invalid_input, diagnostics.text());
  }
  const CommitByWaiver commits = introducing_commits(*history, waivers);
  const Date today = date_of(clock.wall_time());
  std::vector<DatedWaiver> dated;
  dated.reserve(waivers.all().size());
  for (const Waiver& waiver : waivers.all()) {
    dated.push_back(with_dates(waiver, commits, today));
  }
  return dated;
}

}  // namespace proctor
