#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/framework.hpp"

namespace proctor::testing {

// A framework whose suite is a table in memory. It starts no process, and keeps a log of what it is asked.
class FakeFramework final : public Framework {
 public:
  struct Case {
    std::string id;
    Outcome outcome = Outcome::passed;
    std::string output;
  };

  RunnerKind kind() const override { return {"fake"}; }
  Result<std::vector<std::string>> entry_words(const std::string& entry) const override;
  SuiteListing list(const EntryGroup& group) const override;
  std::unique_ptr<EntryRunner> make_runner(Supervisor& supervisor) const override;

  // Finds this framework under the name "fake", and no other.
  FrameworkLookup lookup() const;

  std::map<std::string, std::vector<Case>> suite;  // the cases of each entry
  // After the entry that is the key, the runner keeps its process and goes on to the request.
  std::map<std::string, TestRequest> announced_after;
  // Holds lines such as "make runner", "list ENTRY", "run CASE" and "kill".
  mutable std::vector<std::string> log;
};

}  // namespace proctor::testing
