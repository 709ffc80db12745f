#include "forge/rest_forge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/date.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "forge/merge_queue.hpp"

namespace proctor {
namespace {

constexpr int k_most_pages = 500;
constexpr size_t k_most_rebased_commits = 100;

std::string pull_path(const Thread& thread, const char* kind) {
  return fmt::format("/{}/{}", kind, thread.pull);
}

// True for an address such as git@HOST:OWNER/NAME.git or ssh://git@HOST:22/OWNER/NAME.git.
bool is_ssh_to_forge(const std::string& url, const std::string& api_url) {
  const std::string origin = replace_all(url_origin(api_url), "://api.", "://");
  const std::string host(split(split(origin, '/').back(), ':').front());
  return !check_http_url(url) && (contains(url, "@" + host + ":") || contains(url, "@" + host + "/"));
}

// A forge checks the permission before the content, so it calls an invalid write invalid only if the write is
// permitted.
ForgeResult<> judge_invalid_write(const ForgeResult<HttpResponse>& answer, std::string_view what) {
  if (answer || answer.error().status == 422 || answer.error().status == 400) {
    return {};
  }
  ForgeError error = answer.error();
  error.message =
      error.transient ? error.message : fmt::format("the token may not {} ({})", what, error.message);
  return tl::unexpected(error);
}

// Only a classic token of GitHub has this header.
ForgeResult<> check_scopes(const HttpResponse& response) {
  const std::string scopes = "," + replace_all(response.header("x-oauth-scopes"), " ", "") + ",";
  if (!response.headers.contains("x-oauth-scopes") || contains(scopes, ",repo,") ||
      contains(scopes, ",public_repo,")) {
    return {};
  }
  return tl::unexpected(ForgeError{"the token lacks the scope 'repo'", 403});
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
      m_token(config.app_id.empty() ? access.credential : ""),
      m_clock(access.clock),
      m_dialect(std::move(dialect)),
      m_client(access, m_dialect.token_scheme, m_dialect.headers, config.write_gap) {
  if (!config.app_id.empty()) {
    m_app.emplace(config, access, m_client);
  }
}

ForgeResult<GitAccess> RestForge::git_access(const std::string& repository, const std::string& url) {
  const bool takes_token = is_on_forge_host(url, m_config.api_url);
  if (!takes_token && !is_ssh_to_forge(url, m_config.api_url)) {
    return GitAccess{url};
  }
  // Locating the repository also replaces a token that the forge no longer accepts.
  return root_of(repository)
      .and_then([&](const std::string& root) { return token_for(root); })
      .map([&](const std::string& token) {
        return GitAccess{m_pins.current_url(repository, url),
                         takes_token ? "Authorization: Basic " + base64("x-access-token:" + token) : ""};
      });
}

ForgeResult<std::string> RestForge::token_for(const std::string& root) {
  return m_app ? m_app->token(root) : m_token;
}

// An installation token can be revoked before it expires, so a 401 gets one more try with a new token.
ForgeResult<HttpResponse> RestForge::send(const std::string& root, RestRequest request) {
  request.kind = request.method == "GET" ? RequestKind::read : RequestKind::write;
  request.is_renewable = m_app.has_value();
  const auto send_once = [&] {
    return token_for(root).and_then([&](const std::string& token) {
      request.token = token;
      return m_client.send(request);
    });
  };
  auto response = send_once();
  if (response || response.error().status != 401 || !m_app || request.token.empty()) {
    return response;
  }
  m_app->discard(root, request.token);
  request.is_renewable = false;
  return send_once();
}

ForgeResult<RepositoryIdentity> RestForge::identify(const std::string& root) {
  return send(root, {"GET", m_config.api_url + root}).map([](const HttpResponse& response) {
    return read_identity(parse_payload(response.body));
  });
}

// The old name of a repository redirects only until another repository takes it.
ForgeResult<RepositoryIdentity> RestForge::locate(const std::string& repository) {
  const auto pinned = m_pins.find(repository);
  auto found = identify("/repos/" + (pinned ? pinned->name : repository));
  if (!pinned || (!found && found.error().transient)) {
    return found;
  }
  const auto is_pinned_one = [&] { return found && found->id == pinned->id && !found->name.empty(); };
  if (!is_pinned_one()) {
    const std::string successor =
        found && found->id != 0
            ? fmt::format(
                  ". Another repository has its name; to serve that one, set 'id: {}' beside its 'name'",
                  found->id)
            : "";
    found = identify(fmt::format("/repositories/{}", pinned->id));
    if (!found && found.error().transient) {
      return found;
    }
    if (!is_pinned_one()) {
      m_pins.note_name(repository, "");
      return tl::unexpected(
          ForgeError{fmt::format("the repository with the id {} is gone, or the bot may not see it{}{}",
                                 pinned->id, found ? "" : " (" + found.error().message + ")", successor),
                     404});
    }
  }
  m_pins.note_name(repository, found->name);
  return found;
}

// The name is checked before each request, so that none goes to a repository that has just taken it.
ForgeResult<std::string> RestForge::root_of(const std::string& repository) {
  if (!m_pins.find(repository)) {
    return "/repos/" + repository;
  }
  return locate(repository).map([](const RepositoryIdentity& found) { return "/repos/" + found.name; });
}

ForgeResult<HttpResponse> RestForge::call(const std::string& method, const std::string& repository,
                                          const std::string& path, const std::string& body) {
  return root_of(repository).and_then([&](const std::string& root) {
    return send(root, {method, m_config.api_url + root + path, body});
  });
}

ForgeResult<std::string> RestForge::get(const std::string& repository, const std::string& path) {
  return call("GET", repository, path).map([](HttpResponse&& response) { return std::move(response.body); });
}

template <typename Item, typename Read>
ForgeResult<std::vector<Item>> RestForge::get_all(const std::string& repository, const std::string& path,
                                                  const Read& read) {
  const auto root = root_of(repository);
  if (!root) {
    return tl::unexpected(root.error());
  }
  const std::string first =
      m_config.api_url + *root + path + (contains(path, "?") ? "&" : "?") + m_dialect.page_size;
  std::vector<Item> all;
  std::string url = first;
  for (int page = 1; !url.empty(); ++page) {
    if (page > k_most_pages || url_origin(url) != url_origin(first)) {
      return tl::unexpected(
          ForgeError{fmt::format("the pages of {} do not end, or lead to another host", *root + path)});
    }
    const auto response = send(*root, {"GET", url});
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

ForgeResult<std::vector<ForgeComment>> RestForge::get_comments(const std::string& repository,
                                                               const std::string& path) {
  return get_all<ForgeComment>(repository, path,
                               [&](const Payload& json) { return read_comment(json, m_clock.wall_time()); });
}

ForgeHealth RestForge::health() const {
  const ForgeHealth of_requests = m_client.health();
  return of_requests.ok && m_pins.any_is_lost()
             ? ForgeHealth{false, "the forge does not find a repository; the server's log names it"}
             : of_requests;
}

ForgeResult<std::string> RestForge::login() {
  const std::scoped_lock lock(m_login);
  if (m_config.login.empty()) {
    const auto account =
        m_app ? m_app->login()
              : send("", {"GET", m_config.api_url + "/user"}).map([](const HttpResponse& response) {
                  return json_field(response.body, "/login");
                });
    m_config.login = account.value_or("");
    if (m_config.login.empty()) {
      return tl::unexpected(ForgeError{
          fmt::format("cannot learn the bot's own account ({}); check {}",
                      account ? "the answer has no login" : account.error().message,
                      m_app ? fmt::format("forge.app_id, {} and this machine's clock", k_app_key_variable)
                            : fmt::format("{} and forge.api_url, or set forge.login", k_token_variable)),
          0, true});
    }
  }
  return m_config.login;
}

ForgeResult<WritesTried> RestForge::try_writing(const std::string& repository) {
  const auto pulls = call("GET", repository, "/pulls?state=all&" + m_dialect.page_size);
  if (!pulls) {
    return tl::unexpected(pulls.error());
  }
  const Payload listed = parse_payload(pulls->body);
  const PullRequest pull = listed.is_array() && !listed.empty() ? read_pull(listed.front()) : PullRequest{};
  return check_scopes(*pulls)
      .and_then([&] {
        const Json invalid{{"state", 0}, {"context", "proctor/check"}, {"description", "Never stored"}};
        return judge_invalid_write(
            call("POST", repository, "/statuses/" + std::string(40, '0'), dump(invalid)), "set statuses");
      })
      .and_then([&]() -> ForgeResult<WritesTried> {
        if (pull.number == 0) {
          return WritesTried::statuses;
        }
        const std::string path = pull_path({repository, pull.number}, "issues") + "/comments";
        return judge_invalid_write(call("POST", repository, path, dump({{"body", ""}})), "write comments")
            .map([] { return WritesTried::statuses_and_comments; });
      });
}

ForgeResult<bool> RestForge::can_write(const std::string& repository, const std::string& user) {
  return get(repository, fmt::format("/collaborators/{}/permission", url_encoded(user)))
      .map([](const std::string& body) {
        const std::string permission = json_field(body, "/permission");
        return permission == "write" || permission == "admin" || permission == "owner";
      });
}

ForgeResult<std::vector<std::string>> RestForge::list_writers(const std::string& repository) {
  if (!m_dialect.lists_writers) {
    return {};
  }
  return get_all<std::string>(repository, "/collaborators?permission=push",
                              [](const Payload& json) {
                                return part_at(json, "/permissions/push") == true ? text_at(json, "/login")
                                                                                  : "";
                              })
      .map([](std::vector<std::string>&& logins) {
        std::erase(logins, "");
        return std::move(logins);
      });
}

ForgeResult<std::vector<MergeGroupChanged>> RestForge::merge_groups(const std::string& repository) {
  if (!m_dialect.has_merge_queues) {
    return {};
  }
  using Listed = std::optional<MergeGroupChanged>;
  return get_all<Listed>(repository, "/git/matching-refs/" + std::string(k_queue_refs),
                         [&](const Payload& json) { return read_queue_ref(json, repository); })
      .map([](const std::vector<Listed>& refs) {
        std::vector<MergeGroupChanged> groups;
        for (const Listed& group : refs) {
          if (group) {
            groups.push_back(*group);
          }
        }
        return groups;
      });
}

ForgeResult<std::vector<std::string>> RestForge::status_contexts(const std::string& repository,
                                                                 const std::string& commit) {
  return get_all<std::string>(repository, "/commits/" + commit + "/statuses",
                              [](const Payload& json) { return text_at(json, "/context"); });
}

ForgeResult<PullRequest> RestForge::pull(const Thread& thread) {
  return get(thread.repository, pull_path(thread, "pulls")).and_then([](const std::string& body) {
    return parse_pull(body).map_error([](const Error& error) { return ForgeError{error.message}; });
  });
}

ForgeResult<std::vector<PullRequest>> RestForge::open_pulls(const std::string& repository) {
  return get_all<PullRequest>(repository, "/pulls?state=open", read_pull);
}

ForgeResult<std::vector<PullRequest>> RestForge::pulls_of_commit(const std::string& repository,
                                                                 const std::string& commit) {
  if (m_dialect.lists_pulls_of_commits) {
    return get_all<PullRequest>(repository, "/commits/" + commit + "/pulls", read_pull);
  }
  const auto body = get(repository, "/commits/" + commit + "/pull");
  if (!body && body.error().status == 404) {
    return {};
  }
  return body.map([](const std::string& text) { return std::vector{read_pull(parse_payload(text))}; });
}

// A rebase gives a commit a new id, but keeps its author, its date and its message.
ForgeResult<bool> RestForge::is_rebased_from(const Thread& thread, const std::string& commit) {
  using Authorship = std::array<std::string, 3>;
  const auto authorship = [](const Payload& json) {
    return Authorship{text_at(json, "/commit/author/email"), text_at(json, "/commit/author/date"),
                      std::string(trim(text_at(json, "/commit/message")))};
  };
  const std::string briefly = "?stat=false&verification=false&files=false";
  return get(thread.repository, "/git/commits/" + commit + briefly).and_then([&](const std::string& body) {
    return get_all<Authorship>(thread.repository, pull_path(thread, "pulls") + "/commits" + briefly,
                               authorship)
        .map([&](const std::vector<Authorship>& own) {
          return std::ranges::count(own, authorship(parse_payload(body))) > 0;
        });
  });
}

// Where the forge knows only the last commit of a rebase, the next pull request that was merged is the only
// one that can hold the commit.
ForgeResult<std::optional<PullRequest>> RestForge::merged_pull(const std::string& repository,
                                                               const std::string& branch,
                                                               const std::vector<std::string>& commits) {
  const size_t most = m_dialect.lists_pulls_of_commits ? 1 : k_most_rebased_commits;
  for (size_t i = 0; i < std::min(commits.size(), most); ++i) {
    const auto pulls = pulls_of_commit(repository, commits[i]);
    if (!pulls) {
      return tl::unexpected(pulls.error());
    }
    const auto found = std::ranges::find_if(
        *pulls, [&](const PullRequest& pull) { return pull.merged && pull.branch == branch; });
    if (found != pulls->end()) {
      return (i == 0 ? ForgeResult<bool>(true)
                     : is_rebased_from({repository, found->number}, commits.front()))
          .map([&](bool is_its_own) { return is_its_own ? std::optional(*found) : std::nullopt; });
    }
  }
  return std::nullopt;
}

ForgeResult<BranchPushed> RestForge::default_branch(const std::string& repository) {
  return get(repository, "").and_then([&](const std::string& about) {
    const std::string branch = json_field(about, "/default_branch");
    return get(repository, "/branches/" + replace_all(url_encoded(branch), "%2F", "/"))
        .map([&](const std::string& tip) {
          return BranchPushed{{repository}, branch, json_field(tip, m_dialect.branch_commit)};
        });
  });
}

ForgeResult<std::vector<ForgeComment>> RestForge::comments(const Thread& thread) {
  return get_comments(thread.repository, pull_path(thread, "issues") + "/comments");
}

ForgeResult<std::vector<ForgeComment>> RestForge::comments_since(const std::string& repository,
                                                                 WallTime since) {
  return get_comments(repository, "/issues/comments?since=" + url_encoded(format_utc(since)));
}

ForgeResult<std::int64_t> RestForge::post_comment(const Thread& thread, const std::string& text) {
  return call("POST", thread.repository, pull_path(thread, "issues") + "/comments", dump({{"body", text}}))
      .map([](const HttpResponse& response) -> std::int64_t {
        return parse_integer(json_field(response.body, "/id")).value_or(0);
      });
}

ForgeResult<> RestForge::edit_comment(const std::string& repository, std::int64_t id,
                                      const std::string& text) {
  return call("PATCH", repository, fmt::format("/issues/comments/{}", id), dump({{"body", text}}))
      .map([](const HttpResponse&) {});
}

ForgeResult<bool> RestForge::is_protected(const std::string& repository, const std::string& branch) {
  const auto body = get(repository, "/branches/" + replace_all(url_encoded(branch), "%2F", "/"));
  if (!body && body.error().status == 404) {
    return false;
  }
  return body.map([](const std::string& text) { return part_at(parse_payload(text), "/protected") == true; });
}

ForgeResult<PullRequest> RestForge::open_pull(const std::string& repository, const PullProposal& proposal) {
  const Json body{{"head", proposal.source_branch},
                  {"base", proposal.target_branch},
                  {"title", proposal.title},
                  {"body", proposal.description}};
  return call("POST", repository, "/pulls", dump(body)).and_then([](const HttpResponse& response) {
    return parse_pull(response.body).map_error([](const Error& error) { return ForgeError{error.message}; });
  });
}

ForgeResult<> RestForge::edit_pull(const Thread& thread, const std::string& title,
                                   const std::string& description) {
  const Json body{{"title", title}, {"body", description}};
  return call("PATCH", thread.repository, pull_path(thread, "pulls"), dump(body))
      .map([](const HttpResponse&) {});
}

ForgeResult<> RestForge::close_pull(const Thread& thread) {
  return call("PATCH", thread.repository, pull_path(thread, "pulls"), dump({{"state", "closed"}}))
      .map([](const HttpResponse&) {});
}

ForgeResult<> RestForge::set_status(const CommitStatus& status) {
  Json body{{"state", to_json_value(status.state)},
            {"context", status.context},
            {"description", status_description(status.description)}};
  if (!status.url.empty()) {
    body["target_url"] = status.url;
  }
  return call("POST", status.repository, "/statuses/" + status.commit, dump(body))
      .map([](const HttpResponse&) {});
}

}  // namespace proctor
