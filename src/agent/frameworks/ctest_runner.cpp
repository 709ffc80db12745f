#include "agent/frameworks/ctest_runner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "agent/frameworks/binary_cases.hpp"
#include "agent/frameworks/ctest_rules.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/text.hpp"
#include "plan/ctest_entry.hpp"

namespace proctor {
namespace {

// CTest reports such a test as "Not Run", and fails. No XFAIL excuses it.
CaseReport unstartable_case(const std::string& id, std::string reason) {
  return {.id = id,
          .ending = CaseReport::Ending::not_collected,
          .outcome = Outcome::failed,
          .reason = std::move(reason)};
}

// A waiver names a CTest test exactly, whatever `::` or `[` mean in other frameworks.
bool is_left_out(const CaseFilter& filter, const std::string& id) {
  const auto found = filter.by_name.find(id);
  return !filter.by_id.contains(id) && found != filter.by_name.end() &&
         found->second == CaseAction::leave_out;
}

// CTest gives a script without a #! line to the shell.
bool is_bare_script(const std::string& path) {
  constexpr size_t k_examined_bytes = 128;
  std::string start(k_examined_bytes, ' ');
  std::ifstream file(path, std::ios::binary);
  file.read(start.data(), k_examined_bytes);
  return file.is_open() && ::access(path.c_str(), X_OK) == 0 && !start.starts_with("#!") &&
         start.find('\0') == std::string::npos;
}

// The cases that a request asks for, in their order. A retry runs the fixtures of its cases again.
Result<std::vector<size_t>> requested_tests(const TestRequest& request, const CtestSuite& suite,
                                            std::vector<CaseReport>& gone) {
  std::vector<size_t> tests;
  for (const std::string& id : request.cases.only) {
    const auto named = suite.named(id);
    const auto found = std::ranges::find(named, id, [&](size_t test) { return suite.id(test); });
    if (found == named.end()) {
      gone.push_back(unstartable_case(id, "no such test: CTest no longer lists it"));
      gone.back().missing = true;
    } else {
      tests.push_back(*found);
    }
  }
  if (request.cases.only.empty()) {
    const auto entry = CtestEntry::parse(request.id);
    auto selected = entry.and_then([&](const CtestEntry& parsed) {
      return suite.in_start_order(suite.with_fixtures(parsed.select(suite)));
    });
    if (!selected || selected->empty()) {
      return fail(selected ? Error{ErrorKind::not_found, entry->explain_no_match(suite)} : selected.error());
    }
    tests = std::move(*selected);
  }
  const std::set settled(request.cases.except.begin(), request.cases.except.end());
  std::vector<size_t> open = tests;
  std::erase_if(open, [&](size_t test) { return settled.contains(suite.id(test)); });
  open = suite.with_fixtures(std::move(open));
  const std::set wanted(open.begin(), open.end());
  std::erase_if(tests, [&](size_t test) { return !wanted.contains(test); });
  return tests;
}

class CtestRunner final : public EntryRunner {
 public:
  explicit CtestRunner(Supervisor& supervisor) : m_supervisor(supervisor) {}

  AttemptReport run(const TestRequest& request) override {
    const auto listing = listing_for(request, false);
    if (!listing) {
      return {unlisted(listing.error())};
    }
    const CtestSuite& suite = (*listing)->suite;
    if (request.split != Split::none && request.cases.only.empty()) {
      m_supervisor.log().note("CTest lists " + counted(suite.size(), "test"));
      return {.attempt = {.outcome = Outcome::passed}, .suite = suite.tests()};
    }
    AttemptReport report;
    const auto tests = requested_tests(request, suite, report.cases);
    if (!tests) {
      const Error& error = tests.error();
      return {error.kind == ErrorKind::not_found ? missing_test(error.message) : not_runnable(error.message)};
    }
    std::set<size_t> failed;
    for (const size_t test : *tests) {
      if (tests->size() > 1) {
        m_supervisor.log().note(suite.id(test));
      }
      CaseReport& one = report.cases.emplace_back(run_case(request, **listing, test, failed));
      if (went_wrong(one.outcome)) {
        failed.insert(test);
        one.tail = m_supervisor.log().tail();
      }
    }
    return report;
  }

