#include "waivers/filter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/conventions.hpp"
#include "waivers/bug_reference.hpp"

namespace proctor {
namespace {

bool same_run_of_characters(char a, char b) {
  return is_alphanumeric(a) && is_alphanumeric(b) && is_digit(a) == is_digit(b);
}

bool is_decimal_point(std::string_view text, size_t at) {
  return text[at] == '.' && at > 0 && at + 1 < text.size() && is_digit(text[at - 1]) &&
         is_digit(text[at + 1]);
}

std::string_view without_at_sign(std::string_view owner) {
  return owner.substr(owner.starts_with('@') ? 1 : 0);
}

}  // namespace

bool mentions(const Waiver& waiver, std::string_view bug) {
  const std::string wanted = lower(trim(bug));
  if (!wanted.empty() && std::ranges::all_of(wanted, is_digit)) {
    return refers_to_bug(waiver.reason, wanted) || refers_to_bug(waiver.note, wanted);
  }
  const std::string text = lower(" " + waiver.reason + " \n" + waiver.note + " ");
  for (size_t at = text.find(wanted); !wanted.empty() && at != std::string::npos;
       at = text.find(wanted, at + 1)) {
    if (!is_decimal_point(text, at - 1) && !is_decimal_point(text, at + wanted.size()) &&
        !same_run_of_characters(text[at - 1], wanted.front()) &&
        !same_run_of_characters(wanted.back(), text[at + wanted.size()])) {
      return true;
    }
  }
  return false;
}

std::vector<const Waiver*> WaiverFilter::apply(const Waivers& waivers) const {
  // A test's name may itself hold a `*`, so an exact name is tried before a pattern.
  const bool literal = test && !waivers.naming(*test).empty();
  const auto fits_test = [&](const Waiver& waiver) {
    return literal ? waiver.test == *test
                   : wildcard_match(*test, test->starts_with(k_scope_prefix) ? waiver.name() : waiver.test);
  };
  std::vector<const Waiver*> found;
  for (const Waiver& waiver : waivers.all()) {
    if ((!test || fits_test(waiver)) && (scopes.empty() || any_wildcard_matches(scopes, waiver.scope)) &&
        (!bug || mentions(waiver, *bug)) && (!marker || waiver.marker == marker) &&
        (!owner || equal_ignoring_case(without_at_sign(*owner), without_at_sign(waiver.owner)))) {
      found.push_back(&waiver);
    }
  }
  return found;
}

std::string WaiverFilter::explain_nothing(const Waivers& waivers) const {
  const auto of_test = WaiverFilter{test}.apply(waivers);
  if (test && of_test.empty()) {
    std::vector<std::string> tests(waivers.all().size());
    std::ranges::transform(waivers.all(), tests.begin(), &Waiver::test);
    return fmt::format("no waiver matches '{}'{}", *test,
                       did_you_mean(nearest_names(replace_all(*test, "*", ""), tests)));
  }
  if (bug && WaiverFilter{.bug = bug}.apply(waivers).empty()) {
    return fmt::format("no waiver's reason or comment mentions '{}' as a whole word or as a bug's number",
                       *bug);
  }
  std::vector<std::string> lines;
  for (size_t i = 0; test && i < of_test.size(); ++i) {
    lines.push_back(fmt::format("line {} ({})", of_test[i]->where.line,
                                of_test[i]->scope.empty() ? "no scope" : of_test[i]->scope));
  }
  return "no waiver fits all that was asked" +
         (lines.empty() ? "" : "; the test is in " + join_some(lines, 6));
}

}  // namespace proctor
