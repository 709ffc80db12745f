#include "report/html/waivers_html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/html/page_parts.hpp"
#include "waivers/audit.hpp"
#include "waivers/owners.hpp"

namespace proctor {

extern const std::string_view k_waivers_html;

namespace {

constexpr size_t k_waivers_per_page = 200;
constexpr size_t k_most_owner_rows = 200;
constexpr std::chrono::days k_soon{14};
// No owner has a space in its name, so this cannot be mistaken for one.
constexpr const char* k_no_owner = "no owner";

using WaiverRows = std::vector<const WaiverRow*>;

std::string owner_id(const Waiver& waiver) {
  const std::string owner = normal_owner(waiver.owner);
  return owner.empty() ? k_no_owner : owner;
}

bool has_expiry(const Waiver& waiver, std::string_view expiry, Date today) {
  const bool is_expired = has_expired(waiver.expires, today);
  return expiry == "expired" ? is_expired
         : expiry == "soon"
             ? !is_expired && has_expired(waiver.expires, today + k_soon + std::chrono::days(1))
         : expiry == "never" ? !parse_date(waiver.expires)
                             : true;
}

bool has_word(const Waiver& waiver, std::string_view word, Date today) {
  return equal_ignoring_case(word, "expired") ? has_expired(waiver.expires, today)
                                              : contains(lower(waiver.line), lower(word)) ||
                                                    (!waiver.owner.empty() && same_owner(word, waiver.owner));
}

bool passes_filter(const Waiver& waiver, const WaiverPageFilter& filter, Date today) {
  return (filter.owner.empty() || same_owner(filter.owner, owner_id(waiver))) &&
         has_expiry(waiver, filter.expiry, today) &&
         std::ranges::all_of(split(filter.text, ' '), [&](std::string_view word) {
           return word.empty() || has_word(waiver, word, today);
         });
}

std::string age_of(const WaiverRow& row, Date today) {
  return row.added
             ? counted(static_cast<size_t>(std::max(today - *row.added, Date::duration(0)).count()), "day")
             : "";
}

struct OwnerTotals {
  const WaiverRow* oldest = nullptr;
  size_t count = 0;
  size_t expired = 0;
  std::map<std::string, size_t> spellings;

