// The `command` framework: an entry is a program with its arguments, and its exit status is its result.

#include <fmt/core.h>

#include <filesystem>

#include "agent/framework.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/shell_words.hpp"

namespace proctor {
namespace {

class CommandRunner final : public EntryRunner {
 public:
  explicit CommandRunner(Supervisor& supervisor) : m_supervisor(supervisor) {}

  AttemptReport run(const TestRequest& request) override {
    const auto words = split_words(request.id);
    if (!words) {
      return {not_runnable(words.error().message)};
    }
    if (auto unfinished = run_until_exit(m_supervisor, request, with_words(request.command, *words))) {
      return {std::move(*unfinished)};
    }
    return {judge_exit(m_supervisor.status(), m_supervisor.log().skip_reason())};
  }

 private:
  Supervisor& m_supervisor;
};

class CommandFramework final : public Framework {
 public:
  // This is the kind that a runner has by default.
  RunnerKind kind() const override { return {}; }

  Result<std::vector<std::string>> entry_words(const std::string& entry) const override {
    return split_words(entry);
  }

  // A command cannot be asked for its tests, so only its program is looked for.
  SuiteListing list(const EntryGroup& group) const override {
    SuiteListing listing;
    for (const std::string& entry : group.entries) {
      const auto words = entry_words(entry);
      if (!words) {
        listing.problems.push_back({entry, words.error().message});
        continue;
      }
      const Command command = with_words(group.command, *words);
      const auto program = find_program(command);
      if (std::error_code error;
          !program || !std::filesystem::exists(std::filesystem::path(command.dir) / *program, error)) {
        listing.problems.push_back({entry, fmt::format("there is no program '{}'", command.words.front())});
      }
    }
    return listing;
  }

  std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const override {
    return std::make_unique<CommandRunner>(supervisor);
  }
};

}  // namespace

const Framework& command_framework() {
  static const CommandFramework framework;
  return framework;
}

}  // namespace proctor
