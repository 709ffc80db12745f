#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cli/waiver_output.hpp"
#include "plan/selection.hpp"
#include "report/terminal.hpp"
#include "waivers/audit.hpp"

namespace proctor {
namespace {

class WaiveListCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    constexpr int k_most_days = 100'000;
    auto options = waiver_filter_options(m_filter);
    options.insert(
        options.end(),
        {text_option("--owner", "NAME", "Only this owner's", m_filter.owner),
         {"--marker", "SKIP|XFAIL|UNSTABLE", "Only those with this marker",
          [this](const std::string& text) { return take_marker(text); }},
         text_option("--stage", "STAGE", "Only those that apply in this stage, or in those of a pattern",
                     m_stage),
         switch_option("--expired", "Only those past their date", m_expired),
         count_option("--older-than", "Only those added more than N days ago", k_most_days, m_older_than),
         json_option(m_json)});
    return {"waive list", "List waivers, with their age from git", options};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(invocation.project, diagnostics);
    const FileHistory history = waive_file_history(invocation.project, catalog, diagnostics);
    auto waivers = m_filter.apply(catalog.waivers);
    if (m_filter.test && waivers.empty()) {
      m_filter.test = "*" + *m_filter.test + "*";
      waivers = m_filter.apply(catalog.waivers);
    }
    if (m_stage && !diagnostics.has_errors()) {
      keep_in_stage(catalog, waivers, diagnostics);
    }
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    m_commits = introducing_commits(history, catalog.waivers);
    std::erase_if(waivers, [&](const Waiver* waiver) {
      return (m_expired && !has_expired(waiver->expires, m_today)) ||
             (m_older_than && age(waiver).value_or(0) <= *m_older_than);
    });
    if (m_json) {
      print_json({{"waivers", as_json(waivers)}});
    } else {
      print_data(as_table(waivers));
      print_note(fmt::format("{} of {} in {}.\n", waivers.size(),
                             counted(catalog.waivers.all().size(), "waiver"),
                             printable_line(waive_file_name(catalog.config))));
    }
    return ExitCode::ok;
  }

 private:
  Result<> take_marker(const std::string& text) {
    for (const Marker marker : {Marker::skip, Marker::xfail, Marker::unstable}) {
      if (equal_ignoring_case(text, to_string(marker))) {
        m_filter.marker = marker;
        return {};
      }
    }
    return fail(fmt::format("takes SKIP, XFAIL or UNSTABLE, not '{}'", text));
  }

  void keep_in_stage(const Catalog& catalog, std::vector<const Waiver*>& waivers,
                     Diagnostics& diagnostics) const {
    Diagnostics mistakes;
    const Selection selection = select_stages(catalog, {.stage_list = {*m_stage}}, {}, mistakes);
    for (const Diagnostic& mistake : mistakes.all()) {
      diagnostics.error({}, replace_all(mistake.message, "--stage-list", "--stage"));
    }
    const TestIndex index(catalog);
    std::erase_if(waivers, [&](const Waiver* waiver) {
      return std::ranges::none_of(spots_of(index, *waiver), [&](const Spot& spot) {
        return selection.choices[spot.placement->stage].has_value();
      });
    });
  }

  std::optional<long long> age(const Waiver* waiver) const {
    const auto added = m_commits.find(waiver);
    return added == m_commits.end()
               ? std::nullopt
               : std::optional<long long>((m_today - date_of(added->second->written)).count());
  }

  Json as_json(const std::vector<const Waiver*>& waivers) const {
    Json array = Json::array();
    for (const Waiver* waiver : waivers) {
      Json& item = array.emplace_back(waiver_json(*waiver));
      item["expired"] = has_expired(waiver->expires, m_today);
      item["age_days"] = to_json_value(age(waiver));
      item["added"] = m_commits.contains(waiver) ? commit_json(*m_commits.at(waiver)) : Json();
    }
    return array;
  }

  // The test comes last, since its name may run to hundreds of characters. A column without values is left
  // out.
  std::string as_table(const std::vector<const Waiver*>& waivers) const {
    constexpr size_t k_longest_reason = 48;
    std::vector<std::vector<std::string>> rows{
        {"Line", "Marker", "Scope", "Age", "Owner", "Expires", "Reason", "Test"}};
    for (const Waiver* waiver : waivers) {
      auto& row = rows.emplace_back(std::vector<std::string>{
          std::to_string(waiver->where.line), waiver->marker ? std::string(to_string(*waiver->marker)) : "",
          waiver->scope, age(waiver) ? fmt::format("{}d", *age(waiver)) : "", waiver->owner,
          waiver->expires + (has_expired(waiver->expires, m_today) ? " (expired)" : ""),
          abridged(waiver->reason.empty() ? waiver->note : waiver->reason, k_longest_reason), waiver->test});
      std::ranges::transform(row, row.begin(), printable_line);
    }
    for (size_t column = 0; column < rows.front().size(); ++column) {
      const bool used =
          std::any_of(rows.begin() + 1, rows.end(), [&](const auto& row) { return !row[column].empty(); });
      for (auto& row : rows) {
        row[column] = !used ? "" : row[column].empty() ? "-" : row[column];
      }
    }
    return waivers.empty() ? "" : format_table(rows);
  }

  WaiverFilter m_filter;
  std::optional<std::string> m_stage;
  std::optional<int> m_older_than;
  bool m_expired = false;
  bool m_json = false;
  Date m_today = date_of(wall_now());
  CommitByWaiver m_commits;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_list_command() {
  return std::make_unique<WaiveListCommand>();
}

}  // namespace proctor