  // The most frequent spelling.
  std::string name() const {
    return std::ranges::max_element(spellings, {}, [](const auto& spelling) { return spelling.second; })
        ->first;
  }
};

using TotalsByOwner = std::map<std::string, OwnerTotals>;

TotalsByOwner totals_by_owner(const WaiverRows& oldest_first, Date today) {
  TotalsByOwner owners;
  for (const WaiverRow* row : oldest_first) {
    const std::string id = owner_id(row->waiver);
    OwnerTotals& totals = owners.try_emplace(id, OwnerTotals{row}).first->second;
    ++totals.count;
    ++totals.spellings[id == k_no_owner ? id : row->waiver.owner];
    totals.expired += has_expired(row->waiver.expires, today) ? 1 : 0;
  }
  return owners;
}

// The owners with the most waivers come first.
Json owners_view(const TotalsByOwner& owners, Date today) {
  std::vector<const TotalsByOwner::value_type*> sorted;
  sorted.reserve(owners.size());
  for (const auto& owner : owners) {
    sorted.push_back(&owner);
  }
  std::ranges::stable_sort(sorted, std::greater<>(), [](const auto* owner) { return owner->second.count; });
  sorted.resize(std::min(sorted.size(), k_most_owner_rows));
  Json view = Json::array();
  for (const auto* owner : sorted) {
    const auto& [id, totals] = *owner;
    view.push_back({{"owner", totals.name()},
                    {"href", query_string({{"owner", id}})},
                    {"count", with_commas(totals.count)},
                    {"oldest", age_of(*totals.oldest, today)},
                    {"expired", totals.expired > 0 ? with_commas(totals.expired) : ""},
                    {"expired_href", query_string({{"owner", id}, {"expiry", "expired"}})}});
  }
  return view;
}

Json owner_options(const TotalsByOwner& owners, const std::string& chosen) {
  Json options = Json::array();
  for (const auto& [id, totals] : owners) {
    options.push_back({{"value", id}, {"text", totals.name()}, {"selected", same_owner(id, chosen)}});
  }
  if (!chosen.empty() && !owners.contains(normal_owner(chosen))) {
    options.push_back({{"value", chosen}, {"text", chosen}, {"selected", true}});
  }
  return options;
}

Json expiries_view(const WaiverRows& rows, const WaiversView& view) {
  struct Expiry {
    const char* value;
    const char* text;
    const char* tone;
  };
  constexpr std::array k_expiries{Expiry{"expired", "expired", "bad"},
                                  Expiry{"soon", "due within 14 days", "warn"},
                                  Expiry{"never", "without a date", "quiet"}};
  Json expiries = Json::array();
  for (const Expiry& expiry : k_expiries) {
    const auto count = static_cast<size_t>(std::ranges::count_if(
        rows, [&](const WaiverRow* row) { return has_expiry(row->waiver, expiry.value, view.today); }));
    expiries.push_back({{"value", expiry.value},
                        {"text", expiry.text},
                        {"tone", count > 0 ? expiry.tone : "quiet"},
                        {"count", with_commas(count)},
                        {"selected", view.filter.expiry == expiry.value}});
  }
  return expiries;
}

// Of the lines of one test, the last one in scope decides.
std::string effect_of_later_lines(const WaiverRow& row, std::span<const WaiverRow> all) {
  const Waiver& waiver = row.waiver;
  std::vector<std::string> exceptions;
  for (const WaiverRow& next : all.subspan(static_cast<size_t>(&row - all.data()) + 1)) {
    const Waiver& later = next.waiver;
    if (later.test != waiver.test) {
      continue;
    }
    if (later.scope.empty() || later.scope == waiver.scope) {
      return fmt::format("no effect: line {} {} it", later.where.line, later.marker ? "replaces" : "cancels");
    }
    if (waiver.scope.empty() && !later.marker) {
      exceptions.push_back(later.scope);
    }
  }
  return exceptions.empty() ? "" : "except on " + join(exceptions, ", ");
}

Json waiver_row_view(const WaiverRow& row, const WaiversView& view, const TotalsByOwner& owners) {
  const Waiver& waiver = row.waiver;
  return {{"line", waiver.where.line},
          {"scope", waiver.scope},
          {"effect", effect_of_later_lines(row, view.rows)},
          {"test", waiver.test},
          {"test_href", view.history_path + query_string({{"test", waiver.test}, {"match", "exact"}})},
          {"marker", to_string(waiver.marker.value_or(Marker::skip))},
          {"reason", linked_text_view(view.forge, waiver.reason)},
          {"comment", linked_text_view(view.forge, waiver.note)},
          {"owner", owners.at(owner_id(waiver)).name()},
          {"expires", waiver.expires},
          {"expired", has_expired(waiver.expires, view.today)},
          {"bad_date", !waiver.expires.empty() && !parse_date(waiver.expires)},
          {"added", row.added ? format_date(*row.added) : ""},
          {"added_href", view.forge.commit(row.added_in)},
          {"age", age_of(row, view.today)}};
}

}  // namespace

std::string waivers_html(const WaiversView& view, const Navigation& navigation) {
  const WaiverPageFilter& filter = view.filter;
  WaiverRows all;
  for (const WaiverRow& row : view.rows) {
    if (row.waiver.marker) {
      all.push_back(&row);
    }
  }
  std::ranges::stable_sort(all, {}, [](const WaiverRow* row) { return row->added.value_or(Date::max()); });
  const TotalsByOwner owners = totals_by_owner(all, view.today);
  WaiverRows matching = all;
  std::erase_if(matching,
                [&](const WaiverRow* row) { return !passes_filter(row->waiver, filter, view.today); });
  ListPage page = list_page(
      matching.size(), k_waivers_per_page,
      {{"text", filter.text}, {"owner", filter.owner}, {"expiry", filter.expiry}, {"page", filter.page}},
      "page", "waivers");
  Json rows = Json::array();
  for (size_t i = page.begin; i < page.end; ++i) {
    rows.push_back(waiver_row_view(*matching[i], view, owners));
  }
  return render_page({.title = "Waivers · " + view.repository,
                      .navigation = navigation,
                      .body = k_waivers_html,
                      .view = {{"repository", view.repository},
                               {"branch", view.branch},
                               {"commit", commit_link_view(view.forge, view.commit)},
                               {"note", view.note},
                               {"is_checking", view.is_checking},
                               {"total", all.empty() ? "" : with_commas(all.size())},
                               {"shown", matching.size() == all.size() ? "" : with_commas(matching.size())},
                               {"search", filter.text},
                               {"expiries", expiries_view(all, view)},
                               {"owners", owners_view(owners, view.today)},
                               {"owner_options", owner_options(owners, filter.owner)},
                               {"has_rows", !matching.empty()},
                               {"rows", std::move(rows)},
                               {"pager", std::move(page.pager)}},
                      .live = true});
}

}  // namespace proctor
