#include "evidence/run_observations.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/pytest_entry.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

// A part whose cases come from several files is named after all of them.
std::string file_of_cases(const std::vector<std::string>& cases) {
  std::set<std::string> files;
  std::ranges::transform(cases, std::inserter(files, files.end()),
                         [](const std::string& name) { return target_path(name); });
  return join(std::vector(files.begin(), files.end()), ", ");
}

}  // namespace

std::map<std::string, RunObservations::File> RunObservations::files_of(const CaseLists& parts) {
  std::map<std::string, File> files;
  for (size_t part = 1; part <= parts.size(); ++part) {
    files[file_of_cases(parts[part - 1])].parts.push_back(part);
  }
  for (auto& [path, file] : files) {
    std::vector<std::string> cases;
    for (const size_t part : file.parts) {
      cases.insert(cases.end(), parts[part - 1].begin(), parts[part - 1].end());
    }
    // The parts of one file are ordered by how long they took.
    if (file.parts.size() > 1) {
      std::ranges::sort(cases);
    }
    file.name = path + " " + fingerprint_digest(cases);
  }
  return files;
}

std::optional<std::string> RunObservations::file_of(TestRef test, const Attempt& attempt) const {
  const CaseLists& parts = m_record.test(test).parts;
  if (!planned(test).runner->kind.has_node_ids) {
    return std::nullopt;
  }
  if (attempt.part > 0 && attempt.part <= parts.size()) {
    return file_of_cases(parts[attempt.part - 1]);
  }
  std::set<std::string> files;
  for (const CaseResult& result : attempt.cases) {
    if (went_wrong(result.outcome) || result.outcome == Outcome::flaky) {
      files.insert(target_path(result.id));
    }
  }
  const bool is_one_file = files.size() == 1 && files.begin()->ends_with(".py") && !attempt.shared_failure;
  return is_one_file ? std::optional(*files.begin()) : std::nullopt;
}

bool RunObservations::may_take_passes(TestRef test) const {
  return m_record.header.repeat == 0 && planned(test).repeats == 0 && !planned(test).must_run;
}

// A pass of the entry that rests on reused files does not say that this one has run here.
void RunObservations::audit(Running& running, const ObservedProofs& proofs, const Taken& taken,
                            const std::string& file, const std::string& part) {
  ReusePolicy policy{sources().policy.scope, sources().policy.lifetime};
  std::ranges::copy(policy.scope.audited, std::back_inserter(policy.scope.trusted));
  const std::string& whole = taken.fingerprint.digest;
  const auto has_pass_here = [&](const std::string& fingerprint) {
    bool is_found = false;
    (void)sources().store.visit_results(fingerprint, [&](const StoredResult& result) {
      is_found = result.kind == StoredResult::Kind::proof && trusts(policy.scope, result.owner) &&
                 !result.oldest && (fingerprint == whole || result.whole == whole);
      return !is_found;
    });
    return is_found;
  };
  const auto was_observed_here = [&](const ObservedProofs::Compared& one) {
    return one.match == Match::holds && (one.stored.part == part || one.stored.part.empty()) &&
           has_pass_here(one.stored.fingerprint);
  };
  if (has_pass_here(whole) || std::ranges::any_of(proofs.all(), was_observed_here)) {
    running.has_passed_here.insert(file);
  } else if (const auto proof = proofs.find(policy, part, sources().clock.wall_time(), m_record.header.id)) {
    running.audited[file] = proof->result.run;
  }
}

void RunObservations::before_running(TestRef test) {
  if (!m_decider.may_have_observations(test)) {
    return;
  }
  const auto taken = m_decider.fingerprinter().take(test, ProbeTime::after_needs);
  if (!taken) {
    return;
  }
  Running& running = m_tests[{test.stage, test.test}];
  running.before = m_decider.observed_proofs(test, *taken, ProbeTime::after_needs, ReuseDecider::Ages::all);
  if (may_take_passes(test) && m_decider.observation_standing(test).counts("")) {
    audit(running, *running.before, *taken, "", "");
  }
}

// The parts of an observed entry come into question one by one, when it has been listed.
std::vector<std::string> RunObservations::in_question(TestRef test) const {
  const auto running = m_tests.find({test.stage, test.test});
  std::vector<std::string> fingerprints;
  if (running == m_tests.end() || !running->second.before) {
    return fingerprints;
  }
  const bool will_be_listed = m_decider.is_observed(test) && planned(test).split != Split::none;
  for (const ObservedProofs::Compared& one : running->second.before->all()) {
    if (one.match == Match::holds && (one.stored.part.empty() || !will_be_listed)) {
      fingerprints.push_back(one.stored.fingerprint);
    }
  }
  return fingerprints;
}

