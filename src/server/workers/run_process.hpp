#pragma once

// Each run has a process of its own, which holds no secret and outlives the server. It takes its orders from
// the server's store, and writes its verdict there.

#include <optional>
#include <string>
#include <vector>

#include "report/webhook.hpp"
#include "server/state/bot_store.hpp"

namespace proctor {

inline constexpr const char* k_run_argument = "__run";
// The lock by which the server knows that the process lives.
inline constexpr int k_run_lock_fd = 3;

// The operator's file as the server read it, since the file itself may be in the middle of an edit.
inline constexpr const char* k_config_text_fact = "config-text";
inline constexpr const char* k_config_folder_fact = "config-folder";

// For `proctor __run FOLDER ID`: carries out the run, and returns the exit code. Nothing for other arguments.
std::optional<int> run_as_bot_process(const std::vector<std::string>& arguments);

class OutboxFeed final : public WebhookFeed {
 public:
  explicit OutboxFeed(BotStore& store) : m_store(store) {}

 private:
  void enqueue(WebhookDelivery delivery) override;

  BotStore& m_store;
};

}  // namespace proctor
