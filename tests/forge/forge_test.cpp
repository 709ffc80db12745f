#include <deque>

#include "base/date.hpp"
#include "base/digest.hpp"
#include "forge/forges.hpp"
#include "forge/github.hpp"
#include "forge/rest_forge.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {
namespace {

WallTime second(int count) {
  return WallTime(std::chrono::seconds(count));
}

// A real forge module whose HTTP requests get prepared responses.
struct ScriptedForge {
  explicit ScriptedForge(const char* kind) {
    const ForgeType* type = find_forge_type(kind);
    const HttpSend send = [this](const HttpRequest& request,
                                 const std::atomic<bool>&) -> Result<HttpResponse> {
      requests.push_back(request);
      if (responses.empty()) {
        return fail(ErrorKind::unavailable, "no connection");
      }
      HttpResponse response = responses.front();
      responses.pop_front();
      return response;
    };
    forge = make_forge({.type = type, .api_url = "http://forge.invalid", .write_gap = type->write_gap},
                       {"secret", clock, abandon, send});
  }

  FakeClock clock;
  std::atomic<bool> abandon = false;
  std::deque<HttpResponse> responses;
  std::vector<HttpRequest> requests;
  std::unique_ptr<Forge> forge;
};

}  // namespace

TEST_CASE("a refusal is a rate limit only when it says so") {
  CHECK(rate_limit_pause({403, Seconds(7)}, second(0)) == Seconds(7));
  CHECK(rate_limit_pause({403, {}, {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "130"}}},
                         second(100)) == Seconds(30));
  CHECK(rate_limit_pause({403, {}, {}, "You have exceeded a secondary rate limit"}, second(0)) ==
        Seconds(60));
  CHECK(rate_limit_pause({429}, second(0)) == Seconds(60));
  CHECK(rate_limit_pause({429, Seconds(1e9)}, second(0)) == Seconds(3600));
  CHECK_FALSE(
      rate_limit_pause({403, {}, {{"x-ratelimit-remaining", "9"}, {"x-ratelimit-reset", "130"}}}, second(0)));
}

TEST_CASE("the next page is the link that is called so") {
  CHECK(next_page(R"(<http://h/1>; rel="prev", <http://h/a,3>; rel="next", <http://h/9>; rel="last")") ==
        "http://h/a,3");
  CHECK(next_page(R"(<http://h/1>; rel="prev")").empty());
}

TEST_CASE("a timestamp may have an offset") {
  CHECK(parse_timestamp("1970-01-01T00:00:09Z") == second(9));
  CHECK(parse_timestamp("1970-01-01T05:30:09.5+05:30") == second(9));
  CHECK_FALSE(parse_timestamp("1970-01-01T00:00:09"));
}

TEST_CASE("git gets the token only for the forge's own host") {
  CHECK(is_on_forge_host("https://forge.invalid/a/b.git", "https://api.forge.invalid"));
  CHECK(is_on_forge_host("http://forge.invalid:3000/a/b", "http://forge.invalid:3000/api/v1"));
  CHECK_FALSE(is_on_forge_host("http://forge.invalid/a/b.git", "https://api.forge.invalid"));
  CHECK_FALSE(is_on_forge_host("https://mirror.invalid/a/b.git", "https://api.forge.invalid"));
  CHECK_FALSE(is_on_forge_host("/srv/b.git", "https://api.forge.invalid"));
}

TEST_CASE("GitHub's lists follow their links, but not to another host") {
  ScriptedForge github("github");
  const HttpResponse first{
      200, {}, {{"link", R"(<http://forge.invalid/more>; rel="next")"}}, R"([{"number": 1}])"};
  github.responses = {first, {200, {}, {}, R"([{"number": 2}])"}};
  CHECK(github.forge->open_pulls("a/b").value().size() == 2);
  CHECK(github.requests.at(0).url == "http://forge.invalid/repos/a/b/pulls?state=open&per_page=100");
  CHECK(github.requests.at(0).headers.front() == "Authorization: Bearer secret");
  CHECK(github.requests.at(1).url == "http://forge.invalid/more");
  github.responses = {{200, {}, {{"link", R"(<http://other.invalid/more>; rel="next")"}}, "[]"}};
  CHECK_FALSE(github.forge->open_pulls("a/b").has_value());
  CHECK(github.requests.size() == 3);
}

