// The `pytest` framework: an entry is a pytest command line, and holds cases. pytest_runner.hpp runs entries,
// and this file looks them up.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "agent/framework.hpp"
#include "agent/frameworks/discovery.hpp"
#include "agent/frameworks/pytest_collection.hpp"
#include "agent/frameworks/pytest_runner.hpp"
#include "base/suggest.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

// Checks one target of an entry. `filtered` says whether the entry has options that may deselect cases.
void check_target(const PytestCollection& collection, const std::string& id, const std::string& target,
                  bool filtered, SuiteListing& listing) {
  constexpr size_t k_most_compared = 2000;
  const auto touches = [&](const PytestCollection::FileProblem& file) {
    return lies_within(file.path, target) || lies_within(target, file.path);
  };
  const auto broken = std::ranges::find_if(collection.broken, touches);
  const auto skipped = std::ranges::find_if(collection.skipped, touches);
  const bool has_cases = !sorted_cases_within(collection.cases, target, 1).empty();
  if (broken != collection.broken.end()) {
    listing.problems.push_back(
        {id, fmt::format("pytest cannot collect {}: {}", broken->path, broken->reason)});
  } else if (!has_cases && skipped != collection.skipped.end()) {
    listing.problems.push_back({id,
                                fmt::format("not checked, because {} skips itself on this machine: {}",
                                            skipped->path, skipped->reason),
                                Severity::warning});
  } else if (!has_cases) {
    const auto neighbours = sorted_cases_within(collection.cases, target_path(target), k_most_compared);
    listing.problems.push_back(
        {id, filtered ? fmt::format("pytest has no test in '{}' that this entry's options select", target)
                      : fmt::format("pytest has no test '{}'{}", target,
                                    did_you_mean(nearest_names(target, neighbours)))});
  }
  const bool in_full = broken == collection.broken.end() && skipped == collection.skipped.end();
  listing.listed_in_full.try_emplace(id, true).first->second &= in_full;
}

using OwnArguments = std::optional<std::vector<std::string>>;

// Collects entries that all have these options in one pytest process.
void collect_together(const EntryGroup& group, const std::vector<std::string>& options,
                      const OwnArguments& own_arguments, const std::vector<std::string>& entries,
                      SuiteListing& listing) {
  std::set<std::string> paths;
  std::vector<std::pair<std::string, std::string>> wanted;  // entries and their targets
  for (const std::string& id : entries) {
    for (const std::string& target : parse_pytest_entry(id).value_or(PytestEntry{}).targets) {
      const std::string path = target_path(target);
      if (std::error_code error;
          std::filesystem::exists(std::filesystem::path(group.command.dir) / path, error)) {
        paths.insert(path);
        wanted.emplace_back(id, target);
      } else {
        listing.problems.push_back({id, fmt::format("there is no {} in {}", path, group.folder)});
      }
    }
  }
  if (paths.empty()) {
    return;
  }
  std::vector<std::string> arguments = options;
  std::ranges::copy(own_arguments.value_or(outermost_paths(paths)), std::back_inserter(arguments));
  auto collection = collect_pytest(group.command, arguments, entries);
  if (!collection) {
    listing.problems.push_back(
        {"", "this runner's tests cannot be collected: " + collection.error().message});
    return;
  }
  std::ranges::sort(collection->cases);
  for (const auto& [id, target] : wanted) {
    check_target(*collection, id, target, !options.empty(), listing);
  }
  listing.cases.insert(listing.cases.end(), collection->cases.begin(), collection->cases.end());
  std::map<std::string, std::vector<std::string>> markers;  // by case
  for (const std::string& marker : group.markers) {
    std::vector<std::string> selecting = arguments;
    selecting.insert(selecting.end(), {"-m", marker});
    const auto marked = collect_pytest(group.command, selecting, entries);
    if (!marked) {
      listing.problems.push_back({"", fmt::format("the tests with the marker '{}' cannot be collected: {}",
                                                  marker, marked.error().message)});
      continue;
    }
    for (const std::string& id : marked->cases) {
      markers[id].push_back(marker);
    }
  }
  for (const std::string& id : collection->cases) {
    listing.traits.push_back({id, markers[id]});
  }
}

class PytestFramework final : public Framework {
 public:
  RunnerKind kind() const override {
    return {.name = "pytest",
            .has_node_ids = true,
            .default_command = {"python3", "-m", "pytest"},
            .has_cases = true};
  }

  Result<std::vector<std::string>> entry_words(const std::string& entry) const override {
    return parse_pytest_entry(entry).map([](const auto&) { return std::vector<std::string>{}; });
  }

  SuiteListing list(const EntryGroup& group) const override {
    SuiteListing listing;
    std::map<std::pair<std::vector<std::string>, OwnArguments>, std::vector<std::string>> by_options;
    for (const std::string& id : group.entries) {
      if (const auto entry = parse_pytest_entry(id)) {
        by_options[{entry->option_words(), entry->own_arguments}].push_back(id);
      } else {
        listing.problems.push_back({id, entry.error().message});
      }
    }
    for (const auto& [options, entries] : by_options) {
      collect_together(group, options.first, options.second, entries, listing);
    }
    return listing;
  }

  std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const override {
    return std::make_unique<PytestRunner>(supervisor);
  }
};

}  // namespace

const Framework& pytest_framework() {
  static const PytestFramework framework;
  return framework;
}

}  // namespace proctor
