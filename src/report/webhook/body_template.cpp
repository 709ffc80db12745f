#include "report/webhook/body_template.hpp"

#include <kainjow/mustache.hpp>

#include "base/json.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace mustache = kainjow::mustache;

// The library's values are either printable or false, but 0 and `false` must be both. So each key has a twin
// with this suffix, which holds what is printed, and the template's variable tags are made to name the twins.
constexpr std::string_view k_printed_suffix = "$";

std::string with_printed_names(std::string text) {
  for (size_t at = text.find("{{"); at != std::string::npos; at = text.find("{{", at + 2)) {
    const size_t start = text.find_first_not_of("{& ", at);
    const size_t end = text.find("}}", at);
    if (start < end && end != std::string::npos && (is_alphanumeric(text[start]) || text[start] == '_')) {
      at = text.find_last_not_of(' ', end - 1) + 1;
      text.insert(at, k_printed_suffix);
    }
  }
  return text;
}

std::string printed(const Json& value) {
  const std::string json = without_mention_syntax(dump(value));
  return value.is_string() ? json.substr(1, json.size() - 2) : json;
}

// Keys that `text` does not mention are left out, because a run's JSON may have many megabytes.
mustache::data body_data(const Json& value, const std::string& text) {
  if (value.is_null() || value == false || value == 0 ||
      (value.is_string() && value.get_ref<const std::string&>().empty()) || value.empty()) {
    return {false};
  }
  if (value.is_array()) {
    mustache::data list(mustache::data::type::list);
    for (const Json& item : value) {
      mustache::data data = item.is_structured() ? body_data(item, text) : mustache::data(printed(item));
      if (data.is_object()) {
        data.set("last", mustache::data(&item == &value.back()));
      }
      list.push_back(data);
    }
    return list;
  }
  if (!value.is_object()) {
    return {printed(value)};
  }
  mustache::data object;
  for (const auto& [key, item] : value.get_ref<const Json::object_t&>()) {
    if (contains(text, key)) {
      object.set(key, body_data(item, text));
    }
    if (const std::string twin = key + std::string(k_printed_suffix); contains(text, twin)) {
      object.set(twin, printed(item));
    }
  }
  return object;
}

std::string plain_text_of(const ShortMessage& message) {
  std::vector<std::string> parts{message.title, message.counts, join(message.remarks, "\n")};
  for (const auto& [error, tests] : message.errors) {
    parts.push_back(error + "\n  " + join(tests, "\n  "));
  }
  parts.insert(parts.end(), {message.more_errors, message.link});
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace

bool set_body_template(WebhookConfig& webhook, const std::optional<Source>& file, Diagnostics& diagnostics) {
  if (!file) {
    return false;
  }
  if (trim(file->text).empty()) {
    diagnostics.error(file->at(0), "the webhook's template is empty");
    return false;
  }
  if (const mustache::mustache parsed(file->text); !parsed.is_valid()) {
    diagnostics.error(file->at(0), "this is not a Mustache template: " + parsed.error_message());
    return false;
  }
  webhook.template_text = file->text;
  return true;
}

std::string fill_body_template(const std::string& text, const std::string& json,
                               const ShortMessage& message) {
  Json values = Json::parse(json);
  values["message"] = {
      {"title", message.title},
      {"counts", message.counts},
      {"text", plain_text_of(message) +
                   (values.contains("shortened") ? "\n" + values["shortened"].get<std::string>() : "")}};
  const std::string rewritten = with_printed_names(text);
  mustache::mustache parsed(rewritten);
  parsed.set_custom_escape([](const std::string& escaped) { return escaped; });
  return parsed.render(body_data(values, rewritten));
}

}  // namespace proctor
