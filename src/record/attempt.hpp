#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "plan/waiver_match.hpp"
#include "record/outcome.hpp"

namespace proctor {

// The values that a failure's text states, such as an accuracy. A mark leaves them out.
struct Measurement {
  std::string mark;  // a digest of the text around them
  std::vector<double> values;

  bool operator==(const Measurement&) const = default;
  bool operator<(const Measurement& other) const {
    return mark != other.mark ? mark < other.mark : values < other.values;
  }
};

// The parts of a failure's output by which the same failure is recognised in other runs.
struct Signature {
  std::vector<std::string> marks;  // a digest of each key line, including those that reports leave out
  std::vector<std::string> tests;  // the tests that GoogleTest or Catch2 reported as failed
  // True if the key lines do not say what went wrong, or are too many to keep.
  bool vague = false;
  // If the signature is vague and the output mentions an error, this is a digest of the whole output.
  std::string output;
  std::vector<Measurement> measurements;
};

// The result of one case inside an entry.
struct CaseResult {
  std::string id;
  Outcome outcome = Outcome::not_run;
  Seconds duration{};
  std::string reason;
  std::optional<AppliedWaiver> waiver;
  std::optional<Signature> signature;  // set if the case ran and failed
  std::string output;                  // the end of what a failed case itself printed, with its traceback
  std::map<std::string, std::string> properties;  // that the case recorded for reports
};

// Which of an entry's cases to run. By default, all of them run.
struct CaseSelection {
  std::vector<std::string> only;    // ignored if it is empty
  std::vector<std::string> except;  // cases that have an acceptable outcome from an earlier attempt
};

struct Metric {
  std::string name;
  double value = 0;
  std::string unit;
};

// The part number of an attempt that runs no test, and judges what a group of tests has measured together.
inline constexpr size_t k_closing_part = 1'000'000'000;

// What has become of a process that ran cases, if it has not ended cleanly together with the attempt.
enum class Teardown {
  awaited,  // it goes on to the worker's next attempt, and its fixtures may still fail
  lost,     // it died or was ended first; that goes for the cases of the worker's earlier attempts too
};

// Why an attempt says nothing about its test.
enum class SetAside {
  shared_gpu,   // it failed beside other tests on its GPU, so the test runs again alone
  retired_gpu,  // its GPU was retired, so the test runs again elsewhere
  cross_check,  // it repeated a failure on another GPU, only to learn whether the first GPU is at fault
};

// One execution of a unit, before the test's waiver is applied. The outcome `not_run` means that the
// infrastructure failed, which says nothing about the test.
struct Attempt {
  int number = 0;   // from 1
  size_t part = 0;  // which of the entry's parts it ran, from 1; 0 for the whole entry
  Outcome outcome = Outcome::not_run;
  // False if the test does not exist or could not be loaded, and after a shared failure.
  bool ran = true;
  // True if the framework has no test of this name.
  bool missing = false;
  // True if something failed that the test shares with earlier tests, so that any of them may be the cause.
  bool shared_failure = false;
  // True if it has measured something, such as coverage, that only a closing attempt can judge.
  bool needs_closing = false;
  std::string reason;                  // such as "exit 1"
  std::string error;                   // the most informative line of a failure's output
  std::string tail;                    // the end of the output, if the attempt did not pass
  std::vector<std::string> key_lines;  // the lines that explain a failure, from anywhere in the output
  std::optional<Signature> signature;
  std::string log;
  Seconds started{};  // measured from the run's start
  Seconds duration{};
  std::vector<int> gpus;
  std::string place;  // where it ran on a cluster, such as "job 12 on n1"
  std::vector<std::string> leaks;
  std::vector<CaseResult> cases;
  std::vector<Metric> metrics;
  std::vector<std::string> artifacts;  // relative to `artifact_folder(log)`
  std::optional<Teardown> teardown;
  int gpu_count = 0;                    // the GPUs that it held, on any executor
  std::optional<long long> memory_mib;  // what its `resources` rule gave it
  bool shareable = false;               // it held only `memory_mib` of its GPU
  bool shared_gpu = false;              // another attempt ran on its GPU at some time
  std::optional<long long> peak_memory_mib;
  std::optional<int> gpus_used;                // how many of its GPUs it was seen to use
  std::optional<long long> device_memory_mib;  // of the smallest GPU that it held
  std::optional<SetAside> set_aside;
};

inline constexpr std::string_view k_artifacts_suffix = ".artifacts";

// The folder beside an attempt's log that holds its artifacts.
inline std::string artifact_folder(const std::string& log) {
  return log.substr(0, log.rfind(".log")).append(k_artifacts_suffix);
}

}  // namespace proctor
