#include "agent/frameworks/binary_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "agent/frameworks/binary_cases.hpp"
#include "agent/frameworks/report_files.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Judges an execution as one result: that of the named test, or that of all tests if `name` is empty.
AttemptReport judge_as_one_test(BinaryExecution execution, const std::string& entry,
                                const std::string& name) {
  if (execution.stopped) {
    return {*execution.stopped};
  }
  auto& cases = execution.report.cases;
  std::erase_if(cases, [&](const CaseReport& one) { return !name.empty() && one.id != name; });
  const ExitStatus status = execution.status;
  if (!execution.report.complete && (name.empty() || cases.empty())) {
    return {status.is(k_skip_code) ? judge_exit(status, "") : judge_early_exit(status)};
  }
  if (cases.empty()) {
    return {status.is(0) ? missing_test("no such test: the binary ran nothing") : judge_early_exit(status)};
  }
  CaseReport worst = *std::ranges::max_element(cases, BySeverity{}, &CaseReport::outcome);
  if (!execution.report.problem.empty() && !is_failure(worst.outcome)) {
    worst.outcome = Outcome::failed;
    worst.reason = execution.report.problem;
  } else if (is_failure(worst.outcome) && worst.reason.empty()) {
    worst.reason = status.is(0) ? "the test framework reported a failure" : to_string(status);
  }
  if (worst.properties.empty()) {
    return {{.outcome = worst.outcome, .reason = worst.reason}};
  }
  // Only a case can carry properties.
  explain_binary_case(worst, execution.printed[worst.id]);
  worst.id = entry;
  return {.cases = {std::move(worst)}};
}

// For an attempt with a failure outside the tests. If a case failed too, a retry would run that case alone,
// and could pass without the case that caused the other failure. So the passes then do not count.
void withhold_passes(std::vector<CaseReport>& cases, const TestRequest& request) {
  if (std::ranges::none_of(cases, [&](const CaseReport& one) {
        return one.id != request.id && is_failure(one.outcome) &&
               request.filter.action_for(one.id) == CaseAction::run;
      })) {
    return;
  }
  for (CaseReport& one : cases) {
    if (one.outcome == Outcome::passed) {
      one.outcome = Outcome::not_run;
      one.reason = "it passed, but its process failed outside the tests";
    }
  }
}

// Returns the known name that reads like `name`, a `#`, and the first words of `comment`.
std::optional<std::string> name_with_comment(const std::string& name, const std::string& comment,
                                             const std::vector<std::string>& known) {
  if (name.empty() || comment.empty()) {
    return std::nullopt;
  }
  const auto found = std::ranges::find_if(known, [&](std::string_view other) {
    const std::string_view rest = other.starts_with(name) ? trim(other.substr(name.size())) : "";
    return rest.starts_with('#') && (comment + " ").starts_with(std::string(trim(rest.substr(1))) + " ");
  });
  return found == known.end() ? std::nullopt : std::optional(*found);
}

class BinaryRunner final : public EntryRunner {
 public:
  BinaryRunner(const BinaryFramework& framework, Supervisor& supervisor)
      : m_framework(framework), m_supervisor(supervisor) {}

  AttemptReport run(const TestRequest& request) override {
    if (const auto words = m_framework.entry_words(request.id); !words) {
      return {not_runnable(words.error().message)};
    }
    const auto [path, name] = parse_binary_entry(request.id);
    const Command command = m_framework.binary_command(request.command, path);
    const Listing& listing = listing_of(request, command, name.empty());
    const TestBinary binary{m_framework, command, listing.all.value_or(Names{}), listing.has_ranks};
    if (const auto whole = name_with_comment(name, request.comment, binary.known)) {
      return {not_runnable(
          fmt::format("the '#' on its line could be a comment or part of the name '{}'; write '\\#' "
                      "to run that test, or reword the comment",
                      *whole))};
    }
    if (listing.all && !name.empty() && std::ranges::find(binary.known, name) == binary.known.end()) {
      return {missing_test(
          fmt::format("no such test in {}{}", path, did_you_mean(nearest_names(name, binary.known))))};
    }
    if (name.empty() && listing.by_default && !listing.by_default->empty()) {
      return run_cases(request, binary, *listing.by_default);
    }
    // A binary that does not list its tests is run anyway, so that its log shows why it does not load.
    AttemptReport report = judge_as_one_test(
        execute_binary(m_supervisor, request, binary, name.empty() ? Names{} : Names{name}, request.timeout),
        request.id, name);
    Attempt& attempt = report.attempt;
    const bool was_stopped = attempt.outcome == Outcome::timeout || attempt.outcome == Outcome::cancelled;
    attempt.ran = attempt.ran && (listing.all || was_stopped);
    if (attempt.outcome == Outcome::skipped && name.empty() && !m_supervisor.log().skip_reason().empty()) {
      attempt.reason = m_supervisor.log().skip_reason();
    }
    return report;
  }

