#include "agent/frameworks/test_binary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "agent/frameworks/test_process.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr Seconds k_listing_timeout{60};

using ListedNames = std::optional<std::vector<std::string>>;

ListedNames list_binary(const BinaryFramework& framework, const Command& command, Seconds timeout,
                        int abort_fd = -1) {
  return framework.list_tests([&](const std::vector<std::string>& arguments) {
    return capture(with_words(command, arguments), timeout, abort_fd).value_or(Captured{});
  });
}

class BinaryRunner final : public EntryRunner {
 public:
  BinaryRunner(const BinaryFramework& framework, Supervisor& supervisor)
      : m_framework(framework), m_supervisor(supervisor) {}

  AttemptReport run(const TestRequest& request) override {
    const auto words = m_framework.entry_words(request.id);
    if (!words) {
      return {not_runnable(words.error().message)};
    }
    BinaryRun run{with_words(request.command, *words), parse_binary_entry(request.id).name};
    const ListedNames& listed = known_names(request, run.command);
    run.known = listed.value_or(std::vector<std::string>{});
    if (listed && !run.name.empty() && std::ranges::find(run.known, run.name) == run.known.end()) {
      return {missing_test(fmt::format("no such test in {}{}", words->front(),
                                       did_you_mean(nearest_names(run.name, run.known))))};
    }
    // A binary that does not list its tests is run anyway, so that its log shows why it does not load.
    Attempt attempt = m_framework.run_binary(m_supervisor, request, run);
    const bool was_stopped = attempt.outcome == Outcome::timeout || attempt.outcome == Outcome::cancelled;
    attempt.ran = attempt.ran && (listed || was_stopped);
    return {std::move(attempt)};
  }

 private:
  const ListedNames& known_names(const TestRequest& request, const Command& command) {
    std::error_code error;
    const auto binary = std::filesystem::path(command.dir) / command.words.back();
    // A stage's environment may change which tests a binary registers.
    const std::string key =
        fmt::format("{} {} {}", binary.string(), request.command.env.at("PROCTOR_STAGE"),
                    std::filesystem::last_write_time(binary, error).time_since_epoch().count());
    ListedNames& names = m_names[key];
    if (!names) {
      names = list_binary(m_framework, command, std::min(request.timeout, k_listing_timeout),
                          m_supervisor.cancel_fd());
    }
    return names;
  }

  const BinaryFramework& m_framework;
  Supervisor& m_supervisor;
  std::map<std::string, ListedNames> m_names;  // by the binary, the stage and the binary's time of change
};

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
      names = list_binary(*this, with_words(group.command, *words), k_listing_timeout);
      if (names) {
        std::ranges::sort(*names);
      } else {
        listing.problems.push_back({id, fmt::format("{} in {} does not list its tests; build it first",
                                                    entry.binary, group.folder)});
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
  return std::make_unique<BinaryRunner>(*this, supervisor);
}

}  // namespace proctor
