#include "app/waive/list.hpp"

#include <algorithm>

#include "app/waive/lookup.hpp"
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

// A test that no waiver has as its name stands for the names that contain it.
std::vector<const Waiver*> search_waivers(WaiverFilter filter, const WaiverSearch& search) {
  for (std::string& test : filter.tests) {
    test = search.find({{test}}).empty() ? "*" + test + "*" : test;
  }
  return search.find(filter);
}

void keep_in_stage(const TestIndex& index, const std::string& stage, std::vector<const Waiver*>& waivers,
                   Diagnostics& diagnostics) {
  Diagnostics of_selection;
  const Selection selection = select_stages(index.catalog(), {.stage_list = {stage}}, {}, of_selection);
  for (const Diagnostic& diagnostic : of_selection.all()) {
    diagnostics.error({}, replace_all(diagnostic.message, "--stage-list", "--stage"));
  }
  std::erase_if(waivers, [&](const Waiver* waiver) {
    return std::ranges::none_of(occurrences_of(index, *waiver), [&](const auto& covered) {
      return selection.choices[covered.placement->stage].has_value();
    });
  });
}

}  // namespace

UseCaseResult<WaiveListResult> waive_list(const Project& project, const WaiveListRequest& request,
                                          const Clock& clock, Diagnostics& diagnostics) {
  const Catalog catalog = load_catalog(project, diagnostics);
  const FileHistory history = waive_file_history(project, catalog, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const Date today = date_of(clock.wall_time());
  const WaiverLookup lookup(project, catalog, today);
  auto waivers = search_waivers(request.filter, lookup.search);
  if (request.stage) {
    keep_in_stage(lookup.index, *request.stage, waivers, diagnostics);
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const CommitByWaiver commits = introducing_commits(history, catalog.waivers);
  WaiveListResult result{.total = catalog.waivers.all().size(), .file = waive_file_name(catalog.config)};
  for (const Waiver* waiver : waivers) {
    if (DatedWaiver dated = with_dates(*waiver, commits, today);
        !request.older_than_days || dated.age > std::chrono::days(*request.older_than_days)) {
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
