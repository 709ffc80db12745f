#include "server/checkout/remote.hpp"

#include "support/catch.hpp"

namespace proctor {
namespace {

const GitRemote k_engine{"https://bot:pw@git.example/acme/engine.git", "Authorization: token"};

std::string rights_for(const std::string& declared, const GitRemote& top = k_engine) {
  const auto remote =
      submodule_remote(top, {.allowed = {"acme/lib", "vendor/*", "https://other.example/x"}}, top, declared);
  if (!remote) {
    return "refused";
  }
  return (remote->anonymous               ? "anonymous "
          : remote->authorization.empty() ? "allowed "
                                          : "token ") +
         remote->url;
}

TEST_CASE("a relative submodule address starts at its parent's") {
  CHECK(resolve_submodule_url("https://h/a/b.git", "../c.git") == "https://h/a/c.git");
  CHECK(resolve_submodule_url("https://h/a/b/", "./../../x/c") == "https://h/x/c");
  CHECK(resolve_submodule_url("https://h/a/b", "./c") == "https://h/a/b/c");
  CHECK(resolve_submodule_url("git@h:a/b.git", "../../x/c") == "git@h:x/c");
  CHECK(resolve_submodule_url("/srv/a", "../../../c") == "/c");
  CHECK(resolve_submodule_url("https://h/a/b", "c/d") == "c/d");
}

TEST_CASE("only a submodule that the operator allows gets the token") {
  CHECK(rights_for("../lib.git") == "token https://bot:pw@git.example/acme/lib.git");
  CHECK(rights_for("git@git.example:Vendor/Z") == "token https://bot:pw@git.example/Vendor/Z");
  CHECK(rights_for("ssh://git@git.example:22/acme/lib") == "token https://bot:pw@git.example/acme/lib");
  CHECK(rights_for("../engine") == "token https://bot:pw@git.example/acme/engine");
  CHECK(rights_for("https://other.example/x.git") == "allowed https://other.example/x.git");
  CHECK(rights_for("../secret") == "anonymous https://git.example/acme/secret");
  CHECK(rights_for("../../../evil.example/acme/lib") == "anonymous https://evil.example/acme/lib");
  for (const std::string url :
       {"https://git.example/vendor/../acme/secret", "https://git.example/vendor/%2e%2e/acme/secret",
        "https://git.example@evil.example/acme/lib", "https://git.example.evil.example/acme/lib",
        "http://git.example/acme/lib", "https://git.example:8443/acme/lib"}) {
    CHECK(rights_for(url) == "anonymous " + url);
  }
}

TEST_CASE("a submodule that is not allowed must be fetched over HTTP") {
  for (const char* url : {"/srv/git/x", "file:///srv/git/x", "git@other.example:x", "ext::sh -c true",
                          "--upload-pack=x", "x"}) {
    CHECK(rights_for(url) == "refused");
  }
  CHECK(rights_for("../lib", {"git@git.example:acme/engine.git"}) == "allowed git@git.example:acme/lib");
  CHECK(rights_for("../secret", {"git@git.example:acme/engine.git"}) == "refused");
}

TEST_CASE("only the forge's own HTTP addresses are on the same forge") {
  CHECK(is_on_same_forge(k_engine, "https://Git.example/other/lib.git"));
  for (const char* url :
       {"http://git.example/a/b", "https://git.example:8443/a/b", "https://git.example.evil/a/b",
        "https://git.example@evil.example/a/b", "https://git.example/a/b?x"}) {
    CHECK_FALSE(is_on_same_forge(k_engine, url));
  }
  CHECK(is_on_same_forge({"git@git.example:acme/engine.git"}, "https://git.example/a/b"));
  CHECK(is_on_same_forge({"ssh://git@git.example:22/acme/engine"}, "https://git.example/a/b"));
  CHECK_FALSE(is_on_same_forge({"https://host.example/git/acme/engine"}, "https://host.example/other/a/b"));
  CHECK_FALSE(is_on_same_forge({"https://host.example/engine"}, "https://evil.example/a"));
  CHECK_FALSE(is_on_same_forge({"/srv/git/engine"}, "https://engine/a"));
}

TEST_CASE("the token goes to an LFS server only on the forge's host") {
  CHECK(k_engine.lfs_batch_url() == "https://git.example/acme/engine.git/info/lfs/objects/batch");
  CHECK(GitRemote{.url = k_engine.url, .lfs_url = "https://lfs.example/engine"}.lfs_batch_url().empty());
}

}  // namespace
}  // namespace proctor
