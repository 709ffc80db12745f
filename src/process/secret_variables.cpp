#include "process/secret_variables.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

constexpr size_t k_shortest_secret = 6;
constexpr size_t k_shortest_secret_word = 8;
constexpr size_t k_longest_count = 12;

struct OwnSecrets {
  std::mutex mutex;
  std::set<std::string, std::less<>> names{"PROCTOR_WEBHOOK_SECRET", "PROCTOR_FORGE_TOKEN",
                                           "PROCTOR_FORGE_APP_KEY", "PROCTOR_FORGE_SECRET",
                                           "PROCTOR_PAGES_PASSWORD"};
};

OwnSecrets& own_secrets() {
  static OwnSecrets secrets;
  return secrets;
}

bool name_matches(std::string_view name, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(
      patterns, [&](std::string_view pattern) { return wildcard_match(pattern, name, Case::ignored); });
}

bool is_common_value(std::string_view value) {
  constexpr std::array k_words{"enable",    "enabled",   "disable",  "disabled", "default", "required",
                               "optional",  "password",  "secret",   "unused",   "unknown", "undefined",
                               "automatic", "localhost", "changeme", "example",  "testing", "placeholder"};
  return value.find_first_not_of(value.front()) == std::string_view::npos ||
         std::ranges::any_of(k_words, [&](const char* word) { return equal_ignoring_case(word, value); });
}

// A key in Base64 may begin with a slash too, so the name or the file system must confirm that it is a path.
bool is_path_value(std::string_view name, std::string_view value) {
  const bool looks_like_path = value.starts_with('/') || value.starts_with("./") || value.starts_with("~/");
  return looks_like_path && (name_matches(name, {"*_PATH", "*_FILE", "*_DIR", "*_HOME", "*_CACHE"}) ||
                             ::access(std::string(value).c_str(), F_OK) == 0);
}

}  // namespace

bool is_own_secret(std::string_view name) {
  const std::scoped_lock lock(own_secrets().mutex);
  return own_secrets().names.contains(name);
}

void add_own_secrets(const std::vector<std::string>& names) {
  const std::scoped_lock lock(own_secrets().mutex);
  own_secrets().names.insert(names.begin(), names.end());
}

bool holds_secret(std::string_view name, std::string_view value, const std::vector<std::string>& patterns) {
  value = trim(value);
  if (value.size() < k_shortest_secret) {
    return false;
  }
  const bool is_certain = is_own_secret(name) || name_matches(name, {"*SECRET*", "*PASSWORD*"}) ||
                          any_wildcard_matches(patterns, name, Case::ignored);
  if ((!is_certain && !name_matches(name, {"*TOKEN*", "*_KEY"})) || is_common_value(value) ||
      is_path_value(name, value)) {
    return false;
  }
  // Names such as MAX_TOKENS and SORT_KEY are also given to settings.
  const bool is_count = value.size() <= k_longest_count && parse_number(value);
  const bool is_word = value.size() < k_shortest_secret_word &&
                       std::ranges::all_of(value, [](char c) { return c >= 'a' && c <= 'z'; });
  return is_certain || (!is_count && !is_word);
}

SecretValues secrets_among(const Environment& variables, const std::vector<std::string>& patterns) {
  SecretValues secrets;
  for (const auto& [name, value] : variables) {
    if (holds_secret(name, value, patterns)) {
      secrets.emplace(name, value);
    }
  }
  return secrets;
}

SecretValues visible_secrets(const Environment& added, const std::vector<std::string>& patterns) {
  SecretValues secrets = secrets_among(added, patterns);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos &&
        holds_secret(text.substr(0, equals), text.substr(equals + 1), patterns)) {
      secrets.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return secrets;
}

}  // namespace proctor
