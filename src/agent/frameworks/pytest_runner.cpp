#include "agent/frameworks/pytest_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/frameworks/test_process.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// After a timeout, the remaining cases get a new process and the entry's full time limit again. After this
// many timeouts, they are not started.
constexpr int k_most_timeouts = 3;

// pytest-timeout gets this long to end a test itself, which keeps the process and its fixtures.
constexpr Seconds k_timeout_plugin_grace{10};

bool overlap(const std::string& a, const std::string& b) {
  return lies_within(a, b) || lies_within(b, a);
}

// An observed part collects only its own files, so that it does not depend on the entry's others.
std::vector<std::string> files_of_observed_part(const TestRequest& request) {
  if (request.observed.empty() || request.split == Split::none) {
    return {};
  }
  const auto files = existing_paths(request, {.targets = request.cases.only});
  const auto has_file = [&](const std::string& name) { return files.contains(target_path(name)); };
  return std::ranges::all_of(request.cases.only, has_file) ? outermost_paths(files)
                                                           : std::vector<std::string>{};
}

PytestScope scope_of(const TestRequest& request, const PytestEntry& entry) {
  return {{request.id},
          entry.own_arguments.value_or(outermost_paths(existing_paths(request, entry))),
          entry,
          files_of_observed_part(request)};
}

bool has_listed_timeout(const TestRequest& request) {
  return request.listed_timeouts.contains(request.id);
}

}  // namespace

std::optional<PytestProcess::Ending> PytestRunner::open_alone(const TestRequest& request,
                                                              const PytestEntry& entry) {
  const PytestScope scope = scope_of(request, entry);
  if (scope.paths.empty() && !entry.own_arguments) {
    return PytestProcess::Ending{Outcome::failed, no_such_file(request, target_path(entry.targets.front())),
                                 true};
  }
  m_shared = m_among_others = false;
  return m_process.open(request, scope);
}

bool PytestRunner::open_shared(const TestRequest& request, const PytestEntry& entry) {
  const auto is_safe = [&](const std::set<std::string>& paths) {
    return !paths.empty() && std::ranges::none_of(m_fatal_paths, [&](const std::string& fatal) {
      return std::ranges::any_of(
          paths, [&](const std::string& path) { return overlap(request.command.dir + "/" + path, fatal); });
    });
  };
  const auto own = existing_paths(request, entry);
  while (request.companions.size() > 1 && is_safe(own) && !m_supervisor.cancelled()) {
    std::set<std::string> paths = own;
    std::vector<std::string> entries;
    std::map<std::string, std::set<std::string>> known;  // most companions name a test in one of few files
    for (const std::string& companion : request.companions) {
      const auto [theirs, is_new] =
          known.try_emplace(contains(companion, " ") ? companion : target_path(companion));
      if (is_new) {
        theirs->second = existing_paths(request, parse_pytest_entry(companion).value_or(PytestEntry{}));
      }
      if (is_safe(theirs->second)) {
        paths.insert(theirs->second.begin(), theirs->second.end());
        entries.push_back(companion);
      }
    }
    m_shared = true;
    m_among_others = paths != own;
    const auto ending = m_process.open(request, {entries, outermost_paths(paths)});
    if (!ending) {
      return true;
    }
    const std::string& fatal_file = m_process.collecting();
    m_supervisor.log().note(fmt::format("{}; starting pytest again without {}", ending->reason,
                                        fatal_file.empty() ? "the other entries" : fatal_file));
    if (!m_fatal_paths
             .insert(fatal_file.empty() ? request.command.dir : request.command.dir + "/" + fatal_file)
             .second) {
      break;
    }
  }
  return false;
}

EntryCases PytestRunner::cases_of(const TestRequest& request, const PytestEntry& entry) const {
  return cases_of_entry(m_process, request, entry, m_among_others);
}

