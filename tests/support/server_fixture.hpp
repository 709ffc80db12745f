#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>

#include "server/commands/bot.hpp"
#include "support/fake_clock.hpp"
#include "support/fake_forge.hpp"
#include "support/fake_sources.hpp"

namespace proctor::testing {

// The server's parts on fakes, without threads, and with the store in a temporary folder. Pull request 1 of
// acme/engine is open. "writer" has write permission, and "lead" is on the lists for skip and high priority.
class ServerFixture {
  struct TemporaryFolder {
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    std::string path;
  };
  TemporaryFolder m_folder;  // comes first, because `store` lies in it

 public:
  ServerFixture();

  static std::string commit(char digit) { return std::string(40, digit); }
  Repository& repository() { return config.repositories.front(); }
  PullRequest& pull(int number = 1) { return forge.pulls.at(number); }

  // Opens a pull request or moves its head, and delivers the event.
  void push(const std::string& head, int number = 1);
  // Delivers the event for a change that the test has made to a pull request.
  void announce(int number = 1);
  // Posts a comment, delivers it, and returns the text of the bot's newest comment.
  std::string say(const std::string& text, const std::string& user = "writer", int number = 1);
  void deliver(const ForgeComment& comment);
  // Returns the event for a group that holds a pull request on top of `parent`, which is the target's tip by
  // default.
  MergeGroupChanged group_of(const std::string& id, int number, const std::string& parent = "");
  void deliver(const MergeGroupChanged& group);
  // Handles the events and sends the forge's messages that are due.
  void process();

  // These stand in for the launcher and for a run's process.
  void start_run(RunId id);
  // Every test passes or fails, as the verdict says, unless `attempts` has its id. With any other verdict,
  // none has a result.
  void finish_run(RunId id, Verdict verdict, const std::map<std::string, Outcome>& attempts = {});

  BotRun run(RunId id) { return store.run(id).value(); }
  std::vector<RunId> open_run_ids();
  std::vector<std::string> replies() const;
  // Returns the state of the head's commit status, or "none".
  std::string head_state(int number = 1) { return state_of(pull(number).head); }
  std::string state_of(const std::string& id) const;

  FakeClock clock;
  FakeForge forge{clock};
  FakeSources sources;
  ServerConfig config;
  Secrets secrets{.forge_secret = "hush"};
  BotStore store;
  Bot bot{config, secrets, store, forge, sources, clock};
  std::atomic<bool> abandon = false;
};

}  // namespace proctor::testing
