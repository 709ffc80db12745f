#include "report/html/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <kainjow/mustache.hpp>
#include <stdexcept>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/path_mask.hpp"

namespace proctor {

extern const std::string_view k_page_html;
extern const std::string_view k_page_css;
extern const std::string_view k_page_js;

namespace {

namespace mustache = kainjow::mustache;

// The expression with which a content security policy allows exactly this inline script or style.
std::string hash_source(std::string_view text) {
  return "'sha256-" + sha256_base64(text) + "'";
}

// `mask` is null for an address.
void clean_texts(Json& json, const PathMask* mask) {
  if (json.is_string()) {
    auto& text = json.get_ref<std::string&>();
    text = printable(text);
    if (mask != nullptr) {
      mask->hide_in(text);
    }
  } else if (json.is_object()) {
    for (auto& [key, value] : json.get_ref<Json::object_t&>()) {
      clean_texts(value, key.ends_with("href") ? nullptr : mask);
    }
  } else if (json.is_array()) {
    for (Json& item : json) {
      clean_texts(item, mask);
    }
  }
}

mustache::data template_data(const Json& json) {
  if (json.is_object()) {
    mustache::data object;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      object.set(key, template_data(value));
    }
    return object;
  }
  if (json.is_array()) {
    mustache::data list(mustache::data::type::list);
    for (const Json& item : json) {
      list.push_back(template_data(item));
    }
    return list;
  }
  if (json.is_number()) {
    return {json.dump()};
  }
  if (json.is_string() && !json.get_ref<const std::string&>().empty()) {
    return {json.get_ref<const std::string&>()};
  }
  return {json.is_boolean() && json.get<bool>()};
}

std::string fill_in(std::string_view text, const mustache::data& data) {
  mustache::mustache parsed{std::string(text)};
  std::string filled = parsed.render(data);
  if (!parsed.is_valid()) {
    throw std::logic_error("a page's template is wrong: " + parsed.error_message());
  }
  return filled;
}

}  // namespace

std::string link_to(const std::string& prefix, std::string_view name) {
  return prefix.empty() ? "" : prefix + url_encoded(name);
}

const std::string& content_security_policy() {
  static const std::string policy = fmt::format(
      "default-src 'none'; style-src {}; script-src {}; img-src data:; base-uri 'none'; "
      "form-action 'self'; connect-src 'self'",
      hash_source(k_page_css), hash_source(k_page_js));
  return policy;
}

std::string render_page(Page page) {
  const PathMask mask(page.private_folders);
  clean_texts(page.view, &mask);
  clean_texts(page.data, &mask);
  Json frame{{"title", page.title}, {"policy", content_security_policy()}, {"navigation", Json::array()}};
  for (const PageLink& link : page.navigation) {
    frame["navigation"].push_back({{"label", link.label}, {"href", link.href}});
  }
  frame["has_navigation"] = !page.navigation.empty();
  frame["live"] = page.live;
  clean_texts(frame, &mask);
  mustache::data parts = template_data(frame);
  parts.set("body", fill_in(page.body, template_data(page.view)));
  parts.set("style", std::string(k_page_css));
  parts.set("script", std::string(k_page_js));
  // The data goes into a script element, where nothing may look like a tag.
  parts.set("data", replace_all(replace_all(dump(page.data), "<", "\\u003c"), ">", "\\u003e"));
  return fill_in(k_page_html, parts);
}

std::string_view tone_of(std::string_view state) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> k_tones{{{"passed", "good"},
                                                                                   {"reused", "good"},
                                                                                   {"failed", "bad"},
                                                                                   {"timeout", "bad"},
                                                                                   {"running", "busy"},
                                                                                   {"starting", "busy"},
                                                                                   {"queued", "quiet"},
                                                                                   {"waiting", "quiet"},
                                                                                   {"waived", "quiet"},
                                                                                   {"skipped", "quiet"},
                                                                                   {"xfailed", "quiet"},
                                                                                   {"superseded", "quiet"}}};
  // A pass with a reservation, such as "passed (partial)", proves less than a plain one.
  if (state.starts_with("passed (")) {
    return "warn";
  }
  const std::string word = lower(state.substr(0, state.find_first_of(" ,:;")));
  const auto found = std::ranges::find(k_tones, word, [](const auto& tone) { return tone.first; });
  return found == k_tones.end() ? "warn" : found->second;
}

Json badge_view(std::string_view state) {
  return {{"text", state == "not_run" ? "not run" : state}, {"tone", tone_of(state)}};
}

std::string page_time(WallTime time) {
  return replace_all(format_utc(time).substr(0, 16), "T", " ") + " UTC";
}

std::string with_commas(size_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

}  // namespace proctor
