#include "waivers/lifting.hpp"

#include <algorithm>

#include "catalog/waiver_text.hpp"
#include "waivers/coverage.hpp"

namespace proctor {
namespace {

// Returns nothing if no set of scopes covers exactly the occurrences that stay waived.
std::optional<std::vector<std::string>> scopes_of_rest(const TestIndex& index, const Waiver& line,
                                                       const std::vector<Occurrence>& occurrences,
                                                       const std::vector<std::string>& lifted) {
  const Catalog& catalog = index.catalog();
  const auto is_lifted = [&](const Occurrence& occurrence) {
    return lies_in_scopes(catalog, lifted, occurrence);
  };
  const auto stays = [&](const Occurrence& occurrence) {
    return covers(catalog, line, occurrence) &&
           std::ranges::none_of(occurrences, [&](const Occurrence& other) {
             return other.placement == occurrence.placement && is_lifted(other);
           });
  };
  std::vector<std::string> scopes;
  for (const Occurrence& occurrence : occurrences) {
    if (is_lifted(occurrence) || lies_in_scopes(catalog, scopes, occurrence)) {
      continue;
    }
    const StageDefinition& stage = stage_of(catalog, occurrence);
    const auto scope = first_scope_within(index, line.test, {hardware_scope(stage), stage.name}, stays);
    if (!scope) {
      return std::nullopt;
    }
    scopes.push_back(*scope);
  }
  return scopes;
}

std::optional<std::vector<std::string>> narrowed_lines(const Waivers& others, const Waiver& line,
                                                       const std::vector<std::string>& scopes) {
  std::vector<std::string> lines;
  const auto siblings = others.naming(line.test);
  for (const std::string& scope : scopes) {
    if (const auto same = std::ranges::find(siblings, scope, &Waiver::scope); same != siblings.end()) {
      if ((*same)->where.line < line.where.line && (*same)->marker != line.marker) {
        return std::nullopt;
      }
      continue;
    }
    Waiver narrowed = line;
    narrowed.scope = scope;
    const auto text = rewrite_waiver(line, narrowed);
    if (!text) {
      return std::nullopt;
    }
    lines.push_back(*text);
  }
  return lines;
}

}  // namespace

std::optional<std::vector<std::string>> lift_waiver(const TestIndex& index, const Waivers& others,
                                                    const Waiver& line,
                                                    const std::vector<std::string>& scopes) {
  const Catalog& catalog = index.catalog();
  std::vector<Waiver> lifts;
  std::ranges::transform(scopes, std::back_inserter(lifts),
                         [](const std::string& scope) { return Waiver{scope}; });
  std::vector<const Waiver*> devices{&line};
  std::ranges::transform(lifts, std::back_inserter(devices), [](const Waiver& lift) { return &lift; });
  auto occurrences = occurrences_of(index, line.test, devices);
  std::erase_if(occurrences,
                [&](const Occurrence& occurrence) { return !covers(catalog, line, occurrence); });

  const bool runs_anywhere = line.scope.empty() && is_in_list_without_stage(index, line.test);
  const auto siblings = others.naming(line.test);
  std::vector<std::string> kept{line.line};
  for (const Waiver& lift : lifts) {
    const bool is_waived_there = std::ranges::any_of(occurrences, [&](const Occurrence& occurrence) {
      const Waiver* deciding = line_at(index, others, occurrence);
      return covers(catalog, lift, occurrence) && (deciding == nullptr || deciding->marker);
    });
    const bool may_run_there = runs_anywhere &&
                               DeviceScope::parse(lift.scope, catalog.config.project.gpu_types) &&
                               std::ranges::count(siblings, lift.scope, &Waiver::scope) == 0;
    if (is_waived_there || may_run_there) {
      kept.push_back(format_cancellation(lift.scope, line.test));
    }
  }
  if (!line.marker || kept.size() == 1) {
    return std::nullopt;
  }
  const auto rest = runs_anywhere ? std::nullopt : scopes_of_rest(index, line, occurrences, scopes);
  return (rest ? narrowed_lines(others, line, *rest) : std::nullopt).value_or(kept);
}

bool cancels_something(const Waivers& waivers, const Waiver& line) {
  const auto waives = [&](const Waiver* other) {
    return other->marker && (other->test != line.test || other->where.line < line.where.line);
  };
  return !line.marker && std::ranges::any_of(enclosing_names(line.test), [&](const std::string& name) {
    return std::ranges::any_of(waivers.naming(name), waives);
  });
}

}  // namespace proctor
