#include "evidence/path_states.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "evidence/fingerprint.hpp"

namespace proctor {
namespace {

using Use = ObservedPath::Use;

FileDigest as_digest(const StateSum& sum) {
  FileDigest digest{};
  std::memcpy(digest.data(), &sum, sizeof(sum));
  return digest;
}

std::string sum_text(const StateSum& sum) {
  return fmt::format("{:x} {:x}", sum.high, sum.low);
}

}  // namespace

StateSum PathStates::salted(std::string_view role, const std::string& path, std::string_view content) {
  constexpr size_t k_digits = 16;
  constexpr int k_hexadecimal = 16;
  const std::string digest =
      sha256(term_value({m_store.salt(), std::string(role), path, std::string(content)}));
  StateSum sum;
  std::from_chars(digest.data(), digest.data() + k_digits, sum.high, k_hexadecimal);
  std::from_chars(digest.data() + k_digits, digest.data() + 2 * k_digits, sum.low, k_hexadecimal);
  return sum;
}

bool PathStates::is_output(const std::string& path) const {
  return std::ranges::any_of(m_outputs,
                             [&](const std::string& output) { return is_at_or_below(path, output); });
}

// A folder's term is the sum of its names, so that a made path can take its own name out again.
PathStates::Term PathStates::term_of(const ObservedPath& observed) {
  const std::string& path = observed.path;
  const PathState state = m_view->state(path);
  const bool exists = state.kind != PathState::Kind::absent;
  Term term{.group = is_output(observed.use == Use::made ? parent_path(path) : path) ? Term::outputs
                                                                                     : Term::sources,
            .flags = Term::known};
  if (observed.use == Use::made) {
    term.value = exists ? -salted("name", path) : StateSum{};
  } else if (state.kind == PathState::Kind::awaited) {
    term.flags |= Term::awaited;
  } else if (observed.use == Use::listed) {
    const auto names = m_view->names(path);
    term.flags |= names ? 0 : Term::unreadable;
    term.value = salted("listed", path);
    for (const std::string& name : names.value_or(std::vector<std::string>{})) {
      if (const std::string inner = path_in_folder(path, name); !m_view->is_exempt(inner)) {
        term.value += salted("name", inner);
      }
    }
  } else {
    std::string content(1, static_cast<char>(state.kind));
    if (observed.use != Use::examined) {
      content.append(state.digest.begin(), state.digest.end());
    }
    term.value = salted("content", path, content);
    term.flags |= state.kind == PathState::Kind::unreadable ? Term::unreadable : 0;
    if (observed.use == Use::cached) {
      term.group = Term::cached;
      term.flags |= exists ? Term::cache_exists : 0;
    }
  }
  return term;
}

PathStates::Total PathStates::total_of(PathSetId set) {
  const auto uses = m_store.path_set(set);
  if (!uses) {
    return {.flags = Term::unreadable};
  }
  if (!uses->empty() && uses->back() >= m_terms.size()) {
    m_terms.resize(size_t{uses->back()} + 1);
  }
  Total total;
  for (const PathUse use : *uses) {
    Term& term = m_terms[use];
    if (term.flags == 0) {
      const auto path = m_store.path(use);
      term = path ? term_of(*path) : Term{.flags = Term::known | Term::unreadable};
    }
    total.add(term);
  }
  return total;
}

Match PathStates::match(const StoredObservation& observation) {
  if (!observation.doubt.empty()) {
    return Match::differs;
  }
  auto known = m_totals.find(observation.paths);
  if (known == m_totals.end()) {
    known = m_totals.emplace(observation.paths, total_of(observation.paths)).first;
  }
  const auto& [sums, flags] = known->second;
  const ObservedState& then = observation.state;
  if ((flags & Term::unreadable) != 0 || sums[Term::sources] != then.sources) {
    return Match::differs;
  }
  if ((flags & Term::awaited) != 0) {
    return Match::awaits_step;
  }
  const bool is_cache_sound = (flags & Term::cache_exists) == 0 || sums[Term::cached] == then.cached;
  return is_cache_sound && sums[Term::outputs] == then.outputs ? Match::holds : Match::differs;
}

Result<ObservedState> PathStates::state_of(const std::vector<ObservedPath>& paths) {
  Total total;
  for (const ObservedPath& path : paths) {
    total.add(term_of(path));
    if ((total.flags & Term::unreadable) != 0) {
      return fail(ErrorKind::unavailable, printable_line(path.path) + " cannot be read");
    }
  }
  return ObservedState{total.sums[Term::sources], total.sums[Term::outputs], total.sums[Term::cached]};
}

InputFiles PathStates::digests_of(const std::vector<ObservedPath>& paths) {
  std::map<std::string, StateSum> listings;
  std::map<std::string, FileDigest> digests;
  for (const ObservedPath& observed : paths) {
    if (observed.use == Use::listed || observed.use == Use::made) {
      const std::string folder = observed.use == Use::made ? parent_path(observed.path) : observed.path;
      listings[folder + "/"] += term_of(observed).value;
    } else if (const PathState state = m_view->state(observed.path); state.kind != PathState::Kind::absent) {
      digests[observed.path] = observed.use == Use::examined ? FileDigest{} : state.digest;
    }
  }
  for (const auto& [folder, sum] : listings) {
    digests[folder] = as_digest(sum);
  }
  const auto snapshot = std::make_shared<Snapshot>();
  for (const auto& [path, digest] : digests) {
    snapshot->files.push_back({path, digest});
  }
  return InputFiles(snapshot);
}

std::string observed_fingerprint(const StoredObservation& observation) {
  const ObservedState& state = observation.state;
  return fingerprint_digest({"observed", observation.key, observation.part, sum_text(state.sources),
                             sum_text(state.outputs), sum_text(state.cached)});
}

Result<std::vector<ObservedPath>> read_paths(ObservationStore& store, PathSetId set) {
  const auto uses = store.path_set(set);
  if (!uses) {
    return fail(uses.error());
  }
  std::vector<ObservedPath> paths;
  paths.reserve(uses->size());
  for (const PathUse use : *uses) {
    auto path = store.path(use);
    if (!path) {
      return fail(path.error());
    }
    paths.push_back(std::move(*path));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace proctor
