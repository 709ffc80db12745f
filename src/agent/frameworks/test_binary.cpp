#include "agent/frameworks/test_binary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/frameworks/binary_runner.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

using ListedNames = std::optional<std::vector<std::string>>;

ListedNames list_binary(const BinaryFramework& framework, const Command& command) {
  return framework.list_tests(
      [&](const std::vector<std::string>& arguments) {
        return capture(with_words(command, arguments), k_binary_listing_timeout).value_or(Captured{});
      },
      BinaryFramework::Listed::all);
}

}  // namespace

BinaryEntry parse_binary_entry(const std::string& entry) {
  const size_t separator = entry.find("::");
  const std::string binary = entry.substr(0, separator);
  return {
      contains(binary, "/") ? binary : "./" + binary,
      separator == std::string::npos ? "" : std::string(trim(std::string_view(entry).substr(separator + 2)))};
}

Result<std::vector<std::string>> BinaryFramework::entry_words(const std::string& entry) const {
  const BinaryEntry parsed = parse_binary_entry(entry);
  if (entry.starts_with("::") || (parsed.name.empty() && contains(entry, "::"))) {
    return fail(ErrorKind::invalid_input, "the entry must read path/to/binary::test name");
  }
  return std::vector{parsed.binary};
}

Command BinaryFramework::binary_command(const Command& runner, const std::string& binary) const {
  Command command = with_words(runner, {binary});
  for (const std::string& name : selection_variables()) {
    // A stage may choose tests with a filter, which the binary's listing obeys. No listing obeys a shard.
    if (contains(name, "SHARD")) {
      command.env.erase(name);
    }
    if (!command.env.contains(name)) {
      command.without.push_back(name);
    }
  }
  return command;
}

SuiteListing BinaryFramework::list(const EntryGroup& group) const {
  SuiteListing listing;
  std::map<std::string, ListedNames> binaries;
  for (const std::string& id : group.entries) {
    const auto words = entry_words(id);
    if (!words) {
      listing.problems.push_back({id, words.error().message});
      continue;
    }
    const BinaryEntry entry = parse_binary_entry(id);
    const auto [known, is_new] = binaries.try_emplace(entry.binary);
    ListedNames& names = known->second;
    if (is_new) {
      names = list_binary(*this, binary_command(group.command, entry.binary));
      if (names) {
        std::ranges::sort(*names);
      } else {
        listing.problems.push_back({id, fmt::format("{} in {} does not list its tests; build it first",
                                                    entry.binary, group.folder)});
      }
    }
    if (names && entry.name.empty()) {
      listing.listed_in_full[id] = true;
      for (const std::string& name : *names) {
        listing.cases.push_back(fmt::format("{}::{}", id, name));
      }
    }
    if (names && !entry.name.empty() && !std::ranges::binary_search(*names, entry.name)) {
      listing.problems.push_back({id, fmt::format("{} has no test '{}'{}", entry.binary, entry.name,
                                                  did_you_mean(nearest_names(entry.name, *names)))});
    }
  }
  return listing;
}

std::unique_ptr<EntryRunner> BinaryFramework::make_runner(Supervisor& supervisor) const {
  return make_binary_runner(*this, supervisor);
}

}  // namespace proctor