std::vector<CaseTraits> PytestRunner::traits_of(const TestRequest& request, const EntryCases& cases) const {
  std::vector<CaseTraits> traits;
  for (size_t i = 0; !request.resources.empty() && i < cases.ids.size(); ++i) {
    traits.push_back({cases.ids[i], m_process.markers_of(cases.ids[i])});
  }
  return traits;
}

bool PytestRunner::has_several_parts(const TestRequest& request, const EntryCases& cases) const {
  return request.split != Split::none && request.cases.only.empty() &&
         pytest_parts(request.split, cases.ids, cases.ids, m_process.groups()).size() > 1;
}

// An entry of one part is listed too, if its cases need less than the worker has.
bool PytestRunner::must_list_parts(const TestRequest& request, const EntryCases& cases) const {
  return has_several_parts(request, cases) ||
         (!request.resources.empty() && !cases.chosen.to_run.empty() &&
          part_demands({{request.id}}, traits_of(request, cases), request.resources).front() !=
              request.demand);
}

PytestProcess::Successor PytestRunner::ask_for_successor(const TestRequest& request, const Parts& parts,
                                                         const std::vector<GpuDemand>& demands) {
  const bool may_go_on = (m_shared || request.split != Split::none) && !m_process.wants_workers();
  const auto& next = m_announced_request =
      may_go_on ? m_supervisor.ask_for_next_test(parts, demands) : std::nullopt;
  if (!next || next->closing || (!m_shared && next->id != request.id)) {
    return {};
  }
  EntryCases cases = cases_of(*next, parse_pytest_entry(next->id).value_or(PytestEntry{}));
  // A listing reports no teardown, so it cannot follow a case. It can follow other listings, of which there
  // is one for each entry if a rule names a marker.
  const bool may_list = !next->resources.empty() && !m_process.has_run_a_case();
  if (cases.needs_own_process || (cases.chosen.to_run.empty() && !cases.is_passed_over()) ||
      (!may_list && must_list_parts(*next, cases))) {
    return {};
  }
  m_announced = std::move(cases);
  return m_announced->is_passed_over() ? PytestProcess::Successor{.stay = true}
                                       : PytestProcess::Successor{m_announced->chosen.to_run.front()};
}

CaseReport PytestRunner::with_output(const std::function<CaseReport()>& await) {
  AttemptLog& log = m_supervisor.log();
  std::string output;
  log.begin_case();
  log.observe_lines([&](std::string_view line) {
    output.append(line).push_back('\n');
    if (output.size() > 2 * k_most_case_output) {
      keep_end_of_output(output);
    }
  });
  CaseReport report = await();
  log.observe_lines({});
  const KeyLines printed = log.end_case();
  if (is_failure(report.outcome)) {
    keep_end_of_output(output);
    report.output = printable(output);
    report.signature = printed.signature(report.outcome);
    report.tail = log.tail();
    report.hidden_cause = printed.hidden_cause();
  }
  return report;
}

std::string PytestRunner::foresee_next_case(const TestRequest& request) const {
  const auto entry = m_shared && !request.follower.empty()
                         ? parse_pytest_entry(request.follower).value_or(PytestEntry{})
                         : PytestEntry{};
  if (entry.targets.empty()) {
    return "";
  }
  const TestRequest follower{.id = request.follower,
                             .command = {.dir = request.command.dir},
                             .arguments = request.arguments,
                             .split = request.split};
  const EntryCases cases = cases_of(follower, entry);
  return cases.chosen.to_run.empty() || cases.needs_own_process || must_list_parts(follower, cases)
             ? ""
             : cases.chosen.to_run.front();
}

void PytestRunner::start_case(const TestRequest& request, const PytestEntry& entry, const std::string& id,
                              const std::string& next) {
  PytestProcess::CaseOrder order{id, next.empty() ? foresee_next_case(request) : next};
  order.is_foreseen = order.next != next;
  // The TIMEOUT of a file or folder is a total, so there the markers of its tests keep their meaning.
  if (m_process.timeout_marks(id) != nullptr && has_listed_timeout(request) &&
      contains(entry.targets.front(), "::")) {
    order.marker_timeout = request.timeout;
  }
  m_process.start_case(std::move(order));
}

