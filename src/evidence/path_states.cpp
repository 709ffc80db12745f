#include "evidence/path_states.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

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

// A listing tells each name's kind too. An output that a step has yet to make is most likely a folder.
StateSum PathStates::name_term(const std::string& path) {
  const Kind kind = m_view->kind(path);
  const Kind expected = kind == Kind::awaited ? Kind::folder : kind;
  return kind == Kind::absent ? StateSum{}
                              : salted("name", path, std::string(1, static_cast<char>(expected)));
}

// It is the sum of the folder's names, so that a made path can take its own name out again.
PathStates::Term PathStates::listing_term(const std::string& folder) {
  const auto names = m_view->names(folder);
  Term term{.value = salted("listed", folder), .flags = names ? Term::known : Term::unreadable};
  for (const std::string& name : names.value_or(std::vector<std::string>{})) {
    if (const std::string path = path_in_folder(folder, name); !m_view->is_exempt(path)) {
      term.value += name_term(path);
    }
  }
  return term;
}

PathStates::Term PathStates::content_term(const ObservedPath& observed) {
  const PathState state = m_view->state(observed.path);
  std::string content(1, static_cast<char>(state.kind));
  if (observed.use != Use::examined) {
    content.append(state.digest.begin(), state.digest.end());
  }
  Term term{.value = salted("content", observed.path, content),
            .flags = state.kind == Kind::unreadable ? Term::unreadable : Term::known};
  if (observed.use == Use::cached) {
    term.group = Term::cached;
    term.flags |= state.kind == Kind::absent ? Term::known : Term::cache_exists;
  }
  return term;
}

bool PathStates::is_replaceable(const std::string& path) {
  const Kind kind = m_view->kind(path);
  return kind == Kind::absent || kind == Kind::file || kind == Kind::awaited;
}

PathStates::Term PathStates::term_of(const ObservedPath& observed) {
  const auto& [path, use] = observed;
  Term term{.flags = Term::known};
  if (use == Use::made) {
    term.value = -name_term(path);
  } else if (use == Use::replaced) {
    term = is_replaceable(path) ? term : content_term(observed);
  } else if (is_output(path) && m_view->kind(path) == Kind::awaited) {
    term.flags = Term::awaited;
  } else {
    term = use == Use::listed ? listing_term(path) : content_term(observed);
  }
  if (term.group == Term::sources && is_output(use == Use::made ? parent_path(path) : path)) {
    term.group = Term::outputs;
  }
  return term;
}

PathStates::Total PathStates::total_of(PathSetId set) {
  const auto uses = m_store.path_set(set);
  if (!uses) {
    return {.flags = Term::unreadable};
  }
  if (const size_t last = uses->empty() ? 0 : uses->back() / k_uses_per_path;
      last >= m_terms.front().size()) {
    std::ranges::for_each(m_terms, [&](std::vector<Term>& terms) { terms.resize(last + 1); });
  }
  Total total;
  for (const PathUse use : *uses) {
    Term& term = m_terms[use % k_uses_per_path][use / k_uses_per_path];
    if (term.flags == 0) {
      const auto path = m_store.path(use);
      term = path ? term_of(*path) : Term{.flags = Term::unreadable};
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
    if (observed.use == Use::replaced && is_replaceable(observed.path)) {
      continue;
    }
    if (observed.use == Use::listed || observed.use == Use::made) {
      const std::string folder = observed.use == Use::made ? parent_path(observed.path) : observed.path;
      listings[folder + "/"] += term_of(observed).value;
    } else if (const PathState state = m_view->state(observed.path); state.kind != Kind::absent) {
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
