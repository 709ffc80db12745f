#pragma once

// The edits of a waive file that the server has been asked to propose. They wait in the store until their
// pull request is open.

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forge/events.hpp"
#include "record/ids.hpp"
#include "store/database.hpp"

namespace proctor {

// The names of the bot's own branches start with this.
inline constexpr std::string_view k_bot_branch_prefix = "proctor/waivers/";

enum class WaiverRequestKind {
  waive,            // `/bot waive`
  unwaive,          // `/bot unwaive`
  waive_failure,    // `waive_pr`
  remove_verified,  // `verify_waivers`
};

std::span<const std::string_view> names_of(WaiverRequestKind kind);

// A waiver whose tests have passed each time that they were repeated.
struct PassedWaiver {
  std::string line;                  // as written
  std::vector<std::string> tallies;  // one for each stage, in plain text
};

struct WaiverRequest {
  WaiverRequestKind kind = WaiverRequestKind::waive;
  // A request is ignored if an earlier one had its key. For a command, this is also the key of the reply.
  std::string key;
  Thread thread;  // the pull request that has the command, or the culprit's; otherwise `pull` is 0
  std::string branch;
  WallTime requested;
  std::string user;  // who gave the command
  std::string command;

  std::vector<std::string> tests;  // as typed in a command, and otherwise the ids of entries
  std::vector<std::string> scopes;
  std::string reason;
  std::string owner;
  std::string expires;

  RunId run = 0;       // that has confirmed the failure, or has repeated the waived tests
  std::string commit;  // of that run
  std::vector<PassedWaiver> passed;

  bool is_command() const { return kind == WaiverRequestKind::waive || kind == WaiverRequestKind::unwaive; }
  bool adds() const { return kind == WaiverRequestKind::waive || kind == WaiverRequestKind::waive_failure; }
};

struct ClaimedWaiverRequest {
  WaiverRequest request;
  int tries = 0;  // including this one, and those during which the server died
};

class WaiverRequestTable {
 public:
  WaiverRequestTable(Database& database, std::recursive_mutex& mutex)
      : m_database(database), m_mutex(mutex) {}

  void add(const WaiverRequest& request);
  // Returns the oldest request that is due, and counts a try. The requests of one repository stay in order.
  std::optional<ClaimedWaiverRequest> claim(WallTime now);
  // If `counts` is false, this takes the last try back.
  void postpone(const std::string& key, WallTime until, bool counts);
  void complete(const std::string& key);
  std::int64_t waiting();

 private:
  Database& m_database;
  std::recursive_mutex& m_mutex;
};

}  // namespace proctor
