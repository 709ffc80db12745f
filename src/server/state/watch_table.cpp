#include "server/state/watch_table.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "server/state/branch_state.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

static std::array<std::string_view, 3> names_of(BranchReport::Kind /*kind*/) {
  return {"post_merge", "probe", "failed_pull"};
}

// Operators' stores hold these keys. Keys may be added, but never renamed.
void fields(const auto& visit, BranchFailure& failure) {
  visit("key", failure.key);
  visit("test", failure.test);
  visit("gpu", failure.gpu);
  visit("error", failure.error);
  visit("cost_s", failure.cost);
  visit("commit", failure.commit);
  visit("run", failure.run);
  visit("breakage", failure.breakage);
}

void fields(const auto& visit, BranchReport& report) {
  visit("kind", report.kind);
  visit("run", report.run);
  visit("commit", report.commit);
  visit("passed", report.passed);
  visit("excused", report.excused);
  visit("unknown", report.unknown);
  visit("failures", report.failures);
  visit("breakage", report.breakage);
  visit("outcomes", report.outcomes);
  visit("gpu_time_s", report.gpu_time);
}

void fields(const auto& visit, TestedAt& tested) {
  visit("commit", tested.commit);
  visit("run", tested.run);
}

void fields(const auto& visit, TestStanding& standing) {
  visit("key", standing.key);
  visit("passed", standing.passed);
  visit("cleared", standing.cleared);
  visit("failures", standing.failures);
}

void fields(const auto& visit, BranchTests& tests) {
  visit("newest", tests.newest);
  visit("tests", tests.tests);
}

void fields(const auto& visit, BisectCommit& commit) {
  visit("id", commit.id);
  visit("fingerprint", commit.fingerprint);
}

void fields(const auto& visit, Breakage::Probe& probe) {
  visit("run", probe.run);
  visit("commit", probe.commit);
  visit("outcomes", probe.outcomes);
}

void fields(const auto& visit, CulpritCommit& culprit) {
  visit("commit", culprit.commit);
  visit("subject", culprit.subject);
  visit("pull", culprit.pull);
  visit("author", culprit.author);
}

void fields(const auto& visit, Breakage& breakage) {
  visit("id", breakage.id);
  visit("failures", breakage.failures);
  visit("commits", breakage.commits);
  visit("fingerprinted", breakage.fingerprinted);
  visit("is_open", breakage.is_open);
  visit("awaited", breakage.awaited);
  visit("probes", breakage.probes);
  visit("gpu_time_s", breakage.gpu_time);
  visit("culprit", breakage.culprit);
  visit("ended_by", breakage.ended_by);
  visit("ended_ms", breakage.ended);
}

void fields(const auto& visit, BranchState& state) {
  visit("repository", state.repository);
  visit("branch", state.branch);
  visit("tip", state.tip);
  visit("is_red", state.is_red);
  visit("has_new_failures", state.has_new_failures);
  visit("awaited", state.awaited);
  visit("breakages", state.breakages);
}

void WatchTable::add(const WatchedBranch& branch, const BranchReport& report) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("INSERT OR REPLACE INTO branch_reports VALUES (?, ?, ?, ?)", report.run, branch.repository,
                 branch.name, dump(to_json_value(report)));
}

std::optional<BranchReport> WatchTable::next_report(const WatchedBranch& branch) {
  const std::scoped_lock lock(m_mutex);
  return decode_row<BranchReport>(m_database.query(
      "SELECT body FROM branch_reports WHERE repository = ? AND branch = ? ORDER BY run LIMIT 1",
      branch.repository, branch.name));
}

void WatchTable::remove_report(RunId run) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("DELETE FROM branch_reports WHERE run = ?", run);
}

std::vector<WatchedBranch> WatchTable::busy_branches() {
  const std::scoped_lock lock(m_mutex);
  std::vector<WatchedBranch> branches;
  for (Query row = m_database.query("SELECT repository, branch FROM branch_reports UNION "
                                    "SELECT repository, branch FROM branches WHERE is_busy");
       row.next();) {
    branches.push_back({row.text(0), row.text(1)});
  }
  return branches;
}

BranchState WatchTable::state(const WatchedBranch& branch) {
  const std::scoped_lock lock(m_mutex);
  return decode_row<BranchState>(
             m_database.query("SELECT body FROM branches WHERE repository = ? AND branch = ?",
                              branch.repository, branch.name))
      .value_or(BranchState{branch.repository, branch.name});
}

BranchTests WatchTable::tests(const WatchedBranch& branch) {
  const std::scoped_lock lock(m_mutex);
  return decode_row<BranchTests>(
             m_database.query("SELECT tests FROM branches WHERE repository = ? AND branch = ?",
                              branch.repository, branch.name))
      .value_or(BranchTests{});
}

void WatchTable::save(const BranchState& state) {
  const std::scoped_lock lock(m_mutex);
  const bool is_busy = state.has_new_failures || std::ranges::any_of(state.breakages, &Breakage::is_open);
  m_database.run(
      "INSERT INTO branches (repository, branch, is_busy, body) VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (repository, branch) DO UPDATE SET is_busy = ?3, body = ?4",
      state.repository, state.branch, is_busy ? 1 : 0, dump(to_json_value(state)));
}

void WatchTable::save(const WatchedBranch& branch, const BranchTests& tests) {
  const std::scoped_lock lock(m_mutex);
  m_database.run("UPDATE branches SET tests = ? WHERE repository = ? AND branch = ?",
                 dump(to_json_value(tests)), branch.repository, branch.name);
}

}  // namespace proctor