// pytest gets on with the next entry while this one is reported. Its output waits in the pipe until the next
// log is open.
void PytestRunner::start_announced_case() {
  if (m_process.alive() && m_announced && m_announced_request && !m_announced->is_passed_over() &&
      !must_list_parts(*m_announced_request, *m_announced)) {
    const std::vector<std::string>& ids = m_announced->chosen.to_run;
    m_supervisor.finish_artifacts();
    start_case(*m_announced_request, parse_pytest_entry(m_announced_request->id).value(), ids.front(),
               ids.size() > 1 ? ids[1] : "");
  }
}

// The list's TIMEOUT comes first, then the test's own marker, and then the stage's default.
CaseReport PytestRunner::run_case(const TestRequest& request, const PytestEntry& entry, const std::string& id,
                                  const std::string& next, Seconds& deadline) {
  if (!m_process.has_running_case()) {
    start_case(request, entry, id, next);
  }
  const CaseMarks* marks = m_process.timeout_marks(id);
  const Seconds started = steady_now();
  const bool has_own_limit = marks != nullptr && !has_listed_timeout(request);
  Seconds case_deadline = deadline;
  if (has_own_limit) {
    case_deadline = started + marks->timeout +
                    (marks->timeout_is_enforced ? k_timeout_plugin_grace : Seconds(0)) +
                    (marks->timeout_covers_fixtures ? Seconds(0) : request.timeout);
    m_supervisor.set_time_limit(marks->timeout,
                                case_deadline - started + std::max(deadline - started, Seconds(0)));
  }
  CaseReport report = with_output(
      [&] { return m_process.await_case(case_deadline, [&] { return ask_for_successor(request); }); });
  if (has_own_limit) {
    deadline += steady_now() - started;
    m_supervisor.set_time_limit(request.timeout, deadline - steady_now());
  }
  return report;
}

void PytestRunner::run_cases(const TestRequest& request, const PytestEntry& entry, const EntryCases& cases,
                             std::vector<CaseReport>& reports) {
  const std::vector<std::string>& ids = cases.chosen.to_run;
  std::vector<std::string> current = ids;  // what the running process calls each of them
  Seconds deadline = steady_now() + request.timeout;
  int timeouts = 0;
  std::optional<PytestProcess::Ending> start_failure;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!start_failure && !m_process.alive()) {
      const Seconds before = steady_now();
      start_failure =
          m_supervisor.cancelled() ? PytestProcess::Ending{Outcome::cancelled, "cancelled"}
          : timeouts >= k_most_timeouts
              ? PytestProcess::Ending{Outcome::timeout, "not started: the entry kept timing out"}
          // The launcher has ended on the other ranks too, and only this one could start it again.
          : request.role == RankRole::leader || request.role == RankRole::follower
              ? PytestProcess::Ending{Outcome::failed, "not started: pytest has ended on this rank"}
              : open_alone(request, entry);
      deadline += steady_now() - before;
      if (!start_failure) {
        current = current_case_ids(ids, cases.collected, cases_of(request, entry).collected);
      }
    }
    if (start_failure) {
      reports.push_back(
          {ids[i], CaseReport::Ending::not_started, start_failure->outcome, {}, start_failure->reason});
      continue;
    }
    if (current[i].empty()) {
      reports.push_back({ids[i],
                         CaseReport::Ending::not_collected,
                         Outcome::failed,
                         {},
                         "no such test: the case is no longer collected"});
      continue;
    }
    if (ids.size() > 1) {
      m_supervisor.log().note(current[i]);
    }
    const auto next = std::find_if(current.begin() + static_cast<std::ptrdiff_t>(i) + 1, current.end(),
                                   [](const std::string& id) { return !id.empty(); });
    reports.push_back(run_case(request, entry, current[i], next == current.end() ? "" : *next, deadline));
    if (reports.back().outcome == Outcome::timeout) {
      ++timeouts;
      deadline = steady_now() + request.timeout;
    }
  }
}

