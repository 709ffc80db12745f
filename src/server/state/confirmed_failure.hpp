#pragma once

#include <string>
#include <vector>

#include "record/ids.hpp"

namespace proctor {

// A failure on a watched branch that has been repeated, and has failed in the same way each time.
struct ConfirmedFailure {
  struct Test {
    std::string id;     // as its list has it
    std::string stage;  // without a shard number
    std::string gpu;    // as in HistoryKey; empty if it uses no GPU
  };

  std::string id;  // the same for as long as the test keeps failing
  std::string branch;
  std::string commit;  // the newest on which it has failed
  RunId run = 0;       // of that commit
  // The first was repeated. The others began to fail with it, and have the same error. None is a step.
  std::vector<Test> tests;
  std::string error;    // one line of untrusted text
  std::string culprit;  // empty if none was found
  int pull = 0;         // the culprit's; 0 if it has none
  std::string author;   // the login of that pull request's author
};

}  // namespace proctor
