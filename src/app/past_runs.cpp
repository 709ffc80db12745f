#include "app/past_runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {

Result<std::optional<Store>> open_existing_store(const Project& project) {
  if (!Store::exists(project.state)) {
    return std::nullopt;
  }
  return Store::open(project.state).map([](Store&& store) { return std::optional(std::move(store)); });
}

std::vector<std::string> matching_test_names(const TestResolver& resolver, const std::string& typed,
                                             const std::vector<std::string>& names) {
  auto matching = resolver.among(typed, names);
  if (matching.empty()) {
    std::ranges::copy_if(names, std::back_inserter(matching),
                         [&](const std::string& name) { return contains(name, typed); });
  }
  return matching;
}

Result<RunRecord> find_run(const Project& project, const std::string& name) {
  const auto number = parse_integer(name.starts_with('#') ? name.substr(1) : name);
  if (!number && name != "last") {
    return fail(ErrorKind::invalid_input, fmt::format("'{}' names no run; give its number, or 'last'", name));
  }
  auto store = open_existing_store(project);
  if (!store) {
    return fail(store.error());
  }
  const auto latest = *store ? (*store)->runs(1) : std::vector<RunSummary>{};
  if (!latest) {
    return fail(latest.error());
  }
  if (latest->empty()) {
    return fail(ErrorKind::not_found, "no run is stored yet in " + project.state);
  }
  auto run = (*store)->load(number.value_or(latest->front().id));
  if (!run) {
    return fail(run.error());
  }
  if (!*run) {
    return fail(ErrorKind::not_found,
                fmt::format("there is no run {}; the last is {}, and 'proctor runs' lists the others", name,
                            latest->front().id));
  }
  return std::move(**run);
}

std::optional<RunRecord> find_run_for(const std::string& flag, const Project& project,
                                      const std::string& name, Diagnostics& diagnostics) {
  auto run = find_run(project, name);
  if (!run) {
    diagnostics.error({}, flag + ": " + run.error().message);
    return std::nullopt;
  }
  return std::move(*run);
}

}  // namespace proctor
