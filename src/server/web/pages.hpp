#pragma once

#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "server/commands/bot.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

struct PageRoute {
  // In the path, "*" stands for one part, and a final "**" for one or more. "@" stands for the owner and the
  // name of a listed repository.
  std::string_view path;
  std::function<WebResponse(const PageContext&, const PageRequest&)> answer;
  // Most pages are made one at a time, so that readers cannot take the processor from the runs.
  bool takes_turns = true;
};

// Finds the page for a request. The caller checks who may see it. Threads may share one object.
class Pages {
 public:
  Pages(const Bot& bot, const GitSources& git);

  WebResponse answer(const WebRequest& request);

 private:
  // The pages have a connection of their own, so that no delivery waits while a page reads.
  BotStore m_store;
  Bot m_bot;
  PageContext m_context;
  std::vector<PageRoute> m_routes;
  std::mutex m_rendering;
};

}  // namespace proctor
