#include "server/web/run_files.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "record/attempt.hpp"

namespace proctor {

WebResponse log_file(const PageContext& context, const PageRequest& request) {
  const std::string& name = request.names[1];
  const auto found = context.bot.store.run(parse_integer(request.names[0]).value_or(0));
  const auto store =
      found && name.ends_with(".log") ? context.store_of(found->thread.repository) : std::nullopt;
  const std::string path = store ? fmt::format("{}/{}", store->log_folder(found->id), name) : "";
  if (::access(path.c_str(), R_OK) != 0) {
    return context.notice(404,
                          {"There is no such log", "",
                           "Old logs are deleted, and one on a cluster arrives when its test has ended."});
  }
  return {.headers = {{"Content-Security-Policy", "default-src 'none'; sandbox"}}, .file = path};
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
    return context.notice(404,
                          {"There is no such artifact", "", "Artifacts are deleted together with old logs."});
  }
  return {.type = "application/octet-stream",
          .headers = {{"Content-Security-Policy", "default-src 'none'; sandbox"},
                      {"Content-Disposition", "attachment"}},
          .file = file};
}

}  // namespace proctor
