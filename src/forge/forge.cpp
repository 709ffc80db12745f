#include "forge/forge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "forge/json.hpp"

namespace proctor {
namespace {

constexpr Seconds k_forge_timeout{30};
constexpr Seconds k_default_pause{60};
constexpr Seconds k_longest_pause{3600};
constexpr int k_most_pages = 500;

// An answer that makes no sense comes from a proxy or a wrong address, which the operator can mend.
template <typename T>
Answer<T> as_answer(Result<T> parsed) {
  return std::move(parsed).map_error([](const Error& error) { return ForgeError{error.message, 0, true}; });
}

std::string pull_path(const Thread& thread, const char* kind) {
  return fmt::format("/repos/{}/{}/{}", thread.repository, kind, thread.pull);
}

}  // namespace

std::optional<Seconds> rate_limit_pause(const HttpResponse& response, WallTime now) {
  if (response.status != 403 && response.status != 429) {
    return std::nullopt;
  }
  std::optional<Seconds> pause = response.retry_after;
  if (const auto reset = parse_number(response.header("x-ratelimit-reset"));
      !pause && reset && response.header("x-ratelimit-remaining") == "0") {
    pause = Seconds(*reset) - Seconds(now.time_since_epoch());
  }
  if (!pause && (response.status == 429 || contains(lower(response.body), "rate limit"))) {
    pause = k_default_pause;
  }
  return pause ? std::optional(std::clamp(*pause, Seconds(1), k_longest_pause)) : std::nullopt;
}

std::string next_page(std::string_view link_header) {
  for (const std::string_view link : split(link_header, '<')) {
    if (const size_t end = link.find('>');
        end != std::string_view::npos && contains(link.substr(end), "\"next\"")) {
      return std::string(link.substr(0, end));
    }
  }
  return "";
}

std::string status_description(std::string_view text) {
  constexpr size_t k_longest = 140;
  const std::string line = printable_line(text);
  std::string kept;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool wide = static_cast<unsigned char>(line[i]) >= 0xF0;
    kept += wide ? '?' : line[i];
    i += wide ? 3 : 0;
  }
  return abridged(kept, k_longest);
}

Forge::Forge(ForgeConfig config, std::string token, const std::atomic<bool>& abandon)
    : m_config(std::move(config)), m_token(std::move(token)), m_abandon(abandon) {}

Answer<HttpResponse> Forge::send(const std::string& method, const std::string& url, const std::string& body) {
  const std::scoped_lock lock(m_requests);
  if (steady_now() < m_paused_until) {
    return tl::unexpected(ForgeError{"waiting out the forge's rate limit", 429, true});
  }
  const bool github = m_config.kind == ForgeKind::github;
  const auto response =
      http_send({url,
                 {(github ? "Authorization: Bearer " : "Authorization: token ") + m_token,
                  github ? "Accept: application/vnd.github+json" : "Accept: application/json",
                  "Content-Type: application/json", "User-Agent: proctor"},
                 body,
                 k_forge_timeout,
                 method},
                m_abandon);
  if (response && response->status / 100 == 2) {
    return *response;
  }
  ++m_failures;
  const std::string request = method + " " + url.substr(0, url.find('?'));
  if (!response) {
    return tl::unexpected(ForgeError{request + ": " + response.error().message, 0, true});
  }
  const auto pause = rate_limit_pause(*response, wall_now());
  m_paused_until = steady_now() + pause.value_or(Seconds(0));
  const int status = response->status;
  return tl::unexpected(ForgeError{
      fmt::format("{}: HTTP {} {}", request, status, abridged(json_field(response->body, "/message"), 200)),
      status, pause || status >= 500 || status == 401 || status == 408});
}

Answer<std::string> Forge::get(const std::string& path) {
  return send("GET", m_config.api_url + path).map([](HttpResponse&& response) {
    return std::move(response.body);
  });
}

