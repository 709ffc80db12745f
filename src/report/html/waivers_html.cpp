#include "report/html/waivers_html.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "waivers/audit.hpp"

namespace proctor {

extern const std::string_view k_waivers_html;

namespace {

constexpr const char* k_no_owner = "no owner";

std::string age_of(const WaiverRow& row, Date today) {
  return row.added
             ? counted(static_cast<size_t>(std::max(today - *row.added, Date::duration(0)).count()), "day")
             : "";
}

std::string owner_of(const WaiverRow& row) {
  return row.owner.empty() ? k_no_owner : row.owner;
}

// The owners with the most waivers come first.
Json owners_view(const std::vector<WaiverRow>& oldest_first, Date today) {
  struct Owner {
    const WaiverRow* oldest = nullptr;
    size_t count = 0;
    size_t expired = 0;
  };
  std::map<std::string, size_t> indices;
  std::vector<Owner> owners;
  for (const WaiverRow& row : oldest_first) {
    const auto [index, inserted] = indices.emplace(owner_of(row), owners.size());
    Owner& owner = inserted ? owners.emplace_back(Owner{&row}) : owners[index->second];
    ++owner.count;
    owner.expired += has_expired(row.expires, today) ? 1 : 0;
  }
  std::ranges::stable_sort(owners, std::greater<>(), &Owner::count);
  Json view = Json::array();
  for (const Owner& owner : owners) {
    view.push_back({{"owner", owner_of(*owner.oldest)},
                    {"count", with_commas(owner.count)},
                    {"oldest", age_of(*owner.oldest, today)},
                    {"expired", owner.expired > 0 ? with_commas(owner.expired) : ""}});
  }
  return view;
}

}  // namespace

std::string waivers_html(const WaiversView& view, const Navigation& navigation) {
  auto sorted = view.rows;
  std::ranges::stable_sort(sorted, {}, [](const WaiverRow& row) { return row.added.value_or(Date::max()); });
  Json rows = Json::array();
  for (const WaiverRow& row : sorted) {
    rows.push_back({{"scope", row.scope},
                    {"test", row.test},
                    {"href", link_to(view.history_prefix, row.test)},
                    {"marker", row.marker},
                    {"reason", row.reason},
                    {"owner", owner_of(row)},
                    {"expires", row.expires},
                    {"expired", has_expired(row.expires, view.today)},
                    {"added", row.added ? format_date(*row.added) : ""},
                    {"age", age_of(row, view.today)}});
  }
  return render_page({"Waivers",
                      navigation,
                      k_waivers_html,
                      {{"source", view.source},
                       {"total", sorted.empty() ? "" : with_commas(sorted.size())},
                       {"owners", owners_view(sorted, view.today)},
                       {"rows", std::move(rows)}}});
}

}  // namespace proctor
