#pragma once

#include "bot/bot.hpp"
#include "bot/http_server.hpp"

namespace proctor {

// What the server shows of its runs, to those who may see it.
class Pages {
 public:
  explicit Pages(const Bot& bot) : m_bot(bot) {}

  WebResponse answer(const WebRequest& request);

 private:
  const Bot& m_bot;
};

}  // namespace proctor
