#pragma once

// The gate's part of the server's store. It does not depend on the repository's store, whose runs are pruned.

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "evidence/gate/requirements.hpp"
#include "forge/events.hpp"
#include "store/database.hpp"

namespace proctor {

// What decides a head's status besides the requirements and the evidence. A status belongs to a commit, so
// pull requests with the same head share one of these. It describes the one that had the last command.
struct CommitGate {
  // The comment of the last run, which shows the gate between its two parts.
  struct Comment {
    std::string key;
    std::string before;
    std::string after;
  };

  int pull = 0;
  std::string branch;
  RunId run = 0;              // the last one; 0 if there has been none
  bool approved = false;      // holds for the stored requirements
  bool needs_commit = false;  // the pull request's commands must name the head
  std::string stopped;        // how the last run ended, if it was cancelled or is incomplete
  std::string overridden;     // the status's description after `skip` or `reuse-pipeline`
  std::string override_url;
  bool is_skip = false;  // the override is a `skip`
  std::optional<Comment> comment;
};

class GateTable {
 public:
  GateTable(Database& database, std::recursive_mutex& mutex) : m_database(database), m_mutex(mutex) {}

  std::optional<CommitGate> commit(const std::string& repository, const std::string& head);
  void save(const std::string& repository, const std::string& head, const CommitGate& gate, WallTime now);
  void erase(const std::string& repository, const std::string& head);
  // Returns nothing if no run has been planned for the head, or if that has been pruned.
  std::optional<Requirements> requirements(const std::string& repository, const std::string& head);
  // The head must have a CommitGate.
  void save(const std::string& repository, const Requirements& requirements);

  // Pull requests that have had the same head share the failures that they had when they last were at it.
  void note_head(const Thread& thread, const std::string& head);
  // Returns the present heads of the open pull requests that a failure on this head reaches.
  std::vector<std::string> open_heads_after(const std::string& repository, const std::string& head);
  // Returns the heads of the open pull requests in which a test has failed on top of this commit of the
  // target.
  std::vector<std::string> open_heads_failing_on(const std::string& repository, const std::string& base);
  bool is_open_head(const std::string& repository, const std::string& head);

  // Each call returns a higher number. See TestEvidence::position.
  std::int64_t next_position();
  // Replaces the evidence with the same run and index.
  void add(const std::string& repository, const TestEvidence& evidence);
  void remove(const TestEvidence& evidence);
  void add(const std::string& repository, const TargetResult& result, WallTime now);
  // Returns the heads of the open pull requests that have reused a result with this fingerprint.
  std::vector<std::string> add_failed_fingerprint(const std::string& repository,
                                                  const std::string& fingerprint, RunId run, WallTime now);
  // Returns each observed fingerprint on which a reuse of this entry rests, with the head of the pull request
  // that has reused it. The head is empty if the pull request is closed.
  std::multimap<std::string, std::string> observed_reuse(const std::string& repository, const TestKey& entry);
  // Returns the failures of the pull request's runs that have this comment, those of the newest run first.
  std::vector<TestEvidence> failures_in_comment(const Thread& thread, const std::string& comment_key);
  // Deletes all the pull request's evidence but its failures.
  void forget_passes(const Thread& thread);
  // Returns all that can matter for this content.
  GateHistory history(const std::string& repository, const PullContent& content);

  // Deletes the passes and requirements of heads that no open pull request has any longer. Failures stay for
  // as long as their pull request is open, and in any case for three months.
  void prune(WallTime now);

 private:
  Database& m_database;
  std::recursive_mutex& m_mutex;
};

std::string encode(const TestEvidence& evidence);
std::optional<TestEvidence> decode_test_evidence(std::string_view text);

}  // namespace proctor
