#include "schedule/suspect_gpus.hpp"

#include <algorithm>
#include <utility>

namespace proctor {
namespace {

constexpr size_t k_witnesses = 3;
// A sick GPU fails the next test about as quickly as it failed the last one. A failure's outcome waits for
// that only within these limits.
constexpr Seconds k_least_patience{5};
constexpr Seconds k_most_patience{60};
constexpr Seconds k_longest_suspicion{300};
// How long a trial may wait for a free GPU. The suspect is idle meanwhile.
constexpr Seconds k_longest_standstill{600};

}  // namespace

void SuspectGpus::note_failure(const GpuSet& gpus, const std::string& model, size_t peers,
                               const Failure& failure, Seconds duration, Seconds now) {
  for (Suspect& other : m_suspects) {
    for (Failure& earlier : other.failures) {
      if (earlier.unit == failure.unit && !other.gpus.overlaps(gpus)) {
        earlier.passed_elsewhere = false;
      }
    }
  }
  auto suspect = std::ranges::find(m_suspects, gpus, &Suspect::gpus);
  if (suspect == m_suspects.end()) {
    suspect = m_suspects.insert(suspect, {.gpus = gpus, .model = model, .since = now});
  }
  suspect->peers = peers;
  suspect->failures.push_back(failure);
  suspect->last_failure = now;
  suspect->patience = std::clamp(k_least_patience + 2 * duration, suspect->patience, k_most_patience);
  ++m_held[failure.unit];
}

void SuspectGpus::note_pass(const GpuSet& gpus, const std::string& model, UnitId unit) {
  m_any_pass = true;
  std::erase(m_refuted, gpus);
  std::erase_if(m_suspects, [&](const Suspect& suspect) {
    const bool is_cleared = suspect.gpus.host == gpus.host && (suspect.gpus.devices & ~gpus.devices).none();
    if (is_cleared) {
      std::ranges::for_each(suspect.failures, [&](const Failure& failure) { release(failure); });
    }
    return is_cleared;
  });
  for (Suspect& suspect : m_suspects) {
    for (Failure& failure : suspect.failures) {
      if (failure.unit == unit && suspect.model == model) {
        failure.passed_elsewhere = true;
      }
    }
  }
}

void SuspectGpus::note_cross_check(UnitId unit, int attempt, std::optional<bool> passed, Seconds now) {
  const auto suspect = std::ranges::find(m_suspects, std::optional(unit), &Suspect::checking);
  if (suspect == m_suspects.end()) {
    return;
  }
  suspect->checking.reset();
  suspect->since = suspect->last_failure = now;
  if (std::exchange(suspect->is_checked_itself, false)) {
    suspect->convicted = passed == false;
    if (!suspect->convicted) {
      m_refuted.push_back(suspect->gpus);
      dismiss(suspect->gpus);
    }
    return;
  }
  if (passed != true) {
    m_refuted.push_back(suspect->gpus);
  }
  for (Failure& failure : suspect->failures) {
    if (failure.unit == unit) {
      failure.passed_elsewhere = passed == true;
      failure.cross_check = passed.has_value() ? attempt : 0;
    }
  }
}

int SuspectGpus::refutations_of(const GpuSet& gpus) const {
  return static_cast<int>(std::ranges::count(m_refuted, gpus));
}

// If tests fail on most GPUs, the tests are broken.
bool SuspectGpus::stands_out(const Suspect& suspect) const {
  return 2 * m_suspects.size() <= suspect.peers;
}

// One process can fail many tests, for example after an error has broken its CUDA context. So each witness is
// another unit, and has failed in another process.
std::vector<const SuspectGpus::Failure*> SuspectGpus::witnesses(const Suspect& suspect) {
  std::vector<const Failure*> found;
  std::set<UnitId> units;
  std::set<size_t> workers;
  for (const Failure& failure : suspect.failures) {
    if (failure.passed_elsewhere != false && !units.contains(failure.unit) &&
        workers.insert(failure.worker).second) {
      units.insert(failure.unit);
      found.push_back(&failure);
    }
  }
  return found;
}

// Each refutation doubles the failures that a trial takes, so broken tests cause few cross-checks.
bool SuspectGpus::is_on_trial(const Suspect& suspect) const {
  constexpr int k_most_doublings = 20;
  const size_t needed = k_witnesses << std::min(refutations_of(suspect.gpus), k_most_doublings);
  return suspect.checking ||
         (suspect.failures.size() >= needed && stands_out(suspect) && witnesses(suspect).size() >= needed);
}

bool SuspectGpus::has_expired(const Suspect& suspect, Seconds now) const {
  if (is_on_trial(suspect)) {
    return now > suspect.since + k_longest_standstill;
  }
  return now > std::min(suspect.last_failure + suspect.patience, suspect.since + k_longest_suspicion);
}

bool SuspectGpus::wants_new_process(const GpuSet& gpus, size_t worker) const {
  const auto suspect = std::ranges::find(m_suspects, gpus, &Suspect::gpus);
  return suspect != m_suspects.end() &&
         (is_on_trial(*suspect) || (refutations_of(gpus) == 0 && stands_out(*suspect) &&
                                    std::ranges::count(suspect->failures, worker, &Failure::worker) >= 2));
}

Restriction SuspectGpus::elsewhere() const {
  Restriction restriction;
  for (const Suspect& suspect : m_suspects) {
    restriction.excluded[suspect.gpus.host] |= suspect.gpus.devices;
  }
  return restriction;
}

std::optional<SuspectGpus::CrossCheck> SuspectGpus::next_cross_check(const Suspect& suspect) const {
  if (suspect.checking || !m_any_pass || !is_on_trial(suspect)) {
    return std::nullopt;
  }
  auto called = witnesses(suspect);
  const auto has_passed = [](const Failure* failure) { return failure->passed_elsewhere == true; };
  const auto open = std::ranges::partition(called, has_passed).begin();
  if (std::cmp_less(open - called.begin(), k_witnesses)) {
    CrossCheck check{(*open)->unit, elsewhere()};
    check.restriction.model = suspect.model;
    return check;
  }
  const GpuSet& gpus = suspect.gpus;
  return CrossCheck{called.front()->unit, {gpus.host, {{gpus.host, ~gpus.devices}}}};
}

void SuspectGpus::begin(const GpuSet& suspect, const CrossCheck& check, Seconds now) {
  Suspect& accused = *std::ranges::find(m_suspects, suspect, &Suspect::gpus);
  accused.checking = check.unit;
  accused.is_checked_itself = check.restriction.host.has_value();
  accused.since = now;
}

std::vector<SuspectGpus::Failure> SuspectGpus::dismiss(GpuSet gpus) {
  std::vector<Failure> failures;
  std::erase_if(m_suspects, [&](const Suspect& suspect) {
    if (suspect.gpus.overlaps(gpus)) {
      failures.insert(failures.end(), suspect.failures.begin(), suspect.failures.end());
    }
    return suspect.gpus.overlaps(gpus);
  });
  std::ranges::for_each(failures, [&](const Failure& failure) { release(failure); });
  return failures;
}

void SuspectGpus::release(const Failure& failure) {
  if (--m_held.at(failure.unit) == 0) {
    m_held.erase(failure.unit);
    m_released.insert(failure.unit);
  }
}

std::set<UnitId> SuspectGpus::take_released() {
  return std::exchange(m_released, {});
}

}  // namespace proctor
