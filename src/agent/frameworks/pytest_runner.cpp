#include "agent/frameworks/pytest_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "agent/frameworks/pytest_parts.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/encoding.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// After a timeout, the remaining cases get a new process and the entry's full time limit again. After this
// many timeouts, they are not started.
constexpr int k_most_timeouts = 3;

constexpr size_t k_most_case_output = 16384;

bool must_list_parts(const TestRequest& request, const std::vector<std::string>& ids) {
  return request.split != Split::none && request.cases.only.empty() &&
         pytest_parts(request.split, ids, ids).size() > 1;
}

void keep_end_of_output(std::string& output) {
  if (output.size() > k_most_case_output) {
    const size_t cut = output.size() - k_most_case_output;
    output.erase(0, std::min(output.find('\n', cut), output.size() - 1) + 1);
  }
}

bool overlap(const std::string& a, const std::string& b) {
  return lies_within(a, b) || lies_within(b, a);
}

bool exists(const TestRequest& request, const std::string& path) {
  std::error_code error;
  return fs::exists(fs::path(request.command.dir) / path, error);
}

std::set<std::string> existing_paths(const TestRequest& request, const PytestEntry& entry) {
  std::set<std::string> paths;
  for (const std::string& target : entry.targets) {
    if (exists(request, target_path(target))) {
      paths.insert(target_path(target));
    }
  }
  return paths;
}

std::string no_such_file(const TestRequest& request, const std::string& path) {
  std::vector<std::string> siblings;
  std::error_code error;
  const fs::path folder = fs::path(path).parent_path();
  for (fs::directory_iterator it(request.command.dir / folder, error), end; it != end; it.increment(error)) {
    siblings.push_back((folder / it->path().filename()).string());
  }
  std::ranges::sort(siblings);
  return fmt::format("no such test: there is no {} in {}{}", path, request.command.dir,
                     did_you_mean(nearest_names(path, siblings)));
}

// pytest takes only the last -k and the last -m, so the runner's own are joined to the entry's.
std::vector<std::string> options_of(const TestRequest& request, const PytestEntry& entry) {
  auto options = entry.options;
  const auto& words = request.command.words;
  for (const auto& [flag, own] : {std::pair{"-k", entry.keywords}, {"-m", entry.marks}}) {
    std::string expression = own;
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      const bool names_module = i > 0 && contains(words[i - 1], "python");
      expression = words[i] == flag && !names_module && words[i + 1] != "pytest"
                       ? fmt::format("({}) and ({})", words[i + 1], own)
                       : expression;
    }
    if (!own.empty()) {
      options.insert(options.end(), {flag, expression});
    }
  }
  return options;
}

}  // namespace

std::vector<std::string> outermost_paths(const std::set<std::string>& paths) {
  std::vector<std::string> kept;
  for (const std::string& path : paths) {
    bool inside = path != "." && paths.contains(".");
    for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      inside = inside || paths.contains(path.substr(0, slash));
    }
    if (!inside) {
      kept.push_back(path);
    }
  }
  return kept;
}

