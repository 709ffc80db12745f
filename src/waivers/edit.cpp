#include "waivers/edit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "waivers/order.hpp"

namespace proctor {
namespace {

// How many lines stay above a waiver that sorts first: a comment right above the first waiver is that
// waiver's, unless it heads the file.
size_t place_before_first(const std::vector<TextLine>& lines, const Waiver& first) {
  const auto own = static_cast<size_t>(first.where.line - 1);
  size_t place = own;
  while (place > 0 && trim(lines[place - 1].text).starts_with('#')) {
    --place;
  }
  return place == 0 ? own : place;
}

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

Waivers waivers_in(const TextFile& file, const std::string& name) {
  Diagnostics ignored;
  return parse_waivers({name, file.text()}, ignored);
}

void insert_waivers(TextFile& file, std::vector<Waiver> waivers) {
  const Waivers present = waivers_in(file, "");
  const auto all = sortable(present);
  const auto orders = orders_of(all);
  const auto key = [&](const Waiver& waiver) { return sort_key(waiver, orders.front()); };
  if (!orders.empty()) {
    std::ranges::stable_sort(waivers, {}, key);
  }
  std::vector<std::vector<TextLine>> added(file.lines().size() + 1);  // by the number of old lines above
  for (const Waiver& waiver : waivers) {
    size_t place = file.lines().size();
    if (!orders.empty() && !all.empty()) {
      const auto next = std::ranges::upper_bound(all, key(waiver), {}, key);
      place = next == all.begin() ? place_before_first(file.lines(), all.front())
                                  : static_cast<size_t>(std::prev(next)->where.line);
    }
    for (const Waiver* other : present.naming(waiver.test)) {
      if ((other->scope.empty() || other->scope == waiver.scope) && other->marker != waiver.marker) {
        place = std::max(place, static_cast<size_t>(other->where.line));
      }
    }
    added[place].push_back(TextLine::fresh(waiver.line));
  }
  std::vector<TextLine> lines = std::move(added.front());
  for (size_t i = 0; i < file.lines().size(); ++i) {
    lines.push_back(file.lines()[i]);
    lines.insert(lines.end(), added[i + 1].begin(), added[i + 1].end());
  }
  file.set_lines(std::move(lines));
}

void erase_waivers(TextFile& file, const std::vector<const Waiver*>& waivers) {
  LineEdits edits;
  for (const Waiver* waiver : waivers) {
    edits[waiver->where.line] = std::nullopt;
  }
  file.edit(edits);
}

bool mentions(const Waiver& waiver, std::string_view bug) {
  const std::string text = lower(" " + waiver.reason + " \n" + waiver.note + " ");
  const std::string wanted = lower(trim(bug));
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
  // A test's own name may hold a star.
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
    return fmt::format("no waiver's reason or comment mentions '{}' as a whole word or number", *bug);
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
