#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evidence/checkout_view.hpp"
#include "evidence/observation_store.hpp"

namespace proctor {

enum class Match {
  differs,
  holds,
  awaits_step,  // all is the same, but for outputs that a step has yet to make
};

// Compares observed paths with one view of the checkout. It looks at each stored path once, and adds up each
// stored set once, however many tests have it.
class PathStates {
 public:
  // `outputs` are those of all steps.
  PathStates(std::unique_ptr<CheckoutView> view, ObservationStore& store, std::vector<std::string> outputs)
      : m_view(std::move(view)), m_store(store), m_outputs(std::move(outputs)) {}

  Match match(const StoredObservation& observation);
  // Fails if a path cannot be read.
  Result<ObservedState> state_of(const std::vector<ObservedPath>& paths);
  // A digest for each of the paths that exists. That of a folder's names has the folder's path and a slash.
  InputFiles digests_of(const std::vector<ObservedPath>& paths);

  CheckoutView& view() { return *m_view; }

 private:
  using Kind = PathState::Kind;

  // What one use of a path adds to the state of a set.
  struct Term {
    enum Flag : std::uint8_t { known = 1, unreadable = 2, awaited = 4, cache_exists = 8 };
    enum Group : std::uint8_t { sources, outputs, cached };

    StateSum value;
    Group group = sources;
    std::uint8_t flags = 0;  // at least one is set once the term has been worked out
  };
  struct Total {
    std::array<StateSum, 3> sums;  // by group
    std::uint8_t flags = 0;

    void add(const Term& term) {
      sums[term.group] += term.value;
      flags |= term.flags;
    }
  };

  StateSum salted(std::string_view role, const std::string& path, std::string_view content = "");
  bool is_output(const std::string& path) const;
  bool is_replaceable(const std::string& path);
  StateSum name_term(const std::string& path);
  Term listing_term(const std::string& folder);
  Term content_term(const ObservedPath& observed);
  Term term_of(const ObservedPath& observed);
  Total total_of(PathSetId set);

  std::unique_ptr<CheckoutView> m_view;
  ObservationStore& m_store;
  std::vector<std::string> m_outputs;
  // By a path's use, and then its id. Most paths are only read, so their terms lie together in the CPU's
  // cache.
  std::array<std::vector<Term>, k_uses_per_path> m_terms;
  std::map<PathSetId, Total> m_totals;
};

// The fingerprint of an observation, from its key, its part and its state.
std::string observed_fingerprint(const StoredObservation& observation);

// The paths of a stored set, sorted.
Result<std::vector<ObservedPath>> read_paths(ObservationStore& store, PathSetId set);

}  // namespace proctor
