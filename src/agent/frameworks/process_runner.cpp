#include "agent/frameworks/process_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/frameworks/frameworks.hpp"
#include "base/digest.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "process/exchange.hpp"

namespace proctor {
namespace {

constexpr Seconds k_listing_timeout{60};

Attempt not_runnable(std::string reason) {
  return {.outcome = Outcome::failed, .ran = false, .reason = std::move(reason)};
}

Command with(Command command, const std::vector<std::string>& words) {
  command.words.insert(command.words.end(), words.begin(), words.end());
  return command;
}

// A jailed test may be unable to create it.
std::string make_report_file(const TestRequest& job) {
  std::string path = fmt::format("{}/{}.xml", job.exchange_folder(), random_token());
  (void)offer_file(path, "", !job.command.sandbox.empty());  // without a report, the test fails
  return path;
}

}  // namespace

ListedNames list_binary_tests(const std::string& kind, const Command& command, Seconds timeout,
                              int abort_fd) {
  const auto ask = [&](const std::vector<std::string>& words) {
    return capture(with(command, words), std::min(timeout, k_listing_timeout), abort_fd).value_or(Captured{});
  };
  if (kind == "gtest") {
    const Captured listing = ask({"--gtest_list_tests", "--gtest_filter=*"});
    return listing.succeeded() ? ListedNames(parse_gtest_listing(listing.out)) : std::nullopt;
  }
  // The pattern brings in hidden tests. Catch2 2 exits with the number of names, and Catch2 3 refuses its
  // option.
  Captured listing = ask({"--list-test-names-only", "*"});
  if (listing.status && contains(listing.err, "list-test-names-only")) {
    listing = ask({"--list-tests", "--verbosity", "quiet", "*"});
  }
  const bool listed = listing.status && listing.status->signal == 0 && !listing.out.empty();
  return listed ? ListedNames(parse_catch2_listing(listing.out)) : std::nullopt;
}

const ProcessRunner::Names& ProcessRunner::known_names(const TestRequest& job, const Command& command) {
  std::error_code error;
  const auto binary = std::filesystem::path(command.dir) / command.words.back();
  // A stage's environment may change which tests a binary registers.
  const std::string key =
      fmt::format("{} {} {}", binary.string(), job.command.env.at("PROCTOR_STAGE"),
                  std::filesystem::last_write_time(binary, error).time_since_epoch().count());
  Names& names = m_names[key];
  if (!names) {
    names = list_binary_tests(job.kind, command, job.timeout, m_supervisor.cancel_fd());
  }
  return names;
}

Attempt ProcessRunner::run(const TestRequest& job) {
  const auto words = entry_words(job.kind, job.id);
  if (!words) {
    return not_runnable(words.error().message);
  }
  Command command = with(job.command, *words);
  std::string report;
  bool loads = true;
  if (job.kind != "command") {
    const std::string name = parse_binary_entry(job.id).name;
    const Names& listed = known_names(job, command);
    const auto known = listed.value_or(std::vector<std::string>{});
    loads = listed.has_value();
    if (loads && !name.empty() && std::ranges::find(known, name) == known.end()) {
      return not_runnable(
          fmt::format("no such test in {}{}", words->front(), did_you_mean(nearest_names(name, known))));
    }
    if (job.kind == "catch2") {
      command = with(with(command, name.empty() ? std::vector<std::string>{} : catch2_selection(name, known)),
                     {"--reporter", "console"});
    } else {
      report = make_report_file(job);
      command = with(command, {"--gtest_output=xml:" + report});
      command = name.empty()
                    ? command
                    : with(command, {gtest_selection(name, known), "--gtest_also_run_disabled_tests"});
    }
  }
  if (const auto started = m_supervisor.start(command); !started) {
    return not_runnable(started.error().message);
  }
  const auto wake = m_supervisor.wait(steady_now() + job.timeout);
  std::string ending = m_supervisor.end_process(wake);
  const std::string written = report.empty() ? "" : collect_file(report);
  if (wake != Supervisor::Wake::exited) {
    return {.outcome = wake == Supervisor::Wake::cancelled ? Outcome::cancelled : Outcome::timeout,
            .reason = std::move(ending)};
  }
  if (job.kind == "command") {
    return judge_command(m_supervisor.status(), m_supervisor.log());
  }
  Attempt attempt = job.kind == "catch2" ? judge_catch2(m_supervisor.status(), m_supervisor.log())
                                         : judge_gtest(m_supervisor.status(), m_supervisor.log(), written);
  attempt.ran = attempt.ran && loads;
  return attempt;
}

}  // namespace proctor
