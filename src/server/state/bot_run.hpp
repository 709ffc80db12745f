#pragma once

#include <optional>
#include <span>
#include <string>

#include "forge/events.hpp"
#include "record/events.hpp"

namespace proctor {

// What is tested, and against what.
struct Revision {
  std::string commit;
  std::string branch;  // the target, or the one that was pushed to
  std::string target;  // its commit; empty after a push

  // How a checkout names the target.
  std::string base() const { return "origin/" + branch; }
};

enum class RunState { waiting, running, ended };
// `pause` is for the server's own stop: the run goes on, under a new number, once the server is back.
enum class StopKind { cancel, supersede, pause };

std::span<const std::string_view> names_of(RunState state);
std::span<const std::string_view> names_of(StopKind kind);

// A run from its command to its verdict. Once it has begun, the repository's store has it under the same id.
struct BotRun {
  RunId id = 0;
  Thread thread;
  Revision revision;
  std::string user;
  std::string command;
  std::string signature;
  std::string comment_key;
  bool full = false;
  bool high_priority = false;
  bool vouched = false;  // by someone on the skip list, though it lacks a required stage
  std::optional<RunId> reuse_from;
  std::string plan;  // in Markdown, until the run ends
  WallTime asked;

  RunState state = RunState::waiting;
  int slot = 0;  // no two running runs share one
  bool begun = false;
  int crashes = 0;
  std::optional<RunId> continues;  // an interrupted run
  Seconds gpu_time{};              // that the runs before it took for the same command
  std::optional<StopKind> stop;
  std::string stop_reason;

  Verdict verdict = Verdict::running;
  std::string summary;
  bool validated = false;  // it was good enough for a green status
  std::optional<WallTime> started;
  std::optional<WallTime> ended;
  std::optional<WallTime> keep_until;  // its workspace, after --debug

  bool is_called_off() const { return stop && stop != StopKind::pause; }
};

std::string encode(const BotRun& run);
std::optional<BotRun> decode_bot_run(std::string_view text);

}  // namespace proctor