std::optional<PytestProcess::Ending> PytestRunner::open_alone(const TestRequest& request,
                                                              const PytestEntry& entry) {
  const auto paths = entry.own_arguments.value_or(outermost_paths(existing_paths(request, entry)));
  if (paths.empty() && !entry.own_arguments) {
    return PytestProcess::Ending{Outcome::failed, no_such_file(request, target_path(entry.targets.front())),
                                 true};
  }
  m_shared = m_among_others = false;
  return m_process.open(request, {request.id}, paths, options_of(request, entry));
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
    for (const std::string& companion : request.companions) {
      if (const auto theirs = existing_paths(request, parse_pytest_entry(companion).value_or(PytestEntry{}));
          is_safe(theirs)) {
        paths.insert(theirs.begin(), theirs.end());
        entries.push_back(companion);
      }
    }
    m_shared = true;
    m_among_others = paths != own;
    const auto ending = m_process.open(request, entries, outermost_paths(paths), {});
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

void PytestRunner::add_target(const TestRequest& request, const std::string& target,
                              std::vector<CaseReport>& uncollected, Collection& collection) const {
  const auto found = m_process.cases_within(target);
  std::ranges::copy_if(found, std::back_inserter(collection.collected),
                       [&](const std::string& id) { return is_requested_case(request, id); });
  bool has_error = false;
  for (const CollectionError& error : m_process.collection_errors()) {
    if (overlap(error.id, target)) {
      has_error = true;
      const std::string& id = lies_within(error.id, target) ? error.id : target;
      if (!is_requested_case(request, id) ||
          std::ranges::find(uncollected, id, &CaseReport::id) != uncollected.end()) {
        continue;
      }
      uncollected.push_back({.id = id,
                             .ending = CaseReport::Ending::not_collected,
                             .outcome = error.outcome,
                             .reason = (error.text.empty() ? "" : "cannot be collected: ") + error.reason,
                             .output = error.text});
      keep_end_of_output(uncollected.back().output);
      collection.error_text +=
          contains(collection.error_text, error.text) || error.text.empty() ? "" : error.text + "\n";
      collection.needs_own_process |= m_among_others && error.outcome == Outcome::failed;
    }
  }
  if (found.empty() && !has_error && !m_process.has_deselected(target) &&
      is_requested_case(request, target)) {
    const std::string path = target_path(target);
    const auto neighbours = m_process.cases_within(path);
    collection.needs_own_process |= m_among_others && neighbours.empty();
    uncollected.push_back({.id = target,
                           .ending = CaseReport::Ending::not_collected,
                           .outcome = Outcome::failed,
                           .reason = exists(request, path)
                                         ? "no such test" + did_you_mean(nearest_names(target, neighbours))
                                         : no_such_file(request, path),
                           .missing = true});
  }
}

PytestRunner::Collection PytestRunner::collection_of(const TestRequest& request,
                                                     const PytestEntry& entry) const {
  Collection collection;
  std::vector<CaseReport> uncollected;
  for (const std::string& target : entry.targets) {
    add_target(request, target, uncollected, collection);
  }
  const auto is_deselected = [&](const std::string& target) { return m_process.has_deselected(target); };
  const auto is_empty = [&](const std::string& target) { return m_process.cases_within(target).empty(); };
  const bool all_deselected = collection.collected.empty() &&
                              std::ranges::any_of(entry.targets, is_deselected) &&
                              std::ranges::all_of(entry.targets, is_empty);
  if (all_deselected && std::ranges::none_of(uncollected, is_failure, &CaseReport::outcome) &&
      is_requested_case(request, request.id)) {
    uncollected.push_back({.id = request.id,
                           .ending = CaseReport::Ending::not_collected,
                           .outcome = Outcome::failed,
                           .reason = "no such test: every one of its cases is deselected",
                           .missing = true});
  }
  std::ranges::transform(uncollected, std::back_inserter(collection.ids), &CaseReport::id);
  std::ranges::copy(collection.collected, std::back_inserter(collection.ids));
  CaseSelection selection = request.cases;
  if (request.split != Split::none && !collection.ids.empty()) {
    selection.only.clear();  // it names the part, which has been selected above
  }
  collection.cases = choose_cases(collection.collected, std::move(uncollected), selection, request.filter);
  return collection;
}

std::string PytestRunner::first_case_of_next_unit(const TestRequest& request) {
  const bool may_go_on = m_shared || request.split != Split::none;
  const auto& next = m_announced_request = may_go_on ? m_supervisor.ask_for_next_test() : std::nullopt;
  if (!next || (!m_shared && next->id != request.id)) {
    return "";
  }
  Collection collection = collection_of(*next, parse_pytest_entry(next->id).value_or(PytestEntry{}));
  if (collection.needs_own_process || collection.cases.to_run.empty() ||
      must_list_parts(*next, collection.ids)) {
    return "";
  }
  m_announced = std::move(collection);
  return m_announced->cases.to_run.front();
}

CaseReport PytestRunner::run_case(const TestRequest& request, const std::string& id, const std::string& next,
                                  Seconds deadline) {
  AttemptLog& log = m_supervisor.log();
  std::string output;
  log.begin_case();
  log.observe_lines([&](std::string_view line) {
    output.append(line).push_back('\n');
    if (output.size() > 2 * k_most_case_output) {
      keep_end_of_output(output);
    }
  });
  CaseReport report = m_process.run(
      id, next, [&] { return first_case_of_next_unit(request); }, deadline);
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

void PytestRunner::run_cases(const TestRequest& request, const PytestEntry& entry,
                             const Collection& collection, std::vector<CaseReport>& reports) {
  const std::vector<std::string>& ids = collection.cases.to_run;
  std::vector<std::string> current = ids;  // what the running process calls each of them
  Seconds deadline = steady_now() + request.timeout;
  int timeouts = 0;
  std::optional<PytestProcess::Ending> start_failure;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!start_failure && !m_process.alive()) {
      const Seconds before = steady_now();
      start_failure = m_supervisor.cancelled() ? PytestProcess::Ending{Outcome::cancelled, "cancelled"}
                      : timeouts >= k_most_timeouts
                          ? PytestProcess::Ending{Outcome::timeout, "not started: the entry kept timing out"}
                          : open_alone(request, entry);
      deadline += steady_now() - before;
      if (!start_failure) {
        current = current_case_ids(ids, collection.collected, collection_of(request, entry).collected);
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
    reports.push_back(run_case(request, current[i], next == current.end() ? "" : *next, deadline));
    if (reports.back().outcome == Outcome::timeout) {
      ++timeouts;
      deadline = steady_now() + request.timeout;
    }
  }
}

AttemptReport PytestRunner::list_parts(const TestRequest& request, const PytestEntry& entry,
                                       const Collection& collection) {
  // No test has run, so the session's verdict means nothing.
  m_process.close();
  std::vector<std::string> ids_elsewhere;
  // Only a second process can show which ids differ between processes.
  if (request.split == Split::by_case && !m_supervisor.cancelled() && !open_alone(request, entry)) {
    ids_elsewhere = collection_of(request, entry).ids;
    m_process.close();
  }
  return {.attempt = {.outcome = Outcome::passed},
          .parts = pytest_parts(request.split, collection.ids, ids_elsewhere)};
}

void PytestRunner::kill_process() {
  if (m_process.alive()) {
    m_process.kill();
  }
}

AttemptReport PytestRunner::run(const TestRequest& request) {
  const auto entry = parse_pytest_entry(request.id);
  if (!entry) {
    return {not_runnable(entry.error().message)};
  }
  std::optional<Collection> collection = std::exchange(m_announced, std::nullopt);
  if (!m_process.alive()) {
    collection = open_shared(request, *entry) ? std::optional(collection_of(request, *entry)) : std::nullopt;
  }
  if (!collection || collection->needs_own_process) {
    kill_process();
    const auto ending =
        m_supervisor.cancelled() ? PytestProcess::Ending{Outcome::cancelled} : open_alone(request, *entry);
    if (ending) {
      return {
          {.outcome = ending->outcome, .ran = false, .missing = ending->missing, .reason = ending->reason}};
    }
    collection = collection_of(request, *entry);
  }
  if (must_list_parts(request, collection->ids)) {
    return list_parts(request, *entry, *collection);
  }
  m_supervisor.log().write(collection->error_text);
  AttemptReport report{.cases = std::move(collection->cases.settled)};
  for (CaseReport& settled : report.cases) {
    settled.tail = is_failure(settled.outcome) ? m_supervisor.log().tail() : "";
  }
  run_cases(request, *entry, *collection, report.cases);
  // If the process is still there without a next entry, no case has run in it, so it has no fixture to tear
  // down.
  if (!m_announced || m_supervisor.cancelled()) {
    kill_process();
  }
  if (report.cases.empty() && collection->ids.empty() && request.shard.count > 1 &&
      request.cases.except.empty()) {
    return {{.outcome = Outcome::passed, .reason = "all of its cases are in other shards"}};
  }
  if (report.cases.empty()) {
    return {missing_test("no such test: the cases that failed are no longer collected")};
  }
  return report;
}

}  // namespace proctor