// The process that has collected cannot hand its cases to xdist, so a second one is started.
void PytestRunner::run_on_xdist_workers(const TestRequest& request, const PytestEntry& entry,
                                        const std::vector<std::string>& ids,
                                        std::vector<CaseReport>& reports) {
  Seconds limit = request.timeout;
  for (const std::string& id : has_listed_timeout(request) ? std::vector<std::string>{} : ids) {
    const CaseMarks* marks = m_process.timeout_marks(id);
    limit = marks != nullptr ? std::max(limit, request.timeout + marks->timeout) : limit;
  }
  m_supervisor.set_time_limit(limit, limit);
  kill_process();
  auto ending = m_process.distribute(request, scope_of(request, entry), ids);
  const Seconds deadline = steady_now() + limit;
  std::map<std::string, CaseReport> results;
  while (!ending) {
    CaseReport report = with_output([&] {
      auto result = m_process.next_result(deadline);
      ending = result ? std::nullopt : std::optional(result.error());
      return std::move(result).value_or(CaseReport{});
    });
    results.emplace(report.id, std::move(report));
  }
  const bool ended_well = ending->outcome == Outcome::passed;
  const auto has_result = [&](const std::string& id) { return results.contains(id); };
  for (const std::string& id : ids) {
    reports.push_back(has_result(id) ? std::move(results[id])
                      : ended_well
                          ? CaseReport{id,
                                       CaseReport::Ending::ran,
                                       Outcome::failed,
                                       {},
                                       "xdist gave no result for it, so its worker may have crashed"}
                          : CaseReport{id, CaseReport::Ending::ran, ending->outcome, {}, ending->reason});
  }
  if (!ended_well && std::ranges::all_of(ids, has_result)) {
    reports.push_back({request.id,
                       CaseReport::Ending::failed_in_shared_state,
                       ending->outcome,
                       {},
                       ending->reason + " after its last test"});
  }
}

// The process stays, because a new one would have to collect everything again.
AttemptReport PytestRunner::pass_over(const TestRequest& request, EntryCases cases) {
  ask_for_successor(request);
  if (const auto error = !m_announced && m_process.has_run_a_case() ? m_process.close() : std::nullopt) {
    return {{.outcome = Outcome::failed, .ran = false, .shared_failure = true, .reason = *error}};
  }
  if (cases.deselected) {
    return {{.outcome = Outcome::skipped, .ran = false, .reason = "the arguments after -- deselect it"}};
  }
  return {.cases = std::move(cases.chosen.settled)};
}

// The process that has listed the parts goes on to one of them, which saves collecting again.
AttemptReport PytestRunner::list_parts(const TestRequest& request, const PytestEntry& entry,
                                       const EntryCases& cases) {
  const auto traits = traits_of(request, cases);
  std::vector<std::string> ids_elsewhere;
  // Only a second process can show which ids differ between processes.
  if (request.split == Split::by_case && has_several_parts(request, cases)) {
    m_process.close();
    if (!m_supervisor.cancelled() && !open_alone(request, entry)) {
      ids_elsewhere = cases_of(request, entry).ids;
    }
  }
  const Parts parts = request.split == Split::none
                          ? Parts{{request.id}}
                          : pytest_parts(request.split, cases.ids, ids_elsewhere, m_process.groups());
  const auto demands =
      request.resources.empty() ? std::vector<GpuDemand>{} : part_demands(parts, traits, request.resources);
  if (m_process.alive()) {
    ask_for_successor(request, parts, demands);
  }
  if (m_process.alive() && !m_announced) {
    m_process.close();  // no test has run, so the session's verdict means nothing
  }
  return {.attempt = {.outcome = Outcome::passed}, .parts = parts, .demands = demands};
}

