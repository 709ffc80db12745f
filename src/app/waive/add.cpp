#include "app/waive/add.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/reported_failures.hpp"
#include "app/past_runs.hpp"
#include "app/waive/lookup.hpp"
#include "app/waive/run_failures.hpp"
#include "app/waive/waiver_fields.hpp"
#include "app/waive_file.hpp"
#include "base/text.hpp"
#include "waivers/order.hpp"
#include "waivers/request.hpp"

namespace proctor {
namespace {

using Scopes = std::vector<std::string>;

void check_add_flags(const WaiveAddRequest& request, Diagnostics& diagnostics) {
  if (request.tests.empty() && request.from_runs.empty()) {
    diagnostics.error({}, "name a test or a pattern, or take a run's failures with --from-run");
  }
  if (!request.fields.reason) {
    diagnostics.error({}, "a waiver needs --reason TEXT, best with a link to the bug");
  }
  if (request.error && request.from_runs.empty()) {
    diagnostics.error({}, "--error chooses among a run's failures, so it needs --from-run");
  }
}

Scopes resolve_scopes(const Catalog& catalog, const Scopes& typed_scopes, Diagnostics& diagnostics) {
  Scopes scopes;
  for (const std::string& typed : typed_scopes) {
    if (const auto resolved = scopes_to_waive(catalog, typed)) {
      scopes.insert(scopes.end(), resolved->begin(), resolved->end());
    } else {
      diagnostics.error({}, "--on: " + resolved.error().message);
    }
  }
  return scopes;
}

// Returns the wanted scope and test for one typed name. A name that stands for several entries, or hardware
// that stands for several scopes, leaves out the pairs that no stage has, unless that leaves none.
std::vector<Waiver> waivers_for_name(const TestResolver& resolver, std::string name, Scopes scopes,
                                     Diagnostics& diagnostics) {
  const TestIndex& index = resolver.index();
  if (const size_t slash = name.find('/'); name.starts_with(k_scope_prefix) && slash != std::string::npos) {
    const std::string own = name.substr(k_scope_prefix.size(), slash - k_scope_prefix.size());
    std::ranges::move(resolve_scopes(index.catalog(), {own}, diagnostics), std::back_inserter(scopes));
    name.erase(0, slash + 1);
  }
  const auto tests = tests_to_waive(resolver, name, diagnostics);
  if (!tests) {
    diagnostics.error({}, tests.error().message);
    return {};
  }
  std::vector<Waiver> all;
  for (const std::string& scope : scopes.empty() ? Scopes{""} : scopes) {
    for (const std::string& test : tests->names) {
      all.push_back({scope, test});
    }
  }
  std::vector<Waiver> in_scope;
  std::ranges::copy_if(all, std::back_inserter(in_scope), [&](const Waiver& waiver) {
    return !tests->expanded || waiver.scope.empty() || !occurrences_of(index, waiver).empty();
  });
  return in_scope.empty() ? all : in_scope;
}

// Only paths say that a wider entry holds a name, unless the last run has reported it.
void warn_about_unconfirmed(const Project& project, const TestIndex& index, const std::vector<Waiver>& added,
                            Diagnostics& diagnostics) {
  std::set<std::string> unconfirmed;
  for (const Waiver& waiver : added) {
    if (!index.lists(waiver.test) && !index.entry_matches(waiver.test).front().whole()) {
      unconfirmed.insert(waiver.test);
    }
  }
  const RunRecord last = unconfirmed.empty() ? RunRecord{} : find_run(project, "last").value_or(RunRecord{});
  for (const StageRecord& stage : last.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const CaseResult& result : test.cases(false)) {
        std::ranges::for_each(enclosing_names(result.id),
                              [&](const std::string& name) { unconfirmed.erase(name); });
      }
    }
  }
  for (const std::string& test : unconfirmed) {
    diagnostics.warning(
        {}, fmt::format("'{}' is no entry, but '{}' could hold it; 'check --collect' confirms the name{}",
                        test, index.entry_matches(test).front().entry,
                        contains(test, "*") ? ", which is no pattern here" : ""));
  }
}

std::vector<ReportedFailure> failures_of_tests(const TestResolver& resolver,
                                               const std::vector<ReportedFailure>& failures,
                                               const std::vector<std::string>& tests) {
  std::vector<std::string> names;
  for (const ReportedFailure& failure : failures) {
    names.insert(names.end(), {failure.test, failure.entry.empty() ? failure.test : failure.entry});
  }
  std::set<std::string> meant;
  for (const std::string& typed : tests) {
    std::ranges::move(resolver.among(typed, names), std::inserter(meant, meant.end()));
  }
  std::vector<ReportedFailure> kept;
  std::ranges::copy_if(failures, std::back_inserter(kept), [&](const ReportedFailure& failure) {
    return tests.empty() || meant.contains(failure.test) || meant.contains(failure.entry);
  });
  return kept;
}

