#include "app/past_runs.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {

Result<std::optional<Store>> open_existing_store(const Project& project) {
  if (!Store::exists(project.state)) {
    return std::nullopt;
  }
  return Store::open(project.state).map([](Store&& store) { return std::optional(std::move(store)); });
}

Result<RunRecord> find_run(const Project& project, const std::string& name) {
  const auto number = parse_integer(name.starts_with('#') ? name.substr(1) : name);
  if (!number && name != "last") {
    return fail(fmt::format("'{}' names no run; give its number, or 'last'", name));
  }
  auto store = open_existing_store(project);
  if (!store) {
    return fail(store.error().message);
  }
  const auto latest = *store ? (*store)->runs(1) : std::vector<RunSummary>{};
  if (!latest || latest->empty()) {
    return fail(latest ? "no run is stored yet in " + project.state : latest.error().message);
  }
  auto run = (*store)->load(number.value_or(latest->front().id));
  if (!run || !*run) {
    return fail(run ? fmt::format("there is no run {}; the last is {}, and 'proctor runs' lists the others",
                                  name, latest->front().id)
                    : run.error().message);
  }
  return std::move(**run);
}

}  // namespace proctor
