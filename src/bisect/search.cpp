#include "bisect/search.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

namespace proctor {
namespace {

constexpr int k_most_wasted_probes = 2;
// Once this many commits in the range cannot be judged, no commit between them is tried.
constexpr std::ptrdiff_t k_most_untestable = 8;
constexpr int k_most_chance_failures = 3;
constexpr int k_most_runs_at_good_end = 3;

struct CommitTally {
  int passes = 0;
  int failures = 0;
  int unusable = 0;
  bool has_lasting_obstacle = false;  // another try would most likely end the same way
  bool has_stored_pass = false;
  bool has_stored_failure = false;

  void add(const ProbeResult& result) {
    if (result.outcome == ProbeOutcome::passed) {
      has_stored_pass = has_stored_pass || result.stored;
      passes += result.stored ? 0 : 1;
    } else if (result.outcome == ProbeOutcome::failed) {
      has_stored_failure = has_stored_failure || result.stored;
      failures += result.stored ? 0 : 1;
    } else {
      ++unusable;
      has_lasting_obstacle = has_lasting_obstacle || result.outcome != ProbeOutcome::no_result;
    }
  }

  bool refutes_stored_result() const {
    return (passes + failures > 0 || !can_run()) &&
           ((has_stored_pass && passes == 0) || (has_stored_failure && failures == 0));
  }

  bool can_run() const {
    return unusable < k_most_wasted_probes && (passes + failures > 0 || !has_lasting_obstacle);
  }
};

bool may_differ(const BisectCommit& parent, const BisectCommit& commit) {
  return commit.fingerprint.empty() || commit.fingerprint != parent.fingerprint;
}

// Returns the middle of the gap to search next. The gaps at the two ends come first, because a result there
// always narrows the range.
std::optional<size_t> choose_among(const std::vector<bool>& is_open) {
  const bool tries_inner_gaps = std::count(is_open.begin(), is_open.end(), false) < k_most_untestable;
  std::optional<size_t> chosen;
  std::pair<bool, size_t> best;
  for (size_t begin = 0, end = 0; begin < is_open.size(); begin = ++end) {
    while (end < is_open.size() && is_open[end]) {
      ++end;
    }
    const std::pair rank(begin == 0 || end == is_open.size(), end - begin);
    if (end > begin && (rank.first || tries_inner_gaps) && rank > best) {
      best = rank;
      chosen = (begin + end) / 2;
    }
  }
  return chosen;
}

class CulpritSearch {
 public:
  CulpritSearch(const std::vector<BisectCommit>& commits, const std::vector<ProbeResult>& results,
                int confirmations)
      : m_commits(commits), m_tallies(commits.size()), m_confirmations(confirmations) {
    std::unordered_map<std::string_view, size_t> places;
    for (size_t index = 0; index < commits.size(); ++index) {
      places.emplace(commits[index].id, index);
    }
    for (const ProbeResult& result : results) {
      if (const auto place = places.find(result.commit); place != places.end()) {
        m_tallies[place->second].add(result);
      }
    }
    find_range();
    m_trusts_fingerprints = !has_refuted_fingerprint();
  }

  BisectStep next() const {
    if (auto step = check_ends()) {
      return std::move(*step);
    }
    if (m_chance_failures > k_most_chance_failures && 2 * m_chance_failures > m_passes) {
      // A pass does not clear a commit of having made the test flaky.
      return conclude(BisectFinding::flaky, 0, m_high);
    }
    const auto probe = narrow();
    return probe ? BisectStep(*probe) : confirm();
  }

 private:
  size_t bad() const { return m_commits.size() - 1; }
  BisectProbe probe(size_t index, int runs = 1) const { return {m_commits[index].id, runs}; }
  int failures_needed() const { return m_chance_failures > 0 ? m_confirmations * 3 / 2 : m_confirmations; }
  int passes_needed() const {
    return m_chance_failures > 0 ? m_confirmations : std::max(1, m_confirmations / 2);
  }

  void find_range() {
    // If one stored result cannot be repeated, something outside the commits may have changed since all of
    // them.
    const bool trusts_stored = std::ranges::none_of(m_tallies, &CommitTally::refutes_stored_result);
    int failures = 0;
    for (size_t index = 0; index <= bad(); ++index) {
      const CommitTally& tally = m_tallies[index];
      failures += tally.failures;
      m_passes += tally.passes;
      if (tally.passes > 0 || (trusts_stored && tally.has_stored_pass)) {
        m_low = index;
        m_has_pass = true;
        m_chance_failures = failures;
      }
    }
    const auto fails = [&](const CommitTally& tally) {
      return tally.failures > 0 || (trusts_stored && tally.has_stored_failure);
    };
    for (m_high = std::min(m_low + 1, bad()); m_high < bad() && !fails(m_tallies[m_high]);) {
      ++m_high;
    }
  }

