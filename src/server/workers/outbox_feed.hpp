#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "report/webhook/feed.hpp"
#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Puts a run's deliveries to one webhook in the outbox. It needs no address, so a run's process can use it.
class OutboxFeed final : public WebhookFeed {
 public:
  OutboxFeed(BotStore& store, std::string destination, WebhookConfig config, RunId run)
      : WebhookFeed(std::move(config)), m_store(store), m_destination(std::move(destination)), m_run(run) {}

 private:
  void enqueue(WebhookDelivery delivery) override;

  BotStore& m_store;
  std::string m_destination;
  RunId m_run;
};

// A probe has none.
std::vector<std::unique_ptr<OutboxFeed>> outbox_feeds(const ServerConfig& config, BotStore& store,
                                                      const BotRun& run);

}  // namespace proctor
