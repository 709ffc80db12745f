#include "server/web/run_list_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/frame.hpp"
#include "report/html/page_parts.hpp"
#include "server/web/run_table.hpp"

namespace proctor {

extern const std::string_view k_run_filters_html;
extern const std::string_view k_run_tables_html;
extern const std::string_view k_pager_html;

namespace {

constexpr size_t k_runs_in_a_page = 50;
constexpr std::array k_filter_parameters{"repository", "branch", "pull", "author", "verdict", "kind"};

std::vector<std::string> standing_names() {
  return {"passed", "failed", "incomplete", "cancelled", "superseded", "running", "waiting"};
}

std::vector<std::string> run_kind_names() {
  return {"pull-request", "post-merge", "merge-queue", "schedule", "search"};
}

// Returns 0 for a parameter that is not given.
Result<long long> number_parameter(const PageRequest& request, const std::string& name) {
  const std::string text = request.parameter(name);
  const auto number = parse_integer(std::string_view(text).substr(text.starts_with('#') ? 1 : 0));
  if (!text.empty() && (number.value_or(0) <= 0 || *number > std::numeric_limits<int>::max())) {
    return fail(ErrorKind::invalid_input, fmt::format("'{}' must be a number, such as 12.", name));
  }
  return number.value_or(0);
}

Result<RunFilter> read_run_filter(const PageRequest& request, const ServerConfig& config) {
  for (const auto& [name, choices] : {std::pair{"verdict", standing_names()}, {"kind", run_kind_names()}}) {
    if (const std::string value = request.parameter(name);
        !value.empty() && std::ranges::count(choices, value) == 0) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("'{}' must be one of: {}.", name, join(choices, ", ")));
    }
  }
  return number_parameter(request, "pull").map([&](long long pull) {
    const Repository* listed = config.find(request.parameter("repository"));
    const std::string author = request.parameter("author");
    return RunFilter{listed != nullptr ? listed->name : request.parameter("repository"),
                     request.parameter("branch"),
                     static_cast<int>(pull),
                     author.substr(author.starts_with('@') ? 1 : 0),
                     request.parameter("verdict"),
                     request.parameter("kind")};
  });
}

Json run_filter_view(const RunFilter& filter, const ServerConfig& config) {
  std::vector<std::string> repositories;
  repositories.reserve(config.repositories.size());
  for (const Repository& repository : config.repositories) {
    repositories.push_back(repository.name);
  }
  return {{"has_repositories", repositories.size() > 1},
          {"repositories", options_view(repositories, filter.repository)},
          {"branch", filter.branch},
          {"pull", filter.pull != 0 ? std::to_string(filter.pull) : ""},
          {"author", filter.author},
          {"verdicts", options_view(standing_names(), filter.standing)},
          {"kinds", options_view(run_kind_names(), filter.kind)}};
}

// Ends in "?" or "&", so that another parameter can follow.
std::string filtered_address(const PageContext& context, const PageRequest& request) {
  std::string address = context.root + "/runs?";
  for (const char* name : k_filter_parameters) {
    if (const std::string value = request.parameter(name); !value.empty()) {
      address += fmt::format("{}={}&", name, url_encoded(value));
    }
  }
  return address;
}

// A page is named by the run before which it starts, so new runs do not shift it.
Json run_pager_view(BoardTable& boards, const RunFilter& filter, const std::string& address, RunId before,
                    RunId next) {
  const std::string newest = address.substr(0, address.size() - 1);
  const auto starting_before = [&](RunId run) { return fmt::format("{}before={}", address, run); };
  const auto newer = before > 0 ? boards.list(filter, before - 1, ListDirection::newer, k_runs_in_a_page + 1)
                                : std::vector<RunId>{};
  return {{"has_pages", !newer.empty() || next > 0},
          {"newest_href", newer.empty() ? "" : newest},
          {"newer_href", newer.empty()                     ? ""
                         : newer.size() > k_runs_in_a_page ? starting_before(newer.back())
                                                           : newest},
          {"older_href", next > 0 ? starting_before(next) : ""}};
}

}  // namespace

WebResponse run_list_page(const PageContext& context, const PageRequest& request) {
  const auto filter = read_run_filter(request, context.bot.config);
  const auto before = number_parameter(request, "before");
  if (!filter || !before) {
    return context.notice(400, "The filter is not valid", (filter ? before.error() : filter.error()).message);
  }
  BoardTable& boards = context.bot.store.boards();
  auto ids = boards.list(*filter, *before > 0 ? *before : std::numeric_limits<RunId>::max(),
                         ListDirection::older, k_runs_in_a_page + 1);
  const RunId next = ids.size() > k_runs_in_a_page ? ids[k_runs_in_a_page - 1] : 0;
  ids.resize(std::min(ids.size(), k_runs_in_a_page));
  const std::string address = filtered_address(context, request);
  const bool is_filtered = !address.ends_with('?');
  static const std::string k_body =
      fmt::format("{}{}{}", k_run_filters_html, k_run_tables_html, k_pager_html);
  return html_page(render_page(
      {.title = "Runs",
       .navigation = context.navigation(context.bot.config.find(filter->repository)),
       .body = k_body,
       .view = {{"filter", run_filter_view(*filter, context.bot.config)},
                {"clear_href", is_filtered ? context.root + "/runs" : ""},
                {"tables", Json::array({run_table(
                               context, "", runs_with_ids(context.bot.store, ids),
                               is_filtered || *before > 0 ? "No run matches." : "There is no run yet.")})},
                {"pager", run_pager_view(boards, *filter, address, *before, next)}},
       .live = true}));
}

}  // namespace proctor
