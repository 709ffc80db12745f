#include "agent/frameworks/pytest_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// The cases after a hang get a new process and the entry's time limit anew, but not without end.
constexpr int k_most_timeouts = 3;

bool overlap(const std::string& a, const std::string& b) {
  return lies_within(a, b) || lies_within(b, a);
}

bool exists(const TestRequest& job, const std::string& path) {
  std::error_code error;
  return fs::exists(fs::path(job.command.dir) / path, error);
}

// Without paths inside other paths, since some versions of pytest then drop tests of the outer one.
std::vector<std::string> outermost(const std::set<std::string>& paths) {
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

std::set<std::string> existing_paths(const TestRequest& job, const PytestEntry& entry) {
  std::set<std::string> paths;
  for (const std::string& target : entry.targets) {
    if (exists(job, target_path(target))) {
      paths.insert(target_path(target));
    }
  }
  return paths;
}

std::string no_such_file(const TestRequest& job, const std::string& path) {
  std::vector<std::string> siblings;
  std::error_code error;
  const fs::path folder = fs::path(path).parent_path();
  for (fs::directory_iterator it(job.command.dir / folder, error), end; it != end; it.increment(error)) {
    siblings.push_back((folder / it->path().filename()).string());
  }
  std::ranges::sort(siblings);
  return fmt::format("no such test: there is no {} in {}{}", path, job.command.dir,
                     did_you_mean(nearest_names(path, siblings)));
}

// pytest takes only the last -k and the last -m, so the runner's own are joined to the entry's.
std::vector<std::string> options_of(const TestRequest& job, const PytestEntry& entry) {
  auto options = entry.options;
  const auto& words = job.command.words;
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

void sum_up(Attempt& attempt) {
  // A hang comes before a failure here, since XFAIL and retries must not excuse it.
  const auto hung = std::ranges::find(attempt.cases, Outcome::timeout, &CaseResult::outcome);
  const auto worst = hung != attempt.cases.end()
                         ? hung
                         : std::ranges::max_element(attempt.cases, BySeverity{}, &CaseResult::outcome);
  const auto alike =
      static_cast<size_t>(std::ranges::count(attempt.cases, worst->outcome, &CaseResult::outcome));
  attempt.outcome = worst->outcome;
  attempt.reason = worst->reason;
  if (is_failure(worst->outcome)) {
    attempt.error = attempt.error.empty() || hung != attempt.cases.end() ? worst->reason : attempt.error;
    if (attempt.cases.size() > 1) {
      attempt.reason = fmt::format("{} of {} cases {}", alike, attempt.cases.size(),
                                   worst->outcome == Outcome::failed ? "failed" : "timed out");
    }
  }
}

}  // namespace

std::optional<PytestProcess::Ending> PytestRunner::open_alone(const TestRequest& job,
                                                              const PytestEntry& entry) {
  const auto paths = outermost(existing_paths(job, entry));
  if (paths.empty()) {
    return PytestProcess::Ending{Outcome::failed, no_such_file(job, target_path(entry.targets.front()))};
  }
  m_shared = m_among_others = false;
  return m_process.open(job, {job.id}, paths, options_of(job, entry));
}

bool PytestRunner::open_shared(const TestRequest& job, const PytestEntry& entry) {
  const auto is_safe = [&](const std::set<std::string>& paths) {
    return !paths.empty() && std::ranges::none_of(m_deadly, [&](const std::string& deadly) {
      return std::ranges::any_of(
          paths, [&](const std::string& path) { return overlap(job.command.dir + "/" + path, deadly); });
    });
  };
  const auto own = existing_paths(job, entry);
  while (job.companions.size() > 1 && is_safe(own) && !m_supervisor.cancelled()) {
    std::set<std::string> paths = own;
    std::vector<std::string> entries;
    for (const std::string& companion : job.companions) {
      if (const auto theirs = existing_paths(job, parse_pytest_entry(companion).value_or(PytestEntry{}));
          is_safe(theirs)) {
        paths.insert(theirs.begin(), theirs.end());
        entries.push_back(companion);
      }
    }
    m_shared = true;
    m_among_others = paths != own;
    const auto ending = m_process.open(job, entries, outermost(paths), {});
    if (!ending) {
      return true;
    }
    const std::string& culprit = m_process.collecting();
    m_supervisor.log().note(fmt::format("{}; starting pytest again without {}", ending->reason,
                                        culprit.empty() ? "the other entries" : culprit));
    if (!m_deadly.insert(culprit.empty() ? job.command.dir : job.command.dir + "/" + culprit).second) {
      break;
    }
  }
  return false;
}

void PytestRunner::add_target(const TestRequest& job, const std::string& target,
                              std::vector<std::string>& cases, Work& work) const {
  const auto found = m_process.cases_within(target);
  cases.insert(cases.end(), found.begin(), found.end());
  bool troubled = false;
  for (const CollectionError& trouble : m_process.troubles()) {
    if (overlap(trouble.id, target)) {
      troubled = true;
      work.known.push_back(
          {.id = lies_within(trouble.id, target) ? trouble.id : target,
           .outcome = trouble.outcome,
           .reason = (trouble.text.empty() ? "" : "cannot be collected: ") + trouble.reason});
      work.trouble_text += trouble.text.empty() ? "" : trouble.text + "\n";
      work.needs_own_process =
          work.needs_own_process || (m_among_others && trouble.outcome == Outcome::failed);
    }
  }
  if (found.empty() && !troubled && !m_process.has_deselected(target)) {
    const std::string path = target_path(target);
    const auto neighbours = m_process.cases_within(path);
    work.needs_own_process = work.needs_own_process || (m_among_others && neighbours.empty());
    work.known.push_back({.id = target,
                          .outcome = Outcome::failed,
                          .reason = exists(job, path)
                                        ? "no such test" + did_you_mean(nearest_names(target, neighbours))
                                        : no_such_file(job, path)});
  }
}

PytestRunner::Work PytestRunner::work_of(const TestRequest& job, const PytestEntry& entry) {
  Work work;
  std::vector<std::string> cases;
  for (const std::string& target : entry.targets) {
    add_target(job, target, cases, work);
  }
  const bool filtered_out = std::ranges::any_of(entry.targets, [&](const std::string& target) {
    return cases.empty() && m_process.has_deselected(target);
  });
  if (filtered_out && std::ranges::none_of(work.known, is_failure, &CaseResult::outcome)) {
    work.known.push_back({.id = job.id,
                          .outcome = Outcome::failed,
                          .reason = "no such test: every one of its cases is deselected"});
  }
  for (CaseResult& result : work.known) {
    result.waiver =
        is_failure(result.outcome) ? waiver_of_case(job.waivers, job.id, result.id) : std::nullopt;
    const bool skip = is_skip(result.waiver);
    result.outcome = skip ? Outcome::waived : excused(result.outcome, false, result.waiver);
    work.loaded = work.loaded && !is_failure(result.outcome);
  }
  std::unordered_set<std::string> seen(job.cases.except.begin(), job.cases.except.end());
  for (const std::string& id : cases) {
    if (!seen.insert(id).second) {
      continue;
    }
    if (const auto waiver = waiver_of_case(job.waivers, job.id, id); is_skip(waiver)) {
      work.known.push_back(
          {.id = id, .outcome = Outcome::waived, .reason = waiver->reason, .waiver = waiver});
    } else {
      work.to_run.push_back(id);
    }
  }
  return work;
}

// Empty when this process should end, in which case the controller gives the job to a new one.
std::string PytestRunner::first_case_of_next_job() {
  const auto& next = m_announced_job = m_shared ? m_supervisor.ask_for_next_job() : std::nullopt;
  if (!next) {
    return "";
  }
  Work work = work_of(*next, parse_pytest_entry(next->id).value_or(PytestEntry{}));
  if (work.needs_own_process || work.to_run.empty()) {
    return "";
  }
  m_announced = std::move(work);
  return m_announced->to_run.front();
}

void PytestRunner::run_cases(const TestRequest& job, const PytestEntry& entry, const Work& work,
                             Attempt& attempt) {
  Seconds deadline = steady_now() + job.timeout;
  int timeouts = 0;
  std::optional<PytestProcess::Ending> obstacle;
  for (size_t i = 0; i < work.to_run.size(); ++i) {
    const std::string& id = work.to_run[i];
    if (!obstacle && !m_process.alive()) {
      const Seconds before = steady_now();
      obstacle = m_supervisor.cancelled() ? PytestProcess::Ending{Outcome::cancelled, "cancelled"}
                 : timeouts >= k_most_timeouts
                     ? PytestProcess::Ending{Outcome::timeout, "not started: the entry kept timing out"}
                     : open_alone(job, entry);
      deadline += steady_now() - before;
    }
    if (obstacle) {
      // Unless another case has failed the entry already, a case that cannot start must.
      const bool has_failed = std::ranges::any_of(attempt.cases, is_failure, &CaseResult::outcome);
      attempt.cases.push_back({id, has_failed ? Outcome::not_run : obstacle->outcome, {}, obstacle->reason});
      continue;
    }
    if (work.to_run.size() > 1) {
      m_supervisor.log().note(id);
    }
    m_supervisor.log().begin_case();
    CaseResult result = m_process.run(
        id, i + 1 < work.to_run.size() ? work.to_run[i + 1] : "", [&] { return first_case_of_next_job(); },
        deadline);
    if (result.outcome == Outcome::timeout) {
      ++timeouts;
      deadline = steady_now() + job.timeout;
    }
    const KeyLines printed = m_supervisor.log().end_case();
    if (is_failure(result.outcome)) {
      result.signature = printed.signature(result.outcome);
    }
    result.waiver = waiver_of_case(job.waivers, job.id, id);
    result.outcome = excused(result.outcome, !m_process.tainted(), result.waiver);
    attempt.shared_failure = attempt.shared_failure || m_process.tainted();
    attempt.ran = attempt.ran && !m_process.tainted();
    if (is_failure(result.outcome)) {
      attempt.tail = m_supervisor.log().tail();
      if (std::ranges::none_of(attempt.cases, is_failure, &CaseResult::outcome)) {
        attempt.error = printed.hidden_cause();
      }
    }
    attempt.cases.push_back(std::move(result));
  }
}

Attempt PytestRunner::run(const TestRequest& job) {
  const auto entry = parse_pytest_entry(job.id);
  if (!entry) {
    return {.outcome = Outcome::failed, .ran = false, .reason = entry.error().message};
  }
  std::optional<Work> work = std::exchange(m_announced, std::nullopt);
  if (!m_process.alive()) {
    work = open_shared(job, *entry) ? std::optional(work_of(job, *entry)) : std::nullopt;
  }
  if (!work || work->needs_own_process) {
    if (m_process.alive()) {
      m_process.kill();
    }
    const auto ending =
        m_supervisor.cancelled() ? PytestProcess::Ending{Outcome::cancelled} : open_alone(job, *entry);
    if (ending) {
      return {.outcome = ending->outcome, .ran = false, .reason = ending->reason};
    }
    work = work_of(job, *entry);
  }
  m_supervisor.log().write(work->trouble_text);
  Attempt attempt{.ran = work->loaded, .cases = work->known};
  if (!work->loaded) {
    attempt.tail = m_supervisor.log().tail();
  }
  run_cases(job, *entry, *work, attempt);
  if (m_process.alive() && (!m_announced || m_supervisor.cancelled())) {
    m_process.kill();  // no fixture is set up, or the run is being stopped
  }
  if (attempt.cases.empty()) {
    return {.outcome = Outcome::failed,
            .ran = false,
            .reason = "no such test: the cases that failed are no longer collected"};
  }
  sum_up(attempt);
  return attempt;
}

}  // namespace proctor