 private:
  using Listing = std::shared_ptr<const CtestListing>;

  Attempt unlisted(const Error& error) const {
    m_supervisor.pause(Seconds(0.001));  // to learn whether a cancellation has ended the listing
    return m_supervisor.cancelled() ? Attempt{.outcome = Outcome::cancelled, .reason = "cancelled"}
                                    : not_runnable(error.message);
  }

  // A stage's environment may change which tests a suite has, and an earlier stage may build it again.
  Result<Listing> listing_for(const TestRequest& request, bool afresh) {
    const Command& command = request.command;
    Listing& known = m_listings[{command.dir, join(command.words, " "), command.env.at("PROCTOR_STAGE")}];
    if (!known || afresh) {
      auto listing = list_ctest(command, m_supervisor.cancel_fd());
      if (!listing) {
        return fail(listing.error());
      }
      known = std::make_shared<const CtestListing>(std::move(*listing));
      if (!request.observed.empty() && !afresh) {
        forget_programs(*known);
      }
    }
    return known;
  }

  // CTest makes sure that each test's program exists, which matters only to the test that then executes it.
  void forget_programs(const CtestListing& listing) {
    std::set<std::string> programs;
    for (const CtestProcess& process : listing.processes) {
      if (!process.words.empty() && programs.insert(process.words.front()).second) {
        m_supervisor.observation().forget_examined(process.words.front());
      }
    }
  }

  CaseReport run_case(const TestRequest& request, const CtestListing& listing, size_t test,
                      const std::set<size_t>& failed) {
    const CtestSuite& suite = listing.suite;
    const std::string& id = suite.id(test);
    if (is_left_out(request.filter, id)) {
      return {id, CaseReport::Ending::left_out, Outcome::waived};
    }
    if (suite[test].disabled) {
      return {id, CaseReport::Ending::not_collected, Outcome::skipped, {}, "CTest has it disabled"};
    }
    if (m_supervisor.cancelled()) {
      return {id, CaseReport::Ending::not_started, Outcome::cancelled, {}, "cancelled"};
    }
    std::vector<std::string> failed_setups;
    for (const size_t setup : suite.setups_of(test)) {
      if (failed.contains(setup)) {
        failed_setups.push_back(suite.id(setup));
      }
    }
    if (!failed_setups.empty()) {
      return case_without_fixture(id, failed_setups);
    }
    // What that test has left behind, as in /tmp, may come from any file of the checkout.
    if (!suite[test].depends.empty() || !suite.setups_of(test).empty()) {
      m_supervisor.observation().add_doubt(fmt::format("{} relies on another CTest test", id));
    }
    CtestProcess process = listing.processes[test];
    // An earlier test may have built the program since the listing.
    if (const auto fresh =
            process.words.empty() && !suite[test].depends.empty() ? listing_for(request, true) : Listing{};
        fresh && *fresh && (*fresh)->suite.size() == suite.size() && (*fresh)->suite.id(test) == id) {
      process.words = (*fresh)->processes[test].words;
    }
    return start_case(request, listing, id, process);
  }

