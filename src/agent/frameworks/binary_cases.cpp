#include "agent/frameworks/binary_cases.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "agent/frameworks/test_process.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

class BinaryCaseRun {
 public:
  using Names = std::vector<std::string>;

  BinaryCaseRun(const BinaryCasesPlan& plan, const ExecuteBinary& execute, const Clock& clock)
      : m_plan(plan), m_execute(execute), m_clock(clock), m_deadline(clock.now() + plan.timeout) {}

  std::vector<CaseReport> run() && {
    if (m_plan.is_default && !m_plan.one_by_one && m_plan.names.size() > 1) {
      run_all(run_process(m_plan.names, true));
    } else {
      run_all(m_plan.names);
    }
    // A case that was never started comes after the one that is to blame.
    std::map<std::string, size_t> positions;
    for (const std::string& name : m_plan.names) {
      positions.emplace(name, positions.size());
    }
    std::ranges::stable_sort(m_reports, {}, [&](const CaseReport& report) {
      const auto found = positions.find(report.id);
      return std::pair(report.ending == CaseReport::Ending::not_started,
                       found == positions.end() ? positions.size() : found->second);
    });
    return std::move(m_reports);
  }

 private:
  // After a timeout, the remaining cases get the entry's full time limit again, up to this many times.
  static constexpr int k_most_binary_timeouts = 3;
  // Linux limits one argument to 128 KiB.
  static constexpr size_t k_most_name_bytes = 60'000;

  void run_all(Names names) {
    while (!names.empty()) {
      auto end = names.begin() + 1;
      for (size_t bytes = 0; !m_plan.one_by_one && end != names.end() && bytes < k_most_name_bytes; ++end) {
        bytes += end->size() + 1;
      }
      Names left = run_process({names.begin(), end}, false);
      left.insert(left.end(), end, names.end());
      names = std::move(left);
    }
  }

  void add(CaseReport report, BinaryExecution& execution, bool alone) {
    const std::string& own = execution.printed[report.id];
    explain_binary_case(report, own.empty() && alone ? execution.printed[""] : own);
    m_reports.push_back(std::move(report));
  }

  void add_problem(const std::string& reason, BinaryExecution& execution, Outcome outcome = Outcome::failed) {
    if (!std::exchange(m_has_problem, true)) {
      add({.outcome = outcome, .reason = reason}, execution, true);
    }
  }

  // Returns the names that still need a process. They are fewer than `names`.
  Names run_process(const Names& names, bool is_default) {
    if (m_given_up) {
      for (const std::string& name : names) {
        m_reports.push_back(
            {name, CaseReport::Ending::not_started, m_given_up->outcome, {}, m_given_up->reason});
      }
      return {};
    }
    BinaryExecution execution = m_execute(is_default ? Names{} : names, m_deadline - m_clock.now());
    if (execution.stopped && names.size() == 1) {
      execution.report.cases.clear();  // they were judged by a status that the binary did not choose
    }
    const bool reported_enough = is_default && execution.report.cases.size() >= names.size();
    Names left = take_results(names, is_default, execution);
    if (execution.stopped) {
      return after_stop(std::move(left), execution);
    }
    if (!execution.report.problem.empty()) {
      add_problem(execution.report.problem, execution);
    }
    if (!execution.report.complete) {
      ++m_early_ends;
      if (names.size() > 1) {
        return after_early_end(std::move(left), execution);
      }
      for (const std::string& name : left) {
        add({.id = name, .outcome = Outcome::failed, .reason = judge_early_exit(execution.status).reason},
            execution, true);
      }
      return {};
    }
    // Names that hold an address or a random value differ between the listing and the run.
    if (reported_enough) {
      return {};
    }
    if (left.size() < names.size()) {
      return left;
    }
    for (const std::string& name : left) {
      m_reports.push_back({.id = name,
                           .ending = CaseReport::Ending::not_collected,
                           .outcome = Outcome::failed,
                           .reason = "no such test: the binary lists it, but does not run it",
                           .missing = true});
    }
    return {};
  }

  Names take_results(Names names, bool is_default, BinaryExecution& execution) {
    std::set<std::string> missing(names.begin(), names.end());
    for (const CaseReport& report : execution.report.cases) {
      if (missing.erase(report.id) > 0 || is_default) {
        add(report, execution, names.size() == 1);
      }
    }
    std::erase_if(names, [&](const std::string& name) { return !missing.contains(name); });
    return names;
  }