std::vector<std::optional<RunId>> RunObservations::reuse_parts(TestRef test, const Taken& taken,
                                                               const CaseLists& parts,
                                                               std::vector<std::string>& running_now) {
  std::vector<std::optional<RunId>> runs(parts.size());
  if (!m_decider.is_observed(test) || !planned(test).runner->kind.has_node_ids) {
    return runs;
  }
  Running& running = m_tests[{test.stage, test.test}];
  m_decider.forget_paths();
  const ObservedProofs& proofs = running.at_listing.emplace(
      m_decider.observed_proofs(test, taken, ProbeTime::after_needs, ReuseDecider::Ages::all));
  const bool may_take = may_take_passes(test) && ReuseDecider::may_reuse_parts(planned(test)) &&
                        !sources().inputs.change(*sources().plan.stages[test.stage].definition);
  const ObservationStanding standing = m_decider.observation_standing(test);
  for (const auto& [path, file] : files_of(parts)) {
    if (!may_take || !standing.counts(path)) {
      continue;
    }
    const auto proof =
        proofs.find(sources().policy, file.name, sources().clock.wall_time(), m_record.header.id);
    if (proof && m_record.header.reuse) {
      running.reused[path] = {*proof->observation, proof->result.time};
      for (const size_t part : file.parts) {
        runs[part - 1] = proof->result.run;
      }
    } else {
      audit(running, proofs, taken, path, file.name);
    }
  }
  for (const ObservedProofs::Compared& one : proofs.all()) {
    if (one.match == Match::holds && !one.stored.part.empty() &&
        !running.reused.contains(one.stored.file())) {
      running_now.push_back(one.stored.fingerprint);
    }
  }
  return runs;
}

void RunObservations::add(TestRef test, size_t part, const ObservedAccess& observation) {
  m_tests[{test.stage, test.test}].observations.emplace(part, observation);
}

// What held when the stage began may not hold now, and the other way round.
std::vector<std::string> RunObservations::failures(TestRef test, const Taken& taken, const Attempt* attempt) {
  if (!m_decider.is_observed(test) && sources().store.observations().is_empty()) {
    return {};
  }
  const auto file = attempt != nullptr ? file_of(test, *attempt) : std::nullopt;
  m_decider.forget_paths();
  std::vector<std::string> ended =
      m_decider.observed_proofs(test, taken, ProbeTime::after_needs, ReuseDecider::Ages::all)
          .ended_by_failure(file);
  const Running& running = m_tests[{test.stage, test.test}];
  for (const auto* earlier : {&running.before, &running.at_listing}) {
    if (*earlier) {
      std::ranges::move((*earlier)->ended_by_failure(file), std::back_inserter(ended));
    }
  }
  for (const ObservationKey& key : m_decider.fingerprinter().keys(test, taken)) {
    ended.push_back(key.failure_mark());
    ended.push_back(key.failure_mark_in(file.value_or("")));
  }
  std::ranges::sort(ended);
  ended.erase(std::ranges::unique(ended).begin(), ended.end());
  return ended;
}

// If files of a split entry have failed, the misses are theirs, and not the entry's.
std::map<std::string, RunId> RunObservations::missed(TestRef test) const {
  const auto running = m_tests.find({test.stage, test.test});
  if (running == m_tests.end() || running->second.audited.empty()) {
    return {};
  }
  const std::map<std::string, RunId>& audited = running->second.audited;
  const TestRecord& record = m_record.test(test);
  const auto has_failed = [&](size_t part) {
    return is_failure(judge_attempts(record.attempts_at(part), 0, std::nullopt).outcome);
  };
  std::vector<std::string> failed;
  if (planned(test).runner->kind.has_node_ids && planned(test).split != Split::none) {
    for (const auto& [path, file] : files_of(record.parts)) {
      if (std::ranges::any_of(file.parts, has_failed)) {
        failed.push_back(path);
      }
    }
  }
  if (failed.empty()) {
    failed.emplace_back();
  }
  std::map<std::string, RunId> misses;
  for (const std::string& file : failed) {
    const auto pass = audited.find(audited.contains(file) ? file : "");
    if (pass != audited.end() && !running->second.has_passed_here.contains(file)) {
      misses.emplace(file, pass->second);
    }
  }
  return misses;
}

}  // namespace proctor
