#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/date.hpp"
#include "plan/test_names.hpp"

namespace proctor {

// Selects lines of a waive file. A criterion that is not set matches every line, and one with several values
// matches a line that fits any of them.
struct WaiverFilter {
  std::vector<std::string> tests;   // as typed, with or without a scope
  std::vector<std::string> scopes;  // as typed; an empty string matches the lines without a scope
  std::vector<std::string> bugs;
  std::optional<std::string> owner;
  std::optional<Marker> marker;
  // If both of these are set, a line needs to be only one of the two.
  bool expired = false;
  bool dead = false;

  // True if the filter says which waivers are meant, and not only on which hardware.
  bool names_waivers() const { return !tests.empty() || !bugs.empty() || expired || dead; }
};

// Applies filters to the waivers of the resolver's catalog.
class WaiverSearch {
 public:
  WaiverSearch(const TestResolver& resolver, Date today);

  // The lines are in the file's order. A line has a scope if it is written with it, or if it applies only on
  // that hardware.
  std::vector<const Waiver*> find(const WaiverFilter& filter) const;
  // Returns a message, with suggestions, for each of the filter's tests and bugs that no line has.
  std::vector<std::string> unmatched(const WaiverFilter& filter) const;
  // Says why `find` returns nothing.
  std::string explain_nothing(const WaiverFilter& filter) const;
  // Returns the scopes that the filter's hardware stands for in this project.
  std::vector<std::string> hardware(const WaiverFilter& filter) const;

 private:
  std::vector<const Waiver*> lines_of_test(const std::string& typed) const;
  bool applies_only_on(const std::vector<std::string>& scopes, const Waiver& waiver) const;
  bool is_dead(const Waiver& waiver) const;

  const TestResolver& m_resolver;
  const TestIndex& m_index;
  const Waivers& m_waivers;
  Date m_today;
  std::vector<std::string> m_tests;  // of each line
};

// True if the reason or the comment holds `bug`, in any letter case. Part of a longer number or word does not
// count. If `bug` is only a number, it must be written as a reference to a bug.
bool mentions(const Waiver& waiver, std::string_view bug);

}  // namespace proctor