// `all` holds the failures that are known besides those of --from-run.
UseCaseResult<std::vector<Waiver>> waivers_for_runs(const Project& project, const WaiveAddRequest& request,
                                                    std::vector<ReportedFailure> all,
                                                    const TestResolver& resolver, const Scopes& scopes,
                                                    Diagnostics& diagnostics) {
  std::vector<std::string> sources;
  for (const std::string& source : request.from_runs) {
    std::ranges::move(read_failures(project, resolver, source, request.tests, diagnostics),
                      std::back_inserter(all));
    sources.push_back(describe_run_source(source));
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const auto named = failures_of_tests(resolver, all, request.tests);
  const auto chosen = request.error ? failures_with_error(named, *request.error) : named;
  auto wanted = waivers_for_failures(resolver.index(), chosen, scopes, diagnostics);
  if (!wanted.empty()) {
    return wanted;
  }
  if (sources.empty()) {
    return nothing_selected("there is no failed test to waive");
  }
  const std::string start =
      fmt::format("{} {} no failed test", join_some(sources, 3), sources.size() == 1 ? "has" : "have");
  if (chosen.empty() && !named.empty()) {
    return nothing_selected(
        fmt::format("{} with that error; the errors are {}", start, join_some(distinct_errors(named), 8)));
  }
  return nothing_selected(start + (named.empty() && !all.empty() ? " of that name" : "") +
                          (!chosen.empty() && !scopes.empty() ? " on " + join(scopes, " or ") : "") +
                          " to waive");
}

// A new line takes the place of a line without a marker for the same scope and test.
void write_waivers(WaiveEdit& edit, const std::vector<Waiver>& added) {
  std::vector<const Waiver*> cancellations;
  for (const Waiver& waiver : added) {
    std::ranges::copy_if(edit.catalog.waivers.naming(waiver.test), std::back_inserter(cancellations),
                         [&](const Waiver* line) { return line->scope == waiver.scope; });
  }
  erase_waivers(edit.file, cancellations);
  insert_waivers(edit.file, added);
}

WaiveAddResult describe_addition(const WaiveEdit& edit, const TestIndex& index) {
  const Waivers& before = edit.catalog.waivers;
  const Waivers after = waivers_in(edit.file, edit.name);
  const WaiverDiff diff = diff_waivers(index, before, after);
  WaiveAddResult result{.changes = test_changes(edit.catalog, diff),
                        .broke_order = before.all().size() > 1 && !orders_of(before.all()).empty() &&
                                       orders_of(after.all()).empty()};
  for (const LineChange& change : diff.lines) {
    result.added.push_back(change.latest());
  }
  std::ranges::sort(result.added, {}, [](const Waiver& waiver) { return waiver.where.line; });
  return result;
}

// `failures` is null if the caller has read none.
UseCaseResult<WaiveAddResult> add_waivers(const Project& project, const WaiveAddRequest& request,
                                          const std::vector<ReportedFailure>* failures, const Clock& clock,
                                          Diagnostics& diagnostics) {
  const bool is_by_name = request.from_runs.empty() && failures == nullptr;
  const Date today = date_of(clock.wall_time());
  check_add_flags(request, diagnostics);
  const FieldChanges fields = read_fields(request.fields, today, diagnostics);
  auto edit = WaiveEdit::begin(project, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const WaiverLookup lookup(project, edit->catalog, today);
  const Scopes scopes = resolve_scopes(edit->catalog, request.scopes, diagnostics);
  std::vector<Waiver> wanted;
  if (is_by_name) {
    for (const std::string& name : request.tests) {
      std::ranges::move(waivers_for_name(lookup.resolver, name, scopes, diagnostics),
                        std::back_inserter(wanted));
    }
  } else if (auto of_runs = waivers_for_runs(project, request,
                                             failures != nullptr ? *failures : std::vector<ReportedFailure>{},
                                             lookup.resolver, scopes, diagnostics)) {
    wanted = std::move(*of_runs);
  } else {
    return tl::unexpected(of_runs.error());
  }
  for (Waiver& waiver : wanted) {
    waiver = fields.applied_to({waiver.scope, waiver.test, Marker::skip});
  }
  const auto added =
      diagnostics.has_errors() ? std::vector<Waiver>{} : new_waivers(lookup.index, wanted, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  if (is_by_name) {
    warn_about_unconfirmed(project, lookup.index, added, diagnostics);
    warn_about_other_spellings(lookup.index, added, diagnostics);
  }
  write_waivers(*edit, added);
  if (const auto saved = edit->finish(project, request.dry_run); !saved) {
    return reject(saved.error().message);
  }
  return describe_addition(*edit, lookup.index);
}

}  // namespace

UseCaseResult<WaiveAddResult> waive_add(const Project& project, const WaiveAddRequest& request,
                                        const Clock& clock, Diagnostics& diagnostics) {
  return add_waivers(project, request, nullptr, clock, diagnostics);
}

UseCaseResult<WaiveAddResult> waive_failures(const Project& project, const WaiveAddRequest& request,
                                             const std::vector<ReportedFailure>& failures, const Clock& clock,
                                             Diagnostics& diagnostics) {
  return add_waivers(project, request, &failures, clock, diagnostics);
}

}  // namespace proctor
