#include "forge/github_app.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/date.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "forge/payload.hpp"
#include "forge/web_token.hpp"

namespace proctor {
namespace {

constexpr Seconds k_token_life{3600};
constexpr double k_renew_after_share = 0.75;

}  // namespace

GitHubApp::GitHubApp(const ForgeConfig& config, const ForgeAccess& access, RestClient& client)
    : m_api_url(config.api_url),
      m_id(config.app_id),
      m_key(access.credential),
      m_clock(access.clock),
      m_client(client) {}

ForgeResult<HttpResponse> GitHubApp::send_as_app(const std::string& method, const std::string& path) {
  const auto token = app_web_token(m_id, m_key, m_clock.wall_time());
  if (!token) {
    return tl::unexpected(
        ForgeError{fmt::format("{}: {}", k_app_key_variable, token.error().message), 0, true});
  }
  return m_client.send({method, m_api_url + path, method == "GET" ? "" : "{}", *token, RequestKind::sign_in});
}

ForgeResult<std::string> GitHubApp::login() {
  return send_as_app("GET", "/app").map([](const HttpResponse& response) {
    const std::string slug = json_field(response.body, "/slug");
    return slug.empty() ? slug : slug + "[bot]";
  });
}

// The installation is looked up each time, because it changes when the App is installed again.
ForgeResult<GitHubApp::InstallationToken> GitHubApp::create_token(const std::string& repository) {
  auto installation = send_as_app("GET", repository + "/installation");
  if (!installation) {
    installation.error().message += installation.error().status == 404 ? "; install the App there" : "";
    return tl::unexpected(installation.error());
  }
  const auto created =
      send_as_app("POST", fmt::format("/app/installations/{}/access_tokens",
                                      parse_integer(json_field(installation->body, "/id")).value_or(0)));
  if (!created) {
    return tl::unexpected(created.error());
  }
  const std::string text = json_field(created->body, "/token");
  if (text.empty() || printable_line(text) != text) {
    return tl::unexpected(ForgeError{"the forge's answer has no token; check forge.api_url", 0, true});
  }
  const auto expires = parse_timestamp(json_field(created->body, "/expires_at"));
  const Seconds life =
      expires ? std::min<Seconds>(*expires - m_clock.wall_time(), k_token_life) : k_token_life;
  return InstallationToken{text, m_clock.now() + life * k_renew_after_share};
}

ForgeResult<std::string> GitHubApp::token(const std::string& repository) {
  const std::scoped_lock lock(m_mutex);
  if (const auto known = m_tokens.find(repository);
      known != m_tokens.end() && m_clock.now() < known->second.renew_at) {
    return known->second.text;
  }
  return create_token(repository).map([&](const InstallationToken& created) {
    m_tokens[repository] = created;
    return created.text;
  });
}

void GitHubApp::discard(const std::string& repository, const std::string& token) {
  const std::scoped_lock lock(m_mutex);
  if (const auto known = m_tokens.find(repository); known != m_tokens.end() && known->second.text == token) {
    m_tokens.erase(known);
  }
}

}  // namespace proctor
