#pragma once

#include <optional>
#include <string>

#include "record/record.hpp"

namespace proctor {

// One message for a webhook's receiver. The run's result is the last one, and those before it report
// progress.
struct WebhookDelivery {
  std::string event;
  std::string id;  // the same in each attempt, so that the receiver can recognise a duplicate
  std::string body;
};

// Turns a run's events into deliveries. A subclass decides how they reach the receiver.
class WebhookFeed : public Listener {
 public:
  void on_event(const Event& event, const RunRecord& record) override;
  void on_resume(const RunRecord& record) override;
  // Sends the result of a finished run. The delivery has the same id and body each time that this is called.
  void send_result(const RunRecord& record);

 private:
  virtual void enqueue(WebhookDelivery delivery) = 0;
  void send(const RunRecord& record, const char* event, size_t sequence, std::optional<size_t> stage);

  size_t m_sequence = 0;
};

}  // namespace proctor
