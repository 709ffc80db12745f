#include "forge/rest_forge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/date.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url_encoding.hpp"

namespace proctor {
namespace {

constexpr int k_most_pages = 500;

std::string pull_path(const Thread& thread, const char* kind) {
  return fmt::format("/repos/{}/{}/{}", thread.repository, kind, thread.pull);
}

}  // namespace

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

bool is_on_forge_host(const std::string& clone_url, const std::string& api_url) {
  const std::string origin = url_origin(clone_url);
  return check_http_url(clone_url) &&
         (origin == url_origin(api_url) || replace_all(origin, "://", "://api.") == url_origin(api_url));
}

RestForge::RestForge(const ForgeConfig& config, const ForgeAccess& access, Dialect dialect)
    : m_config(config),
      m_token(access.token),
      m_clock(access.clock),
      m_dialect(std::move(dialect)),
      m_client(access, m_dialect.headers, config.write_gap) {}

Result<std::vector<ForgeEvent>> RestForge::parse_delivery(const ForgeDelivery& delivery) const {
  const Payload json = parse_payload(delivery.body);
  if (!json.is_object()) {
    return fail(ErrorKind::invalid_input,
                "the body is not a JSON object; set the webhook's content type to application/json");
  }
  const std::string repository = text_at(json, "/repository/full_name");
  const std::string kind = event_name(delivery);
  const WallTime now = m_clock.wall_time();
  const std::string action = text_at(json, "/action");
  std::vector<ForgeEvent> events;
  if (kind == "issue_comment" && action == "created") {
    ForgeComment comment = read_comment(part_at(json, "/comment"), now);
    const bool on_pull =
        part_at(json, "/issue/pull_request").is_object() || part_at(json, "/is_pull") == true;
    comment.pull = on_pull && comment.id > 0 ? pull_number(text_at(json, "/issue/number")) : 0;
    comment.edited = false;
    events = commands_in(repository, comment, text_at(json, "/pull_request/head/sha"));
  } else if (const auto review = read_review(delivery, json, now)) {
    const std::string reviewed = text_at(json, "/review/commit_id");
    // Gitea may name no reviewed commit. The delivery's head is no substitute, since it may be a later one.
    events = commands_in(repository, *review, reviewed.empty() ? text_at(json, "/commit_id") : reviewed);
  } else if (kind == "pull_request" && (action == "opened" || action == "reopened" || action == "closed" ||
                                        action == "edited" || action.starts_with("synchronize"))) {
    const PullRequest pull = read_pull(part_at(json, "/pull_request"));
    if (const int number = std::max(pull.number, pull_number(text_at(json, "/number"))); number > 0) {
      events.emplace_back(PullChanged{{repository, number}, pull.head, pull.updated.value_or(now)});
    }
  } else if (kind == "push") {
    const std::string branch = text_at(json, "/repository/default_branch");
    const std::string commit = text_at(json, "/after");  // all zeros when a branch is deleted
    if (text_at(json, "/ref") == "refs/heads/" + branch && is_commit_id(commit) &&
        commit.find_first_not_of('0') != std::string::npos) {
      events.emplace_back(BranchPushed{{repository}, branch, commit, text_at(json, "/sender/login")});
    }
  }
  return events;
}

std::string RestForge::git_authorization(const std::string& clone_url) const {
  return is_on_forge_host(clone_url, m_config.api_url)
             ? "Authorization: Basic " + base64("x-access-token:" + m_token)
             : "";
}

ForgeResult<std::string> RestForge::get(const std::string& path) {
  return m_client.get(m_config.api_url + path).map([](HttpResponse&& response) {
    return std::move(response.body);
  });
}

template <typename Item, typename Read>
ForgeResult<std::vector<Item>> RestForge::get_all(const std::string& path, const Read& read) {
  const std::string first = m_config.api_url + path + (contains(path, "?") ? "&" : "?") + m_dialect.page_size;
  std::vector<Item> all;
  std::string url = first;
  for (int page = 1; !url.empty(); ++page) {
    if (page > k_most_pages || url_origin(url) != url_origin(first)) {
      return tl::unexpected(
          ForgeError{fmt::format("the pages of {} do not end, or lead to another host", path)});
    }
    const auto response = m_client.get(url);
    if (!response) {
      return tl::unexpected(response.error());
    }
    const Payload items = parse_payload(response->body);
    if (!items.is_array()) {
      // Such an answer comes from a proxy or a wrong address. The operator can fix that, so it is transient.
      return tl::unexpected(
          ForgeError{"the forge's answer is not a JSON list; check forge.api_url", 0, true});
    }
    std::ranges::transform(items, std::back_inserter(all), read);
    url = next_page_url({first, page, *response, items.size(), all.size()});
  }
  return all;
}

ForgeResult<std::vector<ForgeComment>> RestForge::get_comments(const std::string& path) {
  return get_all<ForgeComment>(path,
                               [&](const Payload& json) { return read_comment(json, m_clock.wall_time()); });
}

ForgeResult<HttpResponse> RestForge::write(const std::string& method, const std::string& path,
                                           const std::string& body) {
  return m_client.write(method, m_config.api_url + path, body);
}

ForgeResult<std::string> RestForge::login() {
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

ForgeResult<bool> RestForge::can_write(const std::string& repository, const std::string& user) {
  return get(fmt::format("/repos/{}/collaborators/{}/permission", repository, url_encoded(user)))
      .map([](const std::string& body) {
        const std::string permission = json_field(body, "/permission");
        return permission == "write" || permission == "admin" || permission == "owner";
      });
}

ForgeResult<PullRequest> RestForge::pull(const Thread& thread) {
  return get(pull_path(thread, "pulls")).and_then([](const std::string& body) {
    return parse_pull(body).map_error([](const Error& error) { return ForgeError{error.message}; });
  });
}

ForgeResult<std::vector<PullRequest>> RestForge::open_pulls(const std::string& repository) {
  return get_all<PullRequest>("/repos/" + repository + "/pulls?state=open", read_pull);
}

ForgeResult<BranchPushed> RestForge::default_branch(const std::string& repository) {
  return get("/repos/" + repository).and_then([&](const std::string& about) {
    const std::string branch = json_field(about, "/default_branch");
    return get("/repos/" + repository + "/branches/" + replace_all(url_encoded(branch), "%2F", "/"))
        .map([&](const std::string& tip) {
          return BranchPushed{{repository}, branch, json_field(tip, m_dialect.branch_commit)};
        });
  });
}

ForgeResult<std::vector<ForgeComment>> RestForge::comments(const Thread& thread) {
  return get_comments(pull_path(thread, "issues") + "/comments");
}

ForgeResult<std::vector<ForgeComment>> RestForge::comments_since(const std::string& repository,
                                                                 WallTime since) {
  return get_comments(
      fmt::format("/repos/{}/issues/comments?since={}", repository, url_encoded(format_utc(since))));
}

ForgeResult<std::int64_t> RestForge::post_comment(const Thread& thread, const std::string& text) {
  return write("POST", pull_path(thread, "issues") + "/comments", dump({{"body", text}}))
      .map([](const HttpResponse& response) -> std::int64_t {
        return parse_integer(json_field(response.body, "/id")).value_or(0);
      });
}

ForgeResult<> RestForge::edit_comment(const std::string& repository, std::int64_t id,
                                      const std::string& text) {
  return write("PATCH", fmt::format("/repos/{}/issues/comments/{}", repository, id), dump({{"body", text}}))
      .map([](const HttpResponse&) {});
}

ForgeResult<> RestForge::set_status(const CommitStatus& status) {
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
