#pragma once

// A webhook's body from a Mustache template.

#include <optional>
#include <string>

#include "catalog/source.hpp"
#include "report/webhook/message.hpp"

namespace proctor {

// Gives the webhook the template in `file`. Returns false if there is no file, or if it has an error.
bool set_body_template(WebhookConfig& webhook, const std::optional<Source>& file, Diagnostics& diagnostics);

// The template sees the keys of `json`, and `message`. A text is escaped for a JSON string by every kind of
// tag, and any other value is written as JSON. Zero, null and empty values are false in a section. Each
// object in a list has `last`, for the commas between items.
std::string fill_body_template(const std::string& text, const std::string& json, const ShortMessage& message);

}  // namespace proctor
