#include "report/html/gate_html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/html/page_parts.hpp"
#include "report/html/text_views.hpp"

namespace proctor {

extern const std::string_view k_gate_html;

namespace {

constexpr size_t k_gate_page_rows = 100;
constexpr size_t k_most_proving_runs = 8;
// The name and the tone of each GateRowState.
constexpr std::array<std::pair<const char*, const char*>, 5> k_gate_states{
    {{"failed", "bad"}, {"missing", "warn"}, {"flaky", "warn"}, {"excused", "quiet"}, {"proven", "good"}}};

const char* gate_state_name(GateRowState state) {
  return k_gate_states.at(static_cast<size_t>(state)).first;
}

Json gate_badge(GateRowState state) {
  return {{"text", gate_state_name(state)}, {"tone", k_gate_states.at(static_cast<size_t>(state)).second}};
}

Json status_badge(const std::string& status) {
  return {{"text", status},
          {"tone", status == "success"   ? "good"
                   : status == "failure" ? "bad"
                   : status == "pending" ? "busy"
                   : status == "error"   ? "warn"
                                         : "quiet"}};
}

QueryParameters gate_query(const GateFilter& filter) {
  return {{"text", filter.text}, {"state", filter.state}, {"stage", filter.stage}, {"page", filter.page}};
}

std::string gate_address(const GateFilter& filter) {
  return query_string(gate_query(filter)) + "#tests";
}

// A flaky test counts as proven too, if it has passed in the end.
bool has_state(const GateRow& row, std::string_view state) {
  return state == "required"
             ? row.required
             : state == gate_state_name(row.state) ||
                   (state == "proven" && row.state == GateRowState::flaky && row.proven_by != 0);
}

size_t count_state(const std::vector<const GateRow*>& rows, std::string_view state) {
  return static_cast<size_t>(
      std::ranges::count_if(rows, [&](const GateRow* row) { return has_state(*row, state); }));
}

Json gate_tiles(const std::vector<const GateRow*>& rows) {
  Json tiles = Json::array();
  const auto add = [&](const char* state, const char* tone) {
    if (const size_t count = count_state(rows, state); count > 0) {
      tiles.push_back({{"text", state},
                       {"tone", tone},
                       {"count", with_commas(count)},
                       {"href", gate_address({.state = state})}});
    }
  };
  add("required", "quiet");
  for (const auto& [state, tone] : k_gate_states) {
    add(state, tone);
  }
  return tiles;
}

std::vector<PageLink> proving_runs(const std::vector<const GateRow*>& rows, const LinkPrefixes& links) {
  std::set<RunId, std::greater<>> runs;
  for (const GateRow* row : rows) {
    runs.insert(row->proven_by);
  }
  runs.erase(0);
  std::vector<PageLink> pieces;
  for (const RunId run : runs) {
    if (pieces.size() >= 2 * k_most_proving_runs) {
      pieces.push_back({fmt::format(" and {} more", runs.size() - k_most_proving_runs)});
      break;
    }
    pieces.push_back({pieces.empty() ? "" : ", "});
    pieces.push_back({fmt::format("run {}", run), link_to(links.run, std::to_string(run))});
  }
  return pieces;
}

// `rows` starts with the one that needs the most attention.
Json gate_stage_view(const GatePage& gate, const std::string& name, const std::vector<const GateRow*>& rows) {
  std::vector<std::string> tally{fmt::format("{} of {} proven", with_commas(count_state(rows, "proven")),
                                             with_commas(count_state(rows, "required")))};
  if (count_state(rows, "required") == 0) {
    tally = {"none"};
  }
  for (const char* state : {"failed", "missing", "flaky", "excused"}) {
    if (const size_t count = count_state(rows, state); count > 0) {
      tally.push_back(fmt::format("{} {}", with_commas(count), state));
    }
  }
  const bool is_lacking = std::ranges::count(gate.lacking_stages, name) > 0;
  const bool is_skipped = std::ranges::count(gate.skipped_stages, name) > 0;
  return {
      {"name", name},
      {"href", rows.empty() ? "" : gate_address({.stage = name})},
      {"badge", is_lacking   ? Json{{"text", "lacking"}, {"tone", "bad"}}
                : is_skipped ? Json{{"text", "only skipped"}, {"tone", "warn"}}
                             : gate_badge(rows.front()->state)},
      {"tally", is_lacking && rows.empty() ? "The target branch requires this stage." : join(tally, ", ")},
      {"has_proof", count_state(rows, "proven") > 0},
      {"runs", pieces_view(proving_runs(rows, gate.links))}};
}

Json gate_stages(const GatePage& gate, const std::vector<const GateRow*>& rows) {
  std::map<std::string, std::vector<const GateRow*>> by_stage;
  std::vector<std::string> order;
  const auto rows_of = [&](const std::string& name) -> auto& {
    const auto [found, is_new] = by_stage.try_emplace(name);
    if (is_new) {
      order.push_back(name);
    }
    return found->second;
  };
  std::ranges::for_each(gate.lacking_stages, rows_of);
  for (const GateRow* row : rows) {
    rows_of(row->stage).push_back(row);
  }
  Json stages = Json::array();
  for (const std::string& name : order) {
    stages.push_back(gate_stage_view(gate, name, by_stage[name]));
  }
  return stages;
}

Json gate_row_view(const GateRow& row, const LinkPrefixes& links) {
  return {{"badge", gate_badge(row.state)},
          {"name", row.test.empty() ? "the step" : row.test},
          {"href", row.test.empty() ? "" : link_to(links.history, row.test)},
          {"stage", row.stage + (row.share.empty() ? "" : ", " + row.share)},
          {"evidence", pieces_view(row.evidence)},
          {"error", row.error}};
}

void add_gate_tests(Json& view, const GatePage& gate, std::vector<const GateRow*> rows) {
  const GateFilter& filter = gate.filter;
  const std::string wanted = lower(filter.text);
  const size_t all = rows.size();
  std::erase_if(rows, [&](const GateRow* row) {
    return (!filter.state.empty() && !has_state(*row, filter.state)) ||
           (!filter.stage.empty() && row->stage != filter.stage) ||
           (!wanted.empty() && !contains(lower(row->test), wanted));
  });
  ListPage page = list_page(rows.size(), k_gate_page_rows, gate_query(filter), "page", "tests");
  view["matching"] = fmt::format("{} of {}", with_commas(rows.size()), with_commas(all));
  view["pager"] = std::move(page.pager);
  view["tests"] = Json::array();
  for (size_t i = page.begin; i < page.end; ++i) {
    view["tests"].push_back(gate_row_view(*rows[i], gate.links));
  }
}

void add_gate_options(Json& view, const GateFilter& filter) {
  view["filter_text"] = filter.text;
  std::vector<std::string> states{"required"};
  for (const auto& [state, tone] : k_gate_states) {
    states.emplace_back(state);
  }
  view["state_options"] = options_view(states, filter.state);
  std::vector<std::string> stages;
  for (const Json& stage : view["stages"]) {
    stages.push_back(stage["name"].get<std::string>());
  }
  view["stage_options"] = options_view(stages, filter.stage);
}

Json gate_runs(const GatePage& gate) {
  Json runs = Json::array();
  for (const GateRun& run : gate.runs) {
    runs.push_back({{"run", run.id},
                    {"href", link_to(gate.links.run, std::to_string(run.id))},
                    {"badge", badge_view(run.state)},
                    {"command", run.command},
                    {"user", run.user},
                    {"commit", run.commit.label},
                    {"commit_href", run.commit.href},
                    {"time", page_time(run.requested)}});
  }
  return runs;
}

}  // namespace

std::string gate_html(const GatePage& gate, const Navigation& navigation) {
  std::vector<const GateRow*> rows(gate.rows.size());
  std::ranges::transform(gate.rows, rows.begin(), [](const GateRow& row) { return &row; });
  std::ranges::stable_sort(rows, {}, &GateRow::state);
  Json view{{"repository", gate.repository},
            {"pull", gate.pull},
            {"title", gate.title},
            {"status", status_badge(gate.status)},
            {"overridden", gate.overridden},
            {"summary", gate.summary},
            {"advice", markdown_view(gate.advice)},
            {"facts", facts_view(gate.facts)},
            {"tiles", gate_tiles(rows)},
            {"has_stages", !rows.empty() || !gate.lacking_stages.empty()},
            {"stages", gate_stages(gate, rows)},
            {"has_runs", !gate.runs.empty()},
            {"past_runs", gate_runs(gate)},
            {"runs_href", gate.all_runs_href}};
  add_gate_options(view, gate.filter);
  add_gate_tests(view, gate, std::move(rows));
  return render_page(
      {.title = fmt::format("Pull request {} {} · {}", gate.pull, gate.status, gate.repository),
       .navigation = navigation,
       .body = k_gate_html,
       .view = std::move(view),
       .live = gate.live});
}

}  // namespace proctor