  Names after_stop(Names left, BinaryExecution& execution) {
    const Attempt& stop = *execution.stopped;
    const std::string& unfinished = execution.report.unfinished;
    const auto running =
        left.size() == 1 ? left.begin()
                         : std::ranges::find(left, unfinished.empty() ? execution.last_started : unfinished);
    const bool is_known = stop.ran && running != left.end();
    if (is_known) {
      add({.id = *running, .outcome = stop.outcome, .reason = stop.reason}, execution, left.size() == 1);
      left.erase(running);
    } else {
      m_has_problem = false;
      std::erase_if(m_reports, [](const CaseReport& report) { return report.id.empty(); });
      add_problem(stop.reason, execution, stop.outcome);
    }
    if (stop.outcome != Outcome::timeout || !is_known) {
      m_given_up = stop;
    } else if (++m_timeouts >= k_most_binary_timeouts) {
      m_given_up = {.outcome = Outcome::timeout, .reason = "not started: the entry kept timing out"};
    }
    m_deadline = m_clock.now() + m_plan.timeout;
    run_all(std::move(left));
    return {};
  }

  Names after_early_end(Names left, BinaryExecution& execution) {
    const std::string& unfinished = execution.report.unfinished;
    const bool skips = execution.status.is(k_skip_code);
    CaseReport failure{.outcome = Outcome::failed, .reason = judge_early_exit(execution.status).reason};
    auto suspect = std::ranges::find(left, unfinished.empty() ? execution.last_started : unfinished);
    if (!unfinished.empty() && suspect == left.end() &&
        std::ranges::count(execution.report.cases, unfinished, &CaseReport::id) > 0) {
      return left;  // it had failed already
    }
    if (left.empty()) {
      add_problem(failure.reason, execution);
      return {};
    }
    const bool has_suspect = suspect != left.end();
    // The suspect runs alone, because output is no proof, and because Catch2's XML reporter can turn a test's
    // exit(77) into a crash. Without a suspect, the cases are halved.
    suspect = has_suspect ? suspect : left.begin() + std::ssize(left) / 2;
    const int early_ends = m_early_ends;
    run_all({left.begin(), suspect});
    run_all({*suspect});
    // If the end did not happen again, it needs the cases to share a process, or it happens only at times.
    const auto blamed = std::ranges::find(m_reports, *suspect, &CaseReport::id);
    if (has_suspect && m_early_ends == early_ends && blamed->outcome == Outcome::passed) {
      failure.id = *suspect;
      failure.outcome = skips ? Outcome::skipped : Outcome::failed;
      m_reports.erase(blamed);
      add(std::move(failure), execution, false);
    }
    if (has_suspect) {
      return {suspect + 1, left.end()};
    }
    run_all({suspect + 1, left.end()});
    if (m_early_ends == early_ends) {
      add_problem(judge_early_exit(execution.status).reason, execution);
    }
    return {};
  }

  const BinaryCasesPlan& m_plan;
  const ExecuteBinary& m_execute;
  const Clock& m_clock;
  Seconds m_deadline;
  std::vector<CaseReport> m_reports;
  std::optional<Attempt> m_given_up;  // why no further process is started
  int m_timeouts = 0;
  int m_early_ends = 0;
  bool m_has_problem = false;
};

}  // namespace

std::vector<CaseReport> run_binary_cases(const BinaryCasesPlan& plan, const ExecuteBinary& execute,
                                         const Clock& clock) {
  return BinaryCaseRun(plan, execute, clock).run();
}

void explain_binary_case(CaseReport& report, const std::string& printed) {
  if (!is_failure(report.outcome)) {
    report.output.clear();
    return;
  }
  // A binary may print its failures as well as report them.
  const std::string_view reported = trim(report.output);
  const std::string text = contains(printed, reported) ? printed : printed + report.output;
  KeyLines key_lines;
  for (const std::string_view line : lines(text)) {
    key_lines.read(line);
  }
  report.output = end_of_case_output(text);
  report.signature = key_lines.signature(report.outcome);
  report.hidden_cause = key_lines.cause();
  if (report.reason.empty()) {
    report.reason = key_lines.cause().empty() ? "the test framework reported a failure" : key_lines.cause();
  }
}

}  // namespace proctor