TEST_CASE("Gitea's lists are read until they have their total count") {
  ScriptedForge gitea("gitea");
  const HttpResponse page{200, {}, {{"x-total-count", "2"}}, R"([{"number": 1}])"};
  gitea.responses = {page, page, page};
  CHECK(gitea.forge->open_pulls("a/b").value().size() == 2);
  CHECK(gitea.requests.back().url == "http://forge.invalid/repos/a/b/pulls?state=open&limit=50&page=2");
  CHECK(gitea.requests.back().headers.front() == "Authorization: token secret");
}

TEST_CASE("each forge finds a branch's commit under its own key") {
  for (const auto& [kind, commit] : {std::pair{"github", "1"}, {"gitea", "2"}}) {
    ScriptedForge scripted(kind);
    scripted.responses = {{200, {}, {}, R"({"default_branch": "main"})"},
                          {200, {}, {}, R"({"commit": {"sha": "1", "id": "2"}})"}};
    CHECK(scripted.forge->default_branch("a/b").value().commit == commit);
  }
}

TEST_CASE("no request is sent until a rate limit has passed") {
  ScriptedForge github("github");
  github.responses = {{429, Seconds(30)}, {200, {}, {}, R"({"permission": "write"})"}};
  CHECK(github.forge->can_write("a/b", "u").error().transient);
  github.clock.advance(Seconds(29));
  CHECK(github.forge->can_write("a/b", "u").error().transient);
  CHECK(github.requests.size() == 1);
  github.clock.advance(Seconds(1));
  CHECK(github.forge->can_write("a/b", "u").value());
}

TEST_CASE("outages and a bad token are transient errors, and refusals are not") {
  ScriptedForge gitea("gitea");
  for (const auto& [status, transient] : {std::pair{502, true}, {403, false}, {404, false}, {401, true}}) {
    gitea.responses = {{status}};
    CHECK(gitea.forge->can_write("a/b", "u").error().transient == transient);
  }
  gitea.clock.advance(Seconds(5));
  CHECK(gitea.forge->can_write("a/b", "u").error().transient);
  CHECK(gitea.forge->failed_requests() == 5);
}

TEST_CASE("writes are a second apart on GitHub, and follow at once on Gitea") {
  for (const auto& [kind, gap] : {std::pair{"github", 1}, {"gitea", 0}}) {
    ScriptedForge scripted(kind);
    scripted.responses = {{201}, {201}};
    CHECK(scripted.forge->set_status({"a/b", "c"}).has_value());
    CHECK(scripted.forge->set_status({"a/b", "c"}).has_value());
    CHECK(scripted.clock.now() == Seconds(gap));
  }
}

TEST_CASE("each forge checks its own signature header") {
  const std::map<std::string, std::string> hub{{"x-hub-signature-256", "sha256=" + hmac_sha256("key", "{}")}};
  const std::map<std::string, std::string> own{{"x-gitea-signature", hmac_sha256("key", "{}")}};
  const ScriptedForge github("github");
  const ScriptedForge gitea("gitea");
  CHECK(github.forge->is_signed({hub, "{}"}, "key"));
  CHECK_FALSE(github.forge->is_signed({hub, "{ }"}, "key"));
  CHECK_FALSE(github.forge->is_signed({own, "{}"}, "key"));
  CHECK(gitea.forge->is_signed({own, "{}"}, "key"));
  CHECK(gitea.forge->is_signed({hub, "{}"}, "key"));
  CHECK_FALSE(gitea.forge->is_signed({own, "{}"}, "other"));
}

TEST_CASE("a command in a review is found in each forge's own form") {
  const auto command_in = [](const char* kind, const std::map<std::string, std::string>& headers,
                             const char* body) {
    const auto events = ScriptedForge(kind).forge->parse_delivery({headers, body}).value();
    const auto& command = std::get<CommandSeen>(events.at(0));
    return command.user + " " + command.line + " " + command.head;
  };
  CHECK(command_in("github", {{"x-github-event", "pull_request_review"}},
                   R"({"action": "submitted", "pull_request": {"number": 1},
      "review": {"id": 5, "user": {"login": "u"}, "body": "/bot run", "commit_id": "c"}})") ==
        "u /bot run c");
  CHECK(command_in("gitea", {{"x-gitea-event", "pull_request_approved"}},
                   R"({"action": "reviewed", "pull_request": {"number": 1, "head": {"sha": "d"}},
      "commit_id": "c", "sender": {"login": "u"}, "review": {"content": "/bot run"}})") == "u /bot run c");
}

}  // namespace proctor::testing
