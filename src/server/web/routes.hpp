#pragma once

#include <array>

#include "server/web/http_server.hpp"
#include "server/web/pages.hpp"
#include "server/workers/courier.hpp"

namespace proctor {

// What the server answers. Safe to share between threads.
class Routes {
 public:
  Routes(const Bot& bot, std::vector<const Courier*> couriers)
      : m_bot(bot), m_couriers(std::move(couriers)), m_pages(bot) {}

  WebResponse answer(const WebRequest& request);

 private:
  enum class Receipt { stored, duplicate, ignored, forged, malformed };

  WebResponse receive(const WebRequest& request);
  WebResponse count(Receipt receipt, WebResponse response);
  WebResponse metrics() const;
  WebResponse page(const WebRequest& request);

  const Bot& m_bot;
  std::vector<const Courier*> m_couriers;
  Pages m_pages;
  std::array<std::atomic<size_t>, 5> m_receipts{};
};

}  // namespace proctor