 private:
  using Names = std::vector<std::string>;
  struct Listing {
    std::optional<Names> all;
    std::optional<Names> by_default;
    bool has_ranks = false;
  };

  AttemptReport run_cases(const TestRequest& request, const TestBinary& binary, const Names& by_default) {
    const std::string prefix = request.id + "::";
    Names ids;
    for (const std::string& name : request.cases.only.empty() ? by_default : binary.known) {
      ids.push_back(prefix + name);
    }
    ChosenCases chosen = choose_cases(ids, {}, request.cases, request.filter);
    // If no case is left to retry, the failure lay outside the tests. Only all of them can show that it is
    // gone.
    const bool retries_entry = !request.cases.except.empty() && chosen.to_run.empty();
    if (retries_entry) {
      chosen = choose_cases(ids, {}, {.only = request.cases.only}, request.filter);
    }
    // The watch for silence needs to see each line when it is printed.
    BinaryCasesPlan plan{.one_by_one = m_framework.delays_output() && request.hang.silence,
                         .timeout = request.timeout};
    for (const std::string& id : chosen.to_run) {
      plan.names.push_back(id.substr(prefix.size()));
    }
    plan.is_default =
        std::set(plan.names.begin(), plan.names.end()) == std::set(by_default.begin(), by_default.end());
    const auto execute = [&](const Names& names, Seconds timeout) {
      return execute_binary(m_supervisor, request, binary, names, timeout);
    };
    AttemptReport report{.cases = std::move(chosen.settled)};
    for (CaseReport& one : run_binary_cases(plan, execute, system_clock())) {
      one.id = one.id.empty() ? request.id : prefix + one.id;
      report.cases.push_back(std::move(one));
    }
    if (std::ranges::count(report.cases, request.id, &CaseReport::id) > 0) {
      withhold_passes(report.cases, request);
    } else if (retries_entry) {
      report.cases.push_back({.id = request.id, .outcome = Outcome::passed});
    }
    return report;
  }

  Captured query(const TestRequest& request, const Command& command, const Names& arguments, bool has_ranks,
                 size_t& ranks) const {
    const auto ask = [&](const Command& whole) {
      return capture(whole, std::min(request.timeout, k_binary_listing_timeout), m_supervisor.cancel_fd())
          .value_or(Captured{});
    };
    if (!has_ranks) {
      return ask(with_words(command, arguments));
    }
    const ReportFiles files(request, true);
    Captured captured = ask(files.redirected(command, arguments));
    const auto outputs = files.collect();
    ranks = outputs.size();
    captured.out.clear();
    for (const ReportFile& output : outputs) {
      captured.out += output.text;
    }
    return captured;
  }

  const Listing& listing_of(const TestRequest& request, const Command& command, bool needs_default) {
    std::error_code error;
    const auto binary = std::filesystem::path(command.dir) / command.words.back();
    // A stage's environment may change which tests a binary registers.
    const std::string key = fmt::format(
        "{} {} {} {}", command.dir, join(command.words, " "), request.command.env.at("PROCTOR_STAGE"),
        std::filesystem::last_write_time(binary, error).time_since_epoch().count());
    Listing& listing = m_listings[key];
    size_t ranks = 0;
    const auto list = [&](BinaryFramework::Listed which) {
      return m_framework.list_tests(
          [&](const Names& arguments) {
            return query(request, command, arguments, listing.has_ranks, ranks);
          },
          which);
    };
    // Words before the binary may be a launcher. The listing shows how many ranks they start.
    if (!listing.all && command.words.size() > 1) {
      listing.has_ranks = true;
      auto names = list(BinaryFramework::Listed::all);
      listing.has_ranks = ranks > 1;
      listing.all = ranks > 0 && names && !names->empty() ? std::move(names) : std::nullopt;
    }
    if (!listing.all) {
      listing.all = list(BinaryFramework::Listed::all);
    }
    if (needs_default && listing.all && !listing.by_default) {
      listing.by_default = list(BinaryFramework::Listed::run_by_default);
    }
    return listing;
  }

  const BinaryFramework& m_framework;
  Supervisor& m_supervisor;
  std::map<std::string, Listing> m_listings;  // by the command, the stage and the binary's time of change
};

}  // namespace

std::unique_ptr<EntryRunner> make_binary_runner(const BinaryFramework& framework, Supervisor& supervisor) {
  return std::make_unique<BinaryRunner>(framework, supervisor);
}

}  // namespace proctor
