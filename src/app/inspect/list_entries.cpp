#include "app/inspect/list_entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/typed_paths.hpp"
#include "base/json.hpp"
#include "base/suggest.hpp"
#include "plan/facts.hpp"

namespace proctor {
namespace {

// A null stands for an absent fact, and an array gives a fact several values.
Result<Facts> parse_facts(const std::string& text, const GpuTypes& types) {
  const Json object = parse_json(text).value_or(Json());
  if (!object.is_object()) {
    return fail(ErrorKind::invalid_input,
                R"(--match takes a JSON object, such as '{"gpu": "H100", "system_gpu_count": 1}')");
  }
  Facts facts;
  for (const auto& fact : object.items()) {
    // The JSON library iterates over a single value as if it were an array of one.
    for (const Json& value : fact.value()) {
      if (!value.is_null() && value.is_primitive() && !fact.value().is_object()) {
        facts[fact.key()].push_back(value.is_string() ? value.get<std::string>() : dump(value));
      }
    }
  }
  // The output of `proctor facts` must select what `run --list` selects, so the GPU gets its type's names.
  if (object.contains("gpus") && facts.contains("gpu")) {
    auto& names = facts["gpu"];
    if (const GpuType* type = types.of_device(names.front())) {
      std::ranges::copy(gpu_type_names(*type), std::back_inserter(names));
    }
  }
  return facts;
}

std::set<std::string> entries_named(const Project& project, const Catalog& catalog, const std::string& typed,
                                    Diagnostics& diagnostics) {
  const TestIndex index(catalog);
  const TestResolver resolver(index, path_context(project));
  std::set<std::string> entries;
  std::ranges::transform(resolver.resolve(typed), std::inserter(entries, entries.end()), &NamedTest::entry);
  if (entries.empty()) {
    diagnostics.error({}, fmt::format("no list has a test that matches '{}'{}", typed, resolver.hint(typed)));
  }
  return entries;
}

}  // namespace

UseCaseResult<EntryListing> list_entries(const Project& project, const ListRequest& request,
                                         Diagnostics& diagnostics) {
  const Catalog catalog = load_catalog(project, diagnostics);
  const auto& context = request.context;
  if (context && !diagnostics.has_errors() && !catalog.lists.contains(*context)) {
    diagnostics.error({}, fmt::format("--context: there is no list '{}'{}", *context,
                                      suggestion(*context, catalog.list_names())));
  }
  const auto facts = parse_facts(request.match.value_or("{}"), catalog.config.project.gpu_types);
  if (!facts) {
    diagnostics.error({}, facts.error().message);
  }
  const auto named = request.test && !diagnostics.has_errors()
                         ? entries_named(project, catalog, *request.test, diagnostics)
                         : std::set<std::string>{};
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  EntryListing listing;
  for (const auto& [name, list] : catalog.lists) {
    if (context && *context != name) {
      continue;
    }
    for (const Entry* entry : selected_entries(list, *facts)) {
      if (!request.test || named.contains(entry->id)) {
        listing.entries.push_back({name, list.where.file, *entry});
      }
    }
  }
  if (listing.entries.empty()) {
    const std::string cause = request.test ? "; 'proctor why' shows where the test is listed"
                              : context    ? ": " + explain_no_entries(catalog.lists.at(*context), *facts)
                                           : "";
    listing.why_empty = {UseCaseError::Kind::nothing_selected, "no entry is selected" + cause};
  }
  return listing;
}

}  // namespace proctor
