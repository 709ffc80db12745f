#pragma once

#include <array>

#include "server/web/http_server.hpp"
#include "server/web/live_pages.hpp"
#include "server/web/pages.hpp"
#include "server/workers/outbox_sender.hpp"

namespace proctor {

// Answers the server's HTTP requests. Threads may share one object.
class Routes {
 public:
  Routes(const Bot& bot, const GitSources& git, std::vector<const OutboxSender*> senders)
      : m_bot(bot), m_senders(std::move(senders)), m_pages(bot, git) {}

  WebResponse answer(const WebRequest& request);

 private:
  enum class DeliveryResult { stored, duplicate, ignored, bad_signature, malformed };

  WebResponse receive(const WebRequest& request);
  WebResponse count(DeliveryResult result, WebResponse response);
  WebResponse metrics() const;
  WebResponse page(const WebRequest& request);

  const Bot& m_bot;
  std::vector<const OutboxSender*> m_senders;
  Pages m_pages;
  LivePages m_live{m_bot.clock};
  std::array<std::atomic<size_t>, 5> m_deliveries{};
};

}  // namespace proctor
