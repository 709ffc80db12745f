#include "waivers/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/waiver_text.hpp"
#include "plan/binary_waivers.hpp"
#include "waivers/effect.hpp"
#include "waivers/scopes.hpp"

namespace proctor {
namespace {

void warn_about_new_waiver(const TestIndex& index, const Waiver& waiver, Diagnostics& diagnostics) {
  if (!index.lists(waiver.test)) {
    const auto entry_matches = index.entry_matches(waiver.test);
    if (!entry_matches.empty() && !entry_matches.front().whole()) {
      diagnostics.warning(
          {}, fmt::format("'{}' is no entry, but '{}' could hold it; 'check --collect' confirms the name",
                          waiver.test, entry_matches.front().entry));
    }
  }
  for (const Waiver* other : index.catalog().waivers.naming(waiver.test)) {
    if (other->marker && (other->scope.empty() || waiver.scope.empty())) {
      diagnostics.warning(other->where, fmt::format("this line also names the test: {}", other->line));
    }
  }
  if (const auto problem = upstream_problem(waiver)) {
    diagnostics.warning({}, fmt::format("'{}': {}", waiver.line, problem->message));
  }
}

}  // namespace

Result<std::vector<std::string>> tests_to_waive(const TestIndex& index, const std::string& name,
                                                const std::string& scope) {
  // A name that was copied from a list may still have its TIMEOUT.
  const auto entry = parse_marked_line(name, LineKind::yaml_entry);
  const std::string test = entry && !entry->marker && !index.lists(name) ? entry->name : name;
  if (index.lists(test) || (!contains(test, "*") && !index.entry_matches(test).empty())) {
    return std::vector{test};
  }
  std::vector<std::string> all;
  std::vector<std::string> in_scope;
  for (const std::string& id : index.ids()) {
    if (wildcard_match(test, id) && !index.listings(id).empty()) {
      all.push_back(id);
      if (scope.empty() || !occurrences_of(index, Waiver{scope, id}).empty()) {
        in_scope.push_back(id);
      }
    }
  }
  if (!all.empty()) {
    return in_scope.empty() ? all : in_scope;
  }
  // A star is an ordinary character in the name of a binary's test.
  if (lies_in_binary(index, test)) {
    return std::vector{test};
  }
  return fail(ErrorKind::invalid_input,
              fmt::format("no list has a test that matches '{}'{}", test,
                          did_you_mean(index.near(replace_all(test, "*", ""), true))));
}

std::vector<Waiver> new_waivers(const TestIndex& index, const std::vector<Waiver>& wanted,
                                bool each_must_be_new, Diagnostics& diagnostics) {
  const Catalog& catalog = index.catalog();
  const KnownScopes scopes(catalog);
  std::vector<Waiver> added;
  std::set<std::string> names;
  std::vector<const Waiver*> present;
  for (const Waiver& waiver : wanted) {
    const Waiver* same = nullptr;
    for (const Waiver* line : catalog.waivers.naming(waiver.test)) {
      same = line->scope == waiver.scope ? line : same;
    }
    const auto line = format_waiver(waiver);
    if (const auto mistake = waiver.scope.empty() ? std::nullopt : scope_mistake(waiver.scope)) {
      diagnostics.error({}, mistake->message);
    } else if (!line) {
      diagnostics.error({}, line.error().message);
    } else if (same != nullptr && same->marker) {
      present.push_back(same);
    } else if (names.insert(waiver.name()).second) {
      added.push_back(**parse_waiver(*line));
      warn_about_new_waiver(index, added.back(), diagnostics);
      if (!scopes.contains(waiver.scope)) {
        diagnostics.warning({}, scopes.explain_unknown(waiver.scope));
      }
    }
  }
  for (const Waiver* line : present) {
    if (each_must_be_new || added.empty()) {
      diagnostics.error(line->where,
                        fmt::format("already waived: {}; to change it, remove it first", line->line));
    } else {
      diagnostics.warning(line->where, "already waived, and left as it is: " + line->line);
    }
  }
  return added;
}

}  // namespace proctor
