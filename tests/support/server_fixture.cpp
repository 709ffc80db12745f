#include "support/server_fixture.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/digest.hpp"
#include "server/gate/gate_recorder.hpp"
#include "server/workers/event_handler.hpp"
#include "server/workers/outbox_sender.hpp"
#include "support/fake_executor.hpp"

namespace proctor::testing {

namespace {

// A database in memory need not wait for a disk.
std::filesystem::path fast_folder() {
  return ::access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path();
}

}  // namespace

ServerFixture::TemporaryFolder::TemporaryFolder()
    : path((fast_folder() / ("proctor-server-" + random_token())).string()) {
  std::filesystem::create_directories(path + "/private");
}

ServerFixture::TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

ServerFixture::ServerFixture()
    : config{.state = m_folder.path,
             .workspace = m_folder.path + "/work",
             .repositories = {{.name = "acme/engine",
                               .allow = {.skip = {"lead"}, .high_priority = {"lead"}}}}},
      store(config.private_folder(), clock) {
  push(commit('a'));
}

void ServerFixture::push(const std::string& head, int number) {
  const PullRequest opened{
      .number = number, .open = true, .branch = "main", .from_fork = false, .author = "author"};
  forge.pulls.try_emplace(number, opened).first->second.head = head;
  announce(number);
}

void ServerFixture::announce(int number) {
  clock.advance(Seconds(1));
  pull(number).updated = clock.wall_time();
  store.receive(PullChanged{{repository().name, number}, pull(number).head, clock.wall_time()});
  process();
}

std::string ServerFixture::say(const std::string& text, const std::string& user, int number) {
  clock.advance(Seconds(1));
  deliver(forge.add_comment(number, user, text));
  return replies().empty() ? "" : replies().back();
}

void ServerFixture::deliver(const ForgeComment& comment) {
  for (const ForgeEvent& event : commands_in(repository().name, comment)) {
    store.receive(event);
  }
  process();
}

MergeGroupChanged ServerFixture::group_of(const std::string& id, int number, const std::string& parent) {
  return {.thread = {repository().name},
          .commit = id,
          .parent = parent.empty() ? sources.tip : parent,
          .branch = "main",
          .pull = number,
          .user = "writer"};
}

void ServerFixture::deliver(const MergeGroupChanged& group) {
  store.receive(group);
  process();
}

void ServerFixture::process() {
  while (EventHandler(bot).handle_next()) {
  }
  OutboxSender sender(bot, Recipient::forge, abandon);
  while (store.next_message(Recipient::forge)) {
    sender.deliver_next();
  }
}

void ServerFixture::start_run(RunId id) {
  BotRun started = run(id);
  started.begun = true;
  store.transaction([&] { bot.queue().start(started); });
  process();
}

void ServerFixture::finish_run(RunId id, Verdict verdict, const std::map<std::string, Outcome>& attempts) {
  BotRun finished = run(id);
  const auto prepared =
      sources.plan(repository(), finished.revision, finished.request.value(), bot.gate().query_for(finished));
  store.transaction([&] {
    if (verdict == Verdict::passed || verdict == Verdict::failed) {
      const Plan& plan = prepared.value().planning.value().plan;
      FakeExecutor executor(plan, {gpus_named({"NVIDIA H100", "NVIDIA H100"})});
      executor.script = [&](const std::string& test, const Assignment& /*assignment*/) {
        const Outcome usual = verdict == Verdict::passed ? Outcome::passed : Outcome::failed;
        return FakeAttempt{attempts.contains(test) ? attempts.at(test) : usual};
      };
      RunRecord record = executor.run({.fail_fast = false});
      record.header.id = id;
      GateRecorder(config, store, clock, finished, plan, prepared->gate).finish(&record);
    }
    bot.queue().conclude(finished, {verdict, "The summary", "The summary.\n\n", "The details"});
  });
  process();
}

std::vector<RunId> ServerFixture::open_run_ids() {
  std::vector<RunId> ids;
  for (const BotRun& open : store.open_runs()) {
    ids.push_back(open.id);
  }
  return ids;
}

std::vector<std::string> ServerFixture::replies() const {
  std::vector<std::string> texts;
  for (const auto& [id, comment] : forge.all_comments) {
    if (comment.user == "bot") {
      texts.push_back(comment.body);
    }
  }
  return texts;
}

std::string ServerFixture::state_of(const std::string& id) const {
  const auto status = forge.status_of(id);
  return status ? std::string(names_of(status->state)[static_cast<size_t>(status->state)]) : "none";
}

}  // namespace proctor::testing