AttemptReport PytestRunner::close_session(const TestRequest& request, const PytestEntry& entry) {
  kill_process();
  const auto ending = m_process.start_closing(request, scope_of(request, entry));
  const auto error = ending ? ending->reason : m_process.close();
  if (m_supervisor.cancelled()) {
    return {{.outcome = Outcome::cancelled, .reason = "cancelled"}};
  }
  if (!error && !m_process.summary().empty()) {
    return {{.outcome = Outcome::passed, .reason = m_process.summary()}};
  }
  const std::string reason = error.value_or("pytest ended without judging the coverage");
  return {
      {.outcome = Outcome::failed, .ran = false, .shared_failure = true, .reason = reason, .error = reason}};
}

void PytestRunner::kill_process() {
  if (m_process.alive()) {
    m_process.kill();
  }
}

AttemptReport PytestRunner::run_collected(const TestRequest& request, const PytestEntry& entry,
                                          EntryCases cases) {
  if (!cases.deselected && must_list_parts(request, cases)) {
    return list_parts(request, entry, cases);
  }
  if (cases.is_passed_over()) {
    return pass_over(request, std::move(cases));
  }
  m_supervisor.log().write(cases.error_text);
  AttemptReport report{.cases = std::move(cases.chosen.settled)};
  for (CaseReport& settled : report.cases) {
    settled.tail = is_failure(settled.outcome) ? m_supervisor.log().tail() : "";
  }
  report.attempt.needs_closing = m_process.needs_closing() && !cases.chosen.to_run.empty();
  if (m_process.wants_workers() && !cases.chosen.to_run.empty()) {
    run_on_xdist_workers(request, entry, cases.chosen.to_run, report.cases);
  } else {
    run_cases(request, entry, cases, report.cases);
  }
  if (report.cases.empty() && cases.ids.empty() && request.shard.count > 1 && request.cases.except.empty()) {
    return {{.outcome = Outcome::passed, .reason = "all of its cases are in other shards"}};
  }
  if (report.cases.empty()) {
    return {missing_test("no such test: the cases that failed are no longer collected")};
  }
  return report;
}

AttemptReport PytestRunner::run(const TestRequest& request) {
  AttemptReport report = run_entry(request);
  report.attempt.teardown = m_process.take_teardown();
  return report;
}

AttemptReport PytestRunner::run_entry(const TestRequest& request) {
  const auto entry = parse_pytest_entry(request.id);
  if (!entry) {
    return {not_runnable(entry.error().message)};
  }
  if (request.closing) {
    return close_session(request, *entry);
  }
  std::optional<EntryCases> cases = std::exchange(m_announced, std::nullopt);
  if (!m_process.alive()) {
    cases = open_shared(request, *entry) ? std::optional(cases_of(request, *entry)) : std::nullopt;
  }
  if (!cases || cases->needs_own_process) {
    kill_process();
    const auto ending =
        m_supervisor.cancelled() ? PytestProcess::Ending{Outcome::cancelled} : open_alone(request, *entry);
    if (ending) {
      return {
          {.outcome = ending->outcome, .ran = false, .missing = ending->missing, .reason = ending->reason}};
    }
    cases = cases_of(request, *entry);
  }
  AttemptReport report = run_collected(request, *entry, std::move(*cases));
  // If the process is still there without a next unit, no case has run in it, so it has no fixture to tear
  // down. The launcher of a multi-node test must see pytest exit, to release the other ranks.
  if (m_process.alive() && request.role == RankRole::leader) {
    m_process.close();
  }
  if (!m_announced || m_supervisor.cancelled()) {
    kill_process();
  }
  start_announced_case();
  return report;
}

}  // namespace proctor
