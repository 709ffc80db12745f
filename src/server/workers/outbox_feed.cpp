#include "server/workers/outbox_feed.hpp"

namespace proctor {

void OutboxFeed::enqueue(WebhookDelivery delivery) {
  const std::string key = "webhook:" + delivery.id + (m_destination.empty() ? "" : ":" + m_destination);
  if (!m_store.has_message(key)) {
    m_store.send(key,
                 WebhookMessage{std::move(delivery.event), std::move(delivery.id), std::move(delivery.body),
                                m_destination, std::move(delivery.commit), std::to_string(m_run)});
  }
}

std::vector<std::unique_ptr<OutboxFeed>> outbox_feeds(const ServerConfig& config, BotStore& store,
                                                      const BotRun& run) {
  std::vector<std::unique_ptr<OutboxFeed>> feeds;
  if (run.probe) {
    return feeds;
  }
  feeds.reserve(config.webhooks.size());
  for (const auto& [key, webhook] : config.webhooks) {
    feeds.push_back(std::make_unique<OutboxFeed>(store, key, webhook, run.id));
  }
  return feeds;
}

}  // namespace proctor