  CaseReport start_case(const TestRequest& request, const CtestListing& listing, const std::string& id,
                        const CtestProcess& test) {
    Command command = request.command;
    command.dir = (std::filesystem::path(request.command.dir) / test.dir).string();
    command.env["PWD"] = command.dir;
    command.env["CTEST_INTERACTIVE_DEBUG_MODE"] = "1";
    if (!listing.configuration.empty()) {
      command.env["CMAKE_CONFIG_TYPE"] = listing.configuration;
    }
    const auto gpus = command.env.find("PROCTOR_GPUS");
    const auto gpu_count = gpus == command.env.end() ? 0 : parse_integer(gpus->second).value_or(0);
    if (const auto granted = apply_resource_groups(test, static_cast<int>(gpu_count), command); !granted) {
      return {id, CaseReport::Ending::not_started, Outcome::not_run, {}, granted.error().message};
    }
    for (const std::string& file : test.required_files) {
      if (std::error_code error; !std::filesystem::exists(std::filesystem::path(command.dir) / file, error)) {
        return unstartable_case(id, fmt::format("its required file '{}' does not exist", file));
      }
    }
    if (test.words.empty()) {
      return unstartable_case(id, "CTest cannot find its program; build it first");
    }
    if (const auto applied = apply_ctest_environment(test, command); !applied) {
      return unstartable_case(id, applied.error().message);
    }
    command.words = ctest_wrapper(request.command.words);
    const Seconds began = steady_now();
    auto started = m_supervisor.start(with_words(command, test.words));
    if (!started && is_bare_script(test.words.front())) {
      started = m_supervisor.start(with_words(with_words(command, {"/bin/sh"}), test.words));
    }
    if (!started) {
      return unstartable_case(id, started.error().message);
    }
    // TIMEOUT 0 lifts CTest's default limit, and leaves the entry's.
    const Seconds timeout =
        test.timeout > Seconds(0) ? *test.timeout
        : test.timeout            ? request.timeout
                       : std::min(request.timeout, listing.default_timeout.value_or(request.timeout));
    CaseReport report = finish_case(test, timeout);
    report.id = id;
    report.duration = steady_now() - began;
    return report;
  }

  Supervisor::Wake wait_for_case(const CtestProcess& test, const CtestOutput& output, Seconds timeout) {
    constexpr Seconds k_match_interval{0.05};
    m_supervisor.set_time_limit(timeout, timeout);
    const Seconds deadline = steady_now() + timeout;
    for (size_t searched = 0; !test.timeout_expressions.empty() && steady_now() < deadline;) {
      const auto wake = m_supervisor.wait(std::min(deadline, steady_now() + k_match_interval));
      if (wake != Supervisor::Wake::timeout) {
        return wake;
      }
      if (std::exchange(searched, output.text().size()) != output.text().size() &&
          output.first_match(test.timeout_expressions) != nullptr) {
        m_supervisor.set_time_limit(test.timeout_after_match, test.timeout_after_match);
        return m_supervisor.wait(steady_now() + test.timeout_after_match);
      }
    }
    return m_supervisor.wait(deadline);
  }

  CaseReport finish_case(const CtestProcess& test, Seconds timeout) {
    CtestOutput output(test);
    m_supervisor.observe_output([&](std::string_view bytes) { output.append(bytes); });
    const auto wake = wait_for_case(test, output, timeout);
    // A set-up may start a server for the tests that follow.
    if (wake == Supervisor::Wake::exited && test.is_awaited) {
      m_supervisor.keep_descendants();
    }
    std::string ending = m_supervisor.end_process(wake);
    m_supervisor.observe_output({});
    output.finish();
    const Attempt result =
        wake == Supervisor::Wake::exited
            ? judge_ctest(test, m_supervisor.status(), output)
            : Attempt{.outcome = wake == Supervisor::Wake::cancelled ? Outcome::cancelled : Outcome::timeout,
                      .reason = std::move(ending)};
    CaseReport report{.outcome = result.outcome, .reason = result.reason};
    if (is_failure(report.outcome)) {
      explain_binary_case(report, m_supervisor.log().mask().apply(output.text()));
    }
    return report;
  }

  Supervisor& m_supervisor;
  std::map<std::vector<std::string>, Listing> m_listings;
};

}  // namespace

std::unique_ptr<EntryRunner> make_ctest_runner(Supervisor& supervisor) {
  return std::make_unique<CtestRunner>(supervisor);
}

}  // namespace proctor