  // True if the test depends on something that its fingerprint leaves out.
  bool has_refuted_fingerprint() const {
    std::set<std::string_view> passing;
    for (size_t index = 0; index <= bad(); ++index) {
      const CommitTally& tally = m_tallies[index];
      const std::string& fingerprint = m_commits[index].fingerprint;
      if (tally.passes > 0 && !fingerprint.empty()) {
        passing.insert(fingerprint);
      } else if (tally.failures >= failures_needed() && passing.contains(fingerprint)) {
        return true;
      }
    }
    return false;
  }

  // The commits after `low`, up to `high`, that may have changed what the test does.
  std::vector<size_t> changes(size_t low, size_t high) const {
    std::vector<size_t> found;
    for (size_t index = low + 1; index <= high; ++index) {
      if (!m_trusts_fingerprints || may_differ(m_commits[index - 1], m_commits[index])) {
        found.push_back(index);
      }
    }
    return found;
  }

  BisectConclusion conclude(BisectFinding finding, size_t low, size_t high) const {
    BisectConclusion conclusion{finding};
    const std::vector<size_t> relevant = changes(low, high);
    for (size_t index = low + 1; index <= high; ++index) {
      if (relevant.empty() || std::ranges::binary_search(relevant, index)) {
        conclusion.candidates.push_back(m_commits[index].id);
      }
    }
    return conclusion;
  }

  std::optional<BisectStep> check_ends() const {
    const CommitTally& last = m_tallies.back();
    if (last.passes > 0) {
      return conclude(m_chance_failures > 0 ? BisectFinding::flaky : BisectFinding::bad_passes, 0, bad());
    }
    if (last.failures == 0) {
      return last.can_run() ? BisectStep(probe(bad()))
                            : conclude(BisectFinding::bad_untestable, m_low, bad());
    }
    const CommitTally& first = m_tallies.front();
    if (m_has_pass) {
      return std::nullopt;
    }
    if (first.failures >= std::min(k_most_runs_at_good_end, m_confirmations)) {
      return BisectConclusion{BisectFinding::good_fails};
    }
    // If the good end cannot be judged, a pass at a later commit stands in for it.
    return first.can_run() ? std::optional<BisectStep>(probe(0)) : std::nullopt;
  }

  // Commits with one fingerprint are probed as one, until only those on the two sides of a change are left.
  std::optional<BisectProbe> narrow() const {
    const std::vector<size_t> starts = changes(m_low, m_high);
    if (starts.empty()) {
      const CommitTally& low = m_tallies[m_low];
      return m_has_pass && low.passes == 0 ? std::optional(probe(m_low)) : std::nullopt;
    }
    std::vector<bool> is_open;
    for (size_t group = 0; group + 1 < starts.size(); ++group) {
      is_open.push_back(std::all_of(&m_tallies[starts[group]], &m_tallies[starts[group + 1]],
                                    [](const CommitTally& tally) { return tally.can_run(); }));
    }
    if (const auto group = choose_among(is_open)) {
      return probe(starts[*group]);
    }
    if (starts.back() < m_high && m_tallies[starts.back()].can_run()) {
      return probe(starts.back());
    }
    const size_t parent = starts.front() - 1;
    return m_has_pass && m_tallies[parent].passes == 0 && m_tallies[parent].can_run()
               ? std::optional(probe(parent))
               : std::nullopt;
  }

  BisectStep confirm() const {
    const CommitTally& high = m_tallies[m_high];
    if (high.failures < failures_needed()) {
      // A second failure tells most chance failures apart, so the long row is asked for only after it.
      return high.can_run()
                 ? BisectStep(probe(m_high, high.failures < 2 ? 1 : failures_needed() - high.failures))
                 : conclude(BisectFinding::unconfirmed, m_low, bad());
    }
    const CommitTally& low = m_tallies[m_low];
    if (!m_has_pass || m_low + 1 < m_high) {
      return conclude(BisectFinding::untestable, m_low, m_high);
    }
    // The parent comes last. Its passes then also show that the machine has not broken meanwhile.
    if (low.passes < passes_needed()) {
      return low.can_run() ? BisectStep(probe(m_low, passes_needed() - low.passes))
                           : conclude(BisectFinding::untestable, m_low, m_high);
    }
    return conclude(BisectFinding::culprit, m_low, m_high);
  }

  const std::vector<BisectCommit>& m_commits;
  std::vector<CommitTally> m_tallies;
  int m_confirmations;
  size_t m_low = 0;   // the newest commit with a pass, or else the good end
  size_t m_high = 0;  // the oldest commit after it with a failure
  bool m_has_pass = false;
  int m_passes = 0;
  int m_chance_failures = 0;  // those at `m_low` and before it
  bool m_trusts_fingerprints = true;
};

}  // namespace

BisectStep next_bisect_step(const std::vector<BisectCommit>& commits, const std::vector<ProbeResult>& results,
                            int confirmations) {
  return CulpritSearch(commits, results, confirmations).next();
}

size_t count_relevant_commits(const std::vector<BisectCommit>& commits) {
  size_t count = 0;
  for (size_t index = 1; index < commits.size(); ++index) {
    count += may_differ(commits[index - 1], commits[index]) ? 1 : 0;
  }
  return count;
}

}  // namespace proctor
