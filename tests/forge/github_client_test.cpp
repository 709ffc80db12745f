#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/forges.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {
namespace {

std::string new_private_key() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_RSA_gen(1024), EVP_PKEY_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> output(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  std::string text(4096, '\0');
  text.resize(static_cast<size_t>(BIO_read(output.get(), text.data(), static_cast<int>(text.size()))));
  return text;
}

HttpResponse json_response(const std::string& body) {
  return {200, {}, {}, body};
}

// The real GitHub module, whose requests `answer` serves by their method and path.
struct GitHubClient {
  explicit GitHubClient(const std::string& app_id = "") {
    const HttpSend send = [this](const HttpRequest& request,
                                 const std::atomic<bool>&) -> Result<HttpResponse> {
      requests.push_back(request);
      times.push_back(clock.now().count());
      const std::string route =
          request.method + " " + replace_all(request.url, "https://api.forge.invalid", "");
      if (route.ends_with("/access_tokens")) {
        return json_response(R"({"expires_at": ")" + format_utc(clock.wall_time() + std::chrono::hours(1)) +
                             R"(", "token": "t)" + std::to_string(++tokens) + "\"}");
      }
      return route.ends_with("/installation") ? json_response(R"({"id": 5})") : answer(route);
    };
    forge = make_forge(
        {.type = find_forge_type("github"), .api_url = "https://api.forge.invalid", .app_id = app_id},
        {app_id.empty() ? "secret" : new_private_key(), clock, abandon, send});
  }

  // Asks as often as an impatient caller would.
  void keep_writing_for(int seconds) {
    for (int second = 0; second < seconds; ++second, clock.advance(Seconds(1))) {
      REQUIRE(forge->set_status({"a/b", "c"}).error().transient);
    }
  }

  FakeClock clock;
  std::atomic<bool> abandon = false;
  std::function<HttpResponse(const std::string& route)> answer = [](const std::string&) {
    return json_response("{}");
  };
  std::vector<HttpRequest> requests;
  std::vector<double> times;
  int tokens = 0;
  std::unique_ptr<Forge> forge;
};

}  // namespace

TEST_CASE("a redirect repeats the request, but only on the same host and not for ever") {
  const int status = GENERATE(301, 302, 307, 308);
  for (const auto& [location, requests] : {std::pair<std::string, size_t>{"/moved", 2},
                                           {"https://api.forge.invalid/moved", 2},
                                           {"/again", 6},
                                           {"http://api.forge.invalid/moved", 1},
                                           {"https://api.forge.invalid:444/moved", 1},
                                           {"//other.invalid/moved", 1},
                                           {"https://api.forge.invalid@other.invalid/moved", 1}}) {
    GitHubClient github;
    github.answer = [&, &target = location](const std::string& route) {
      return route == "POST /moved" ? HttpResponse{201} : HttpResponse{status, {}, {{"location", target}}};
    };
    INFO(location);
    CHECK(github.forge->set_status({"a/b", "c"}).has_value() == (requests == 2));
    CHECK(github.requests.size() == requests);
    CHECK(github.requests.back().body == github.requests.front().body);
  }
}

TEST_CASE("the waits after a 401 grow, also once the account is locked, and a success ends them") {
  GitHubClient github;
  github.answer = [&](const std::string&) { return HttpResponse{github.requests.size() < 3 ? 401 : 403}; };
  github.keep_writing_for(2405);
  CHECK(github.times == std::vector<double>{0, 5, 20, 65, 200, 605, 1505});
  CHECK_FALSE(github.forge->health().ok);
  github.answer = [](const std::string&) { return HttpResponse{201}; };
  CHECK(github.forge->set_status({"a/b", "c"}).has_value());
  CHECK(github.forge->health().ok);
}

TEST_CASE("the waits of a secondary rate limit double, even if reads succeed in between") {
  GitHubClient github;
  github.forge->pin("a/b", {1, "a/b"});
  std::vector<double> writes;
  github.answer = [&](const std::string& route) {
    if (route.starts_with("GET")) {
      return json_response(R"({"id": 1, "full_name": "a/b"})");
    }
    writes.push_back(github.clock.now().count());
    return HttpResponse{403, {}, {}, "You have exceeded a secondary rate limit"};
  };
  github.keep_writing_for(1000);
  CHECK(writes == std::vector<double>{0, 60, 180, 420, 900});
  CHECK(github.forge->health().ok);
}

TEST_CASE("an App's token is renewed before it expires") {
  GitHubClient github("77");
  for (const auto& [minutes, token] : {std::pair{0, "t1"}, {44, "t1"}, {2, "t2"}}) {
    github.clock.advance(std::chrono::minutes(minutes));
    CHECK(github.forge->git_access("a/b", "https://forge.invalid/a/b.git").value().authorization ==
          "Authorization: Basic " + base64(std::string("x-access-token:") + token));
  }
  CHECK(github.forge->git_access("a/b", "https://other.invalid/a/b.git").value().authorization.empty());
}

TEST_CASE("an App whose new tokens are refused too backs off") {
  GitHubClient github("77");
  github.answer = [](const std::string&) { return HttpResponse{401}; };
  github.keep_writing_for(60);
  CHECK(github.tokens == 4);
  CHECK_FALSE(github.forge->health().ok);
}

TEST_CASE("git gets a renamed repository's new address") {
  GitHubClient github;
  github.forge->pin("a/b", {1, "a/b"});
  github.answer = [](const std::string& route) {
    return json_response(route == "GET /repos/a/b" ? R"({"id": 2, "full_name": "a/b"})"
                                                   : R"({"id": 1, "full_name": "c/d"})");
  };
  for (const auto& [url, moved] :
       {std::pair{"https://forge.invalid/A/b.git", "https://forge.invalid/c/d.git"},
        {"git@forge.invalid:a/b", "git@forge.invalid:c/d"},
        {"https://forge.invalid/xa/b.git", "https://forge.invalid/xa/b.git"},
        {"https://mirror.invalid/a/b.git", "https://mirror.invalid/a/b.git"}}) {
    CHECK(github.forge->git_access("a/b", url).value().url == moved);
  }
}

TEST_CASE("the branches of the merge queue give its groups") {
  const std::string parent(40, 'a');
  const std::string commit(40, 'b');
  const auto ref = [&](const std::string& name) {
    return R"({"ref": "refs/heads/gh-readonly-queue/)" + name + R"(", "object": {"sha": ")" + commit + "\"}}";
  };
  GitHubClient client;
  client.answer = [&](const std::string& route) {
    CHECK(route.starts_with("GET /repos/a/b/git/matching-refs/heads/gh-readonly-queue/?"));
    return json_response(
        "[" +
        join({ref("release/1.x/pr-12-" + parent), ref("pr-13-" + parent), ref("main/pr-14-x"), "7"}, ",") +
        "]");
  };
  const auto groups = client.forge->merge_groups("a/b").value();
  REQUIRE(groups.size() == 1);
  const MergeGroupChanged& group = groups.front();
  CHECK((group.pull == 12 && group.branch == "release/1.x" && group.parent == parent &&
         group.commit == commit && group.listed));
}

TEST_CASE("only collaborators who may push are listed as writers") {
  GitHubClient client;
  client.answer = [](const std::string&) {
    return json_response(R"([{"login": "ana", "permissions": {"push": true}},
                             {"login": "bo", "permissions": {"push": false}}, {"login": "cy"}])");
  };
  CHECK(client.forge->list_writers("a/b").value() == std::vector<std::string>{"ana"});
}

}  // namespace proctor::testing