// Gitea's links name its public address, which need not be the bot's way to it; its pages are counted
// instead.
template <typename Item>
Answer<std::vector<Item>> Forge::get_all(const std::string& path,
                                         Result<std::vector<Item>> (*parse)(std::string_view)) {
  const bool github = m_config.kind == ForgeKind::github;
  const std::string first =
      m_config.api_url + path + (contains(path, "?") ? "&" : "?") + (github ? "per_page=100" : "limit=50");
  std::vector<Item> all;
  std::string url = first;
  for (int page = 1; !url.empty(); ++page) {
    if (page > k_most_pages || url_origin(url) != url_origin(first)) {
      return tl::unexpected(
          ForgeError{fmt::format("the pages of {} do not end, or lead to another host", path)});
    }
    const auto response = send("GET", url);
    auto items = response.and_then([&](const HttpResponse& got) { return as_answer(parse(got.body)); });
    if (!items) {
      return items;
    }
    all.insert(all.end(), items->begin(), items->end());
    const bool more = !items->empty() &&
                      std::cmp_less(all.size(), parse_integer(response->header("x-total-count")).value_or(0));
    url = github ? next_page(response->header("link"))
          : more ? fmt::format("{}&page={}", first, page + 1)
                 : "";
  }
  return all;
}

Answer<HttpResponse> Forge::write(const std::string& method, const std::string& path,
                                  const std::string& body) {
  const std::scoped_lock lock(m_writes);
  while (steady_now() < m_next_write && !m_abandon) {
    std::this_thread::sleep_for(std::min(m_next_write - steady_now(), Seconds(0.1)));
  }
  auto response = send(method, m_config.api_url + path, body);
  m_next_write = steady_now() + m_config.write_gap;
  return response;
}

Answer<std::string> Forge::login() {
  const std::scoped_lock lock(m_login);
  if (m_config.login.empty()) {
    const auto account = get("/user");
    m_config.login = json_field(account.value_or(""), "/login");
    if (m_config.login.empty()) {
      return tl::unexpected(ForgeError{
          fmt::format(
              "cannot learn the bot's own account ({}); check {} and forge.api_url, or set forge.login",
              account ? "the answer has no login" : account.error().message, k_token_variable),
          0, true});
    }
  }
  return m_config.login;
}

Answer<bool> Forge::can_write(const std::string& repository, const std::string& user) {
  return get(fmt::format("/repos/{}/collaborators/{}/permission", repository, url_encoded(user)))
      .map([](const std::string& body) {
        const std::string permission = json_field(body, "/permission");
        return permission == "write" || permission == "admin" || permission == "owner";
      });
}

Answer<PullRequest> Forge::pull(const Thread& thread) {
  return get(pull_path(thread, "pulls")).and_then([](const std::string& body) {
    return parse_pull(body).map_error([](const Error& error) { return ForgeError{error.message}; });
  });
}

Answer<std::vector<PullRequest>> Forge::open_pulls(const std::string& repository) {
  return get_all("/repos/" + repository + "/pulls?state=open", parse_pulls);
}

Answer<BranchPushed> Forge::default_branch(const std::string& repository) {
  return get("/repos/" + repository).and_then([&](const std::string& about) {
    const std::string branch = json_field(about, "/default_branch");
    return get("/repos/" + repository + "/branches/" + replace_all(url_encoded(branch), "%2F", "/"))
        .map([&](const std::string& tip) {
          return BranchPushed{
              {repository},
              branch,
              json_field(tip, m_config.kind == ForgeKind::github ? "/commit/sha" : "/commit/id")};
        });
  });
}

Answer<std::vector<ForgeComment>> Forge::comments(const Thread& thread) {
  return get_all(pull_path(thread, "issues") + "/comments", parse_comments);
}

Answer<std::vector<ForgeComment>> Forge::comments_since(const std::string& repository, WallTime since) {
  return get_all(
      fmt::format("/repos/{}/issues/comments?since={}", repository, url_encoded(format_utc(since))),
      parse_comments);
}

Answer<std::int64_t> Forge::post_comment(const Thread& thread, const std::string& text) {
  return write("POST", pull_path(thread, "issues") + "/comments", dump({{"body", text}}))
      .map([](const HttpResponse& response) -> std::int64_t {
        return parse_integer(json_field(response.body, "/id")).value_or(0);
      });
}

Answer<> Forge::edit_comment(const std::string& repository, std::int64_t id, const std::string& text) {
  return write("PATCH", fmt::format("/repos/{}/issues/comments/{}", repository, id), dump({{"body", text}}))
      .map([](const HttpResponse&) {});
}

Answer<> Forge::set_status(const StatusLetter& status) {
  Json body{{"state", to_json_value(status.state)},
            {"context", status.context},
            {"description", status_description(status.description)}};
  if (!status.url.empty()) {
    body["target_url"] = status.url;
  }
  return write("POST", fmt::format("/repos/{}/statuses/{}", status.repository, status.commit), dump(body))
      .map([](const HttpResponse&) {});
}

}  // namespace proctor
