#include "server/web/pages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <span>

#include "base/text.hpp"
#include "server/web/branch_page.hpp"
#include "server/web/flaky_page.hpp"
#include "server/web/front_page.hpp"
#include "server/web/gate_page.hpp"
#include "server/web/history_page.hpp"
#include "server/web/queue_page.hpp"
#include "server/web/run_files.hpp"
#include "server/web/run_list_page.hpp"
#include "server/web/run_page.hpp"
#include "server/web/waivers_page.hpp"

namespace proctor {
namespace {

// Answers with an object that keeps something between requests.
template <typename T>
auto answer_of() {
  return [page = std::make_shared<T>()](const PageContext& context, const PageRequest& request) {
    return page->answer(context, request);
  };
}

// The first route that matches is taken.
std::vector<PageRoute> page_routes(const PageContext& server) {
  const auto waivers = std::make_shared<BranchWaivers>(server);
  return {
      {"/", answer_of<FrontPage>()},
      {"/queue", queue_page},
      {"/repos/@/branches/**", answer_of<BranchPage>()},
      {"/repos/@/flaky", flaky_page},
      {"/runs", run_list_page},
      {"/runs/*", run_page},
      {"/runs/*/logs/*", log_file},
      {"/runs/*/logs/**", artifact_file},
      {"/repos/@/pulls/*", gate_page},
      {"/repos/@/history", std::bind_front(&HistoryPage::answer, std::make_shared<HistoryPage>(), waivers)},
      {"/repos/@/log", log_of_test},
      {"/repos/@/waivers", std::bind_front(waivers_page, waivers), false},
  };
}

std::vector<std::string_view> path_parts(std::string_view path) {
  auto parts = split(path, '/');
  std::erase(parts, "");
  return parts;
}

std::optional<PageRequest> match_route(const PageRoute& route, const WebRequest& web,
                                       const ServerConfig& config) {
  const auto parts = path_parts(web.path);
  std::span<const std::string_view> rest = parts;
  PageRequest request{web};
  for (const std::string_view wanted : path_parts(route.path)) {
    const size_t count = wanted == "@" ? 2 : wanted == "**" ? std::max<size_t>(rest.size(), 1) : 1;
    if (rest.size() < count) {
      return std::nullopt;
    }
    if (wanted == "@") {
      request.repository = config.find(fmt::format("{}/{}", rest[0], rest[1]));
      if (request.repository == nullptr) {
        return std::nullopt;
      }
    } else if (wanted.starts_with('*')) {
      request.names.insert(request.names.end(), rest.begin(), rest.first(count).end());
    } else if (wanted != rest[0]) {
      return std::nullopt;
    }
    rest = rest.subspan(count);
  }
  return rest.empty() ? std::optional(request) : std::nullopt;
}

std::string path_of_url(const std::string& url) {
  return url.substr(std::min(url.find('/', url.find("//") + 2), url.size()));
}

}  // namespace

Pages::Pages(const Bot& bot, const GitSources& git)
    : m_store(bot.config.private_folder(), bot.clock),
      m_bot{bot.config, bot.secrets, m_store, bot.forge, bot.sources, bot.clock, bot.stop_fd},
      m_context{m_bot, git, path_of_url(bot.config.public_url)},
      m_routes(page_routes(m_context)) {}

WebResponse Pages::answer(const WebRequest& request) {
  for (const PageRoute& route : m_routes) {
    if (const auto matched = match_route(route, request, m_context.bot.config)) {
      const auto turn = route.takes_turns ? std::unique_lock(m_rendering) : std::unique_lock<std::mutex>();
      return route.answer(m_context, *matched);
    }
  }
  return m_context.notice(404, "There is no such page");
}

}  // namespace proctor
