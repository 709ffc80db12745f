#include "waivers/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "catalog/waiver_text.hpp"
#include "plan/pytest_entry.hpp"
#include "waivers/coverage.hpp"
#include "waivers/scopes.hpp"

namespace proctor {
namespace {

// If an entry names several targets, only those that the typed name means are waived.
std::vector<std::string> names_for_member(const TestResolver& resolver, const std::string& typed,
                                          const std::string& entry) {
  const TestIndex& index = resolver.index();
  const auto targets = parse_pytest_entry(entry).value_or(PytestEntry{}).targets;
  if (targets.size() < 2 || contains(typed, "*") || !index.holds_cases(entry)) {
    return {entry};
  }
  const auto meant = resolver.among(typed, targets);
  return meant.empty() || meant.size() == targets.size() ? std::vector{entry} : meant;
}

bool has_list_without_stage(const Catalog& catalog) {
  return std::ranges::any_of(catalog.lists, [&](const auto& list) {
    return std::ranges::find(catalog.definitions, list.first, &StageDefinition::list) ==
           catalog.definitions.end();
  });
}

// Returns why the waiver would change nothing, and the line that is the cause, if one is.
std::optional<std::pair<Location, std::string>> find_futility(const TestIndex& index, const Waiver& waiver) {
  const Catalog& catalog = index.catalog();
  for (const Waiver* line : catalog.waivers.naming(waiver.test)) {
    if (line->scope == waiver.scope && line->marker) {
      return {{line->where, fmt::format("already waived: {}; 'waive edit' changes that line", line->line)}};
    }
  }
  const auto occurrences = occurrences_of(index, waiver);
  if (occurrences.empty()) {
    if (waiver.scope.empty() || is_in_list_without_stage(index, waiver.test)) {
      return std::nullopt;
    }
    const auto stages = stage_names(catalog, occurrences_of(index, waiver.test, {}));
    return {{{},
             fmt::format("no stage on {} runs '{}'{}", waiver.scope, waiver.test,
                         stages.empty() ? "" : "; it runs in " + join_some(stages, 4))}};
  }
  const Waiver* cause = nullptr;
  for (const Occurrence& occurrence : occurrences) {
    cause = line_at(index, catalog.waivers, occurrence);
    const bool never_starts = cause != nullptr && cause->marker == Marker::skip &&
                              cause->test != waiver.test && cause->test == occurrence.match.entry;
    // A line without a scope also covers the hardware of stages to come, so scoped lines do not replace it.
    if (cause == nullptr || (cause->marker != waiver.marker && !never_starts) ||
        (waiver.scope.empty() && !cause->scope.empty())) {
      return std::nullopt;
    }
  }
  return {{cause->where, fmt::format("'{}' is already waived by this line: {}", waiver.name(), cause->line)}};
}

void warn_about_new_waiver(const Catalog& catalog, const Waiver& waiver, Diagnostics& diagnostics) {
  for (const Waiver* other : catalog.waivers.naming(waiver.test)) {
    if (other->marker && (other->scope.empty() || waiver.scope.empty())) {
      diagnostics.warning(other->where, fmt::format("this line also names the test: {}", other->line));
    }
  }
  if (const auto problem = upstream_problem(waiver)) {
    diagnostics.warning({}, fmt::format("'{}': {}", waiver.line, problem->message));
  }
}

}  // namespace

Result<TestsToWaive> tests_to_waive(const TestResolver& resolver, const std::string& typed,
                                    Diagnostics& diagnostics) {
  const TestIndex& index = resolver.index();
  if (index.lists(typed)) {
    return TestsToWaive{{typed}};
  }
  TestsToWaive tests;
  std::vector<std::string> folders;
  for (const NamedTest& test : resolver.resolve(typed)) {
    if (test.relation == NamedTest::Relation::exact) {
      return TestsToWaive{{test.name}};
    }
    if (test.relation == NamedTest::Relation::inside) {
      (index.entry_matches(test.name).empty() ? folders : tests.names).push_back(test.name);
    } else if (!index.listings(test.entry).empty()) {
      std::ranges::move(names_for_member(resolver, typed, test.entry), std::back_inserter(tests.names));
      tests.expanded = true;
    }
  }
  // Only the build folder knows which tests a CTest pattern or label holds.
  if (tests.names.empty() && !contains(typed, "*") && !index.entry_matches(typed).empty()) {
    tests.names = {typed};
  }
  if (!folders.empty()) {
    const std::string message = fmt::format(
        "a waiver cannot name the folder '{}' inside a wider entry; name its files", folders.front());
    if (tests.names.empty()) {
      return fail(ErrorKind::invalid_input, message);
    }
    diagnostics.warning({}, message);
  }
  if (tests.names.empty()) {
    return fail(ErrorKind::invalid_input,
                fmt::format("no list has a test that matches '{}'{}", typed, resolver.hint(typed)));
  }
  return tests;
}

Result<std::vector<std::string>> scopes_to_waive(const Catalog& catalog, const std::string& typed) {
  auto scopes = scopes_of_hardware(catalog, typed);
  const bool names_device = typed == k_no_gpu || (is_machine_scope(typed, catalog.config.project.gpu_types) &&
                                                  !contains(typed, "-"));
  if (!scopes && names_device && has_list_without_stage(catalog)) {
    return std::vector{typed};
  }
  return scopes;
}

std::vector<Waiver> new_waivers(const TestIndex& index, const std::vector<Waiver>& wanted,
                                Diagnostics& diagnostics) {
  std::vector<Waiver> added;
  std::set<std::string> names;
  std::vector<std::pair<Location, std::string>> futile;
  for (const Waiver& waiver : wanted) {
    if (!names.insert(waiver.name()).second) {
      continue;
    }
    if (const auto line = format_waiver(waiver); !line) {
      diagnostics.error({}, line.error().message);
    } else if (auto futility = find_futility(index, waiver)) {
      futile.push_back(std::move(*futility));
    } else {
      added.push_back(**parse_waiver(*line));
      warn_about_new_waiver(index.catalog(), added.back(), diagnostics);
    }
  }
  for (const auto& [where, message] : futile) {
    if (added.empty()) {
      diagnostics.error(where, message);
    } else {
      diagnostics.warning(where, message);
    }
  }
  return added;
}

void warn_about_other_spellings(const TestIndex& index, const std::vector<Waiver>& added,
                                Diagnostics& diagnostics) {
  const Catalog& catalog = index.catalog();
  std::map<std::string, std::vector<std::string>> scopes_by_test;
  for (const Waiver& waiver : added) {
    scopes_by_test[waiver.test].push_back(waiver.scope);
  }
  for (const auto& [test, scopes] : scopes_by_test) {
    for (const Occurrence& occurrence : occurrences_of(index, test, {})) {
      const StageDefinition& stage = stage_of(catalog, occurrence);
      if (stage.gpu_type && std::ranges::count(scopes, stage.gpu_type->name) > 0 &&
          !lies_in_scopes(catalog, scopes, occurrence) && !waiver_at(index, catalog.waivers, occurrence)) {
        diagnostics.warning({}, fmt::format("the scope {0} does not cover the stages on {1}; --on {1} does",
                                            stage.gpu_type->name, stage.gpu));
      }
    }
  }
}

}  // namespace proctor
