#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "plan/waiver_match.hpp"
#include "record/outcome.hpp"

namespace proctor {

// What a failure's output is recognised by in other runs.
struct Signature {
  std::vector<std::string> marks;  // a digest of each key line, shown or not
  std::vector<std::string> tests;  // those that GoogleTest or Catch2 reported as failed
  bool vague = false;              // the key lines do not say what went wrong, or are too many to keep
  std::string output;              // then a digest of all the output, if that speaks of an error
};

// One pytest test inside an entry.
struct CaseResult {
  std::string id;
  Outcome outcome = Outcome::not_run;
  Seconds duration{};
  std::string reason;
  std::optional<AppliedWaiver> waiver;
  std::optional<Signature> signature;  // of one that ran and failed
};

// Which of an entry's cases to run. By default, all of them.
struct CaseSelection {
  std::vector<std::string> only;    // unless this is empty
  std::vector<std::string> except;  // those that an earlier attempt has settled
};

struct Metric {
  std::string name;
  double value = 0;
  std::string unit;
};

// One execution of a test, before its waiver is applied. `not_run` means that the machinery failed, which
// says nothing about the test.
struct Attempt {
  int number = 0;   // from 1
  size_t part = 0;  // which of the entry's parts it ran, from 1; 0 for the whole entry
  Outcome outcome = Outcome::not_run;
  bool ran = true;  // false when the test does not exist, could not be loaded, or `taints`
  bool shared_failure =
      false;           // it failed in what it shared with earlier tests, any of which may be to blame
  std::string reason;  // "exit 1"
  std::string error;   // the line of a failure's output that says most
  std::string tail;    // the end of the output, for an attempt that did not pass
  std::vector<std::string> key_lines;  // those that explain a failure, from anywhere in the output
  std::optional<Signature> signature;
  std::string log;
  Seconds started{};  // after the run's start
  Seconds duration{};
  std::vector<int> gpus;
  std::string place;  // on a cluster: "job 12 on n1"
  std::vector<std::string> leaks;
  std::vector<CaseResult> cases;
  std::vector<Metric> metrics;
};

}  // namespace proctor
