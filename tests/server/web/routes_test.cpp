#include "server/web/routes.hpp"
#include "server/state/inbox_event.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture, "only a signed delivery for a listed repository is stored, and only once") {
  const GitSources git(config, forge, -1);
  Routes routes(bot, git, {});
  const auto post = [&](const char* secret, const std::string& body) {
    return routes.answer({"POST", "/hooks/forge", {}, {{"secret", secret}}, body}).status;
  };
  const auto push_to = [](const char* name) { return encode(BranchPushed{{name}, "main", commit('c')}); };
  CHECK(post("wrong", push_to("acme/engine")) == 401);
  CHECK(post("hush", "nonsense") == 400);
  CHECK(post("hush", push_to("acme/other")) == 200);
  CHECK(store.waiting_events() == 0);
  CHECK(post("hush", push_to("ACME/Engine")) == 202);
  CHECK(post("hush", push_to("acme/engine")) == 200);
  CHECK(store.waiting_events() == 1);
}

}  // namespace proctor::testing
