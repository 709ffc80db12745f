#pragma once

// The body of a delivery, in the form that each service documents.

#include <string>

#include "report/webhook/message.hpp"

namespace proctor {

// Whether the destination asks for this event, by its `events` and `when`.
bool is_wanted(const WebhookConfig& webhook, const RunEvent& happened);
bool is_wanted(const WebhookConfig& webhook, const BranchEvent& happened);

std::string webhook_body(const WebhookConfig& webhook, const RunEvent& happened);
std::string webhook_body(const WebhookConfig& webhook, const BranchEvent& happened);

}  // namespace proctor
