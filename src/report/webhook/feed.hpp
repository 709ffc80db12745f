#pragma once

#include <string>
#include <utility>

#include "report/webhook/message.hpp"

namespace proctor {

// One message for a webhook's receiver.
struct WebhookDelivery {
  std::string event;
  std::string id;  // the same in each attempt, so that the receiver can recognise a duplicate
  std::string body;
  std::string commit;  // replaces {commit} in the address

  // False if it only reports progress, which the last message of its run repeats.
  bool is_result() const;
};

// Turns a run's events into the deliveries that one destination asks for. A subclass decides how they reach
// it.
class WebhookFeed : public Listener {
 public:
  explicit WebhookFeed(WebhookConfig config) : m_config(std::move(config)) {}

  void on_event(const Event& event, const RunRecord& record) override;
  void on_resume(const RunRecord& record) override;
  // Sends the result of a finished run. The delivery has the same id and body each time that this is called.
  void send_result(const RunRecord& record);
  // `header` holds what is known of a run that could not start.
  void send_refusal(RunHeader header, const std::string& reason);

 private:
  virtual void enqueue(WebhookDelivery delivery) = 0;
  void send(const RunEvent& happened);

  WebhookConfig m_config;
  size_t m_sequence = 0;
};

}  // namespace proctor
