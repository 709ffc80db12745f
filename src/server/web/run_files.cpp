#include "server/web/run_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "record/attempt.hpp"
#include "server/web/log_parts.hpp"

namespace proctor {

namespace {

constexpr size_t k_log_page_bytes = 128'000;
constexpr size_t k_log_page_lines = 2000;

std::optional<size_t> offset_parameter(const PageRequest& request, const std::string& name) {
  const auto number = parse_integer(request.parameter(name));
  return number >= 0 ? std::optional(static_cast<size_t>(*number)) : std::nullopt;
}

// Returns an empty path if there is no such log.
std::string path_of_log(Store& store, const BotRun& run, const std::string& name) {
  const std::string folder = store.log_folder(run.id);
  std::string path = find_log({}, folder, name);
  const auto record =
      path.empty() && run.state == RunState::running ? or_throw(store.load(run.id)) : std::nullopt;
  return record ? find_log(*record, folder, name) : path;
}

std::optional<WebResponse> log_page(const PageContext& context, const PageRequest& request, const BotRun& run,
                                    Store& store, const std::string& path) {
  const LogRange range{offset_parameter(request, "from"), offset_parameter(request, "to"), k_log_page_bytes,
                       k_log_page_lines};
  auto part = read_log_part(path, range);
  if (!part) {
    return std::nullopt;
  }
  LogView view{run.id,      context.run_path(run.id),    request.names[1], std::move(*part),
               !range.from, run.state != RunState::ended};
  // Paths are relative to the checkout, as on the run's page. Only the record knows where that was.
  if (contains(view.part.bytes, context.bot.config.workspace)) {
    view.private_folders = {or_throw(store.load(run.id)).value_or(RunRecord{}).header.root};
  }
  return html_page(log_html(view, context.navigation(context.bot.config.find(run.thread.repository))));
}

// A log in a job's folder is read here, where it is checked to be no link.
std::optional<WebResponse> plain_log(const std::string& path, bool is_kept) {
  WebResponse response{.headers = {{"Content-Security-Policy", "default-src 'none'; sandbox"}}};
  if (is_kept) {
    response.file = path;
  } else if (auto part = read_log_part(path, {0, {}, k_max_file_bytes, k_max_file_bytes})) {
    response.body = std::move(part->bytes);
  } else {
    return std::nullopt;
  }
  return response;
}

}  // namespace

WebResponse log_file(const PageContext& context, const PageRequest& request) {
  const std::string& name = request.names[1];
  const auto run = context.bot.store.run(parse_integer(request.names[0]).value_or(0));
  auto store = run && name.ends_with(".log") ? context.store_of(run->thread.repository) : std::nullopt;
  std::optional<WebResponse> response;
  if (const std::string path = store ? path_of_log(*store, *run, name) : ""; !path.empty()) {
    const bool wants_page =
        contains(request.web.header("accept"), "text/html") && !request.web.query.contains("raw");
    response = wants_page ? log_page(context, request, *run, *store, path)
                          : plain_log(path, path.starts_with(store->log_folder(run->id) + "/"));
  }
  return response
             ? std::move(*response)
             : context.notice(404, "There is no such log",
                              "Old logs are deleted, and a test that has just started may have none yet.");
}

// A pull request's code wrote the file, so it is sent as a download that no browser displays.
WebResponse artifact_file(const PageContext& context, const PageRequest& request) {
  const std::vector<std::string> path(request.names.begin() + 1, request.names.end());
  const auto found = context.bot.store.run(parse_integer(request.names[0]).value_or(0));
  const bool is_inside = path.front().ends_with(k_artifacts_suffix) && std::ranges::count(path, "..") == 0;
  const auto store = found && is_inside ? context.store_of(found->thread.repository) : std::nullopt;
  const std::string file = store ? fmt::format("{}/{}", store->log_folder(found->id), join(path, "/")) : "";
  if (std::error_code error;
      contains(file, std::string_view("\0", 1)) || !std::filesystem::is_regular_file(file, error)) {
    return context.notice(404, "There is no such artifact", "Artifacts are deleted together with old logs.");
  }
  return {.type = "application/octet-stream",
          .headers = {{"Content-Security-Policy", "default-src 'none'; sandbox"},
                      {"Content-Disposition", "attachment"}},
          .file = file};
}

}  // namespace proctor
