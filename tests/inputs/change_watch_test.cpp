#include <algorithm>

#include "inputs/scratch_checkout.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

constexpr const char* k_watched_files = R"(
  mkdir -p src/deep docs build; printf 'build/\n*.log\nout/*\n' > .gitignore; touch src/a src/deep/b docs/c ../data
  ln -s ../data link; echo 1 > twin; ln twin ../twin; commit)";

Names sorted_changes(Checkout& checkout) {
  REQUIRE(checkout.refresh());
  Names changes = checkout.changes();
  std::ranges::sort(changes);
  return changes;
}

TEST_CASE("the watch names each input that changed, even if it was put back") {
  const auto [script, expected] = GENERATE(table<std::string, Names>({
      {"echo x > src/a; : > src/a", {"src/a"}},
      {"chmod +x src/a; chmod -x src/a", {"src/a"}},
      {"touch src/new; rm src/new", {"src/new"}},
      {"mv src/a ../a; mv ../a src/a", {"src/a"}},
      {"mv src/deep ../deep; sleep 0.05; mv ../deep src/deep", {"src/deep/b"}},
      {"mkdir -p ../new/x; touch ../new/x/f; mv ../new docs", {"docs/new/x/f"}},
      {"echo x > ../data; : > ../data", {"link"}},
      {"echo 2 > ../twin; echo 1 > ../twin", {"twin"}},
      {"touch docs/.gitignore", {"docs/", "docs/.gitignore"}},
  }));
  CAPTURE(script);
  const ScratchCheckout scratch(k_watched_files);
  const auto checkout = scratch.read();
  scratch.shell(script);
  const Names changes = sorted_changes(*checkout);
  CHECK(changes == expected);
}

TEST_CASE("the watch notices a file that came and went with its folder") {
  const ScratchCheckout scratch(k_watched_files);
  const auto checkout = scratch.read();
  scratch.shell("mkdir docs/new; touch docs/new/f; rm -r docs/new");
  const Names changes = sorted_changes(*checkout);
  REQUIRE(!changes.empty());
  CHECK(changes.front().starts_with("docs/new/"));
}

TEST_CASE("the watch passes over what git ignores, and over files that are only opened") {
  ScratchCheckout scratch(k_watched_files);
  scratch.options.outputs = {"made/build"};
  const auto checkout = scratch.read();
  scratch.shell(R"(
    touch build/t src/x.log; rm -r build; mkdir -p src/build/x; rm -r src/build; mkdir out; touch out/x; rm -r out
    mkdir -p src/__pycache__ made/build logs empty .tool; touch src/__pycache__/a.pyc made/build/t logs/a.log
    touch .tool/cache; echo '*' > .tool/.gitignore; cat src/a; : >> src/a; git commit -q --amend -m Again)");
  checkout->verify();
  CHECK(checkout->changes().empty());
}

TEST_CASE("a change behind a link is a change of the link") {
  const ScratchCheckout scratch("mkdir d; touch d/a; ln -s d folder; ln -s d/a file");
  const auto checkout = scratch.read();
  scratch.shell("touch d/new; rm d/new");
  CHECK(sorted_changes(*checkout) == Names{"d/new", "folder"});
  CHECK(checkout->describe("d/new") == "d/new appeared during the run");
}

TEST_CASE("the last check finds a write through a hard link that was made during the run") {
  const ScratchCheckout scratch(k_watched_files);
  const auto checkout = scratch.read();
  scratch.shell("ln src/a ../a; echo x > ../a");
  checkout->verify();
  CHECK(checkout->changes() == Names{"src/a"});
}

TEST_CASE("a restarted watch forgets a change of owner, and sees what follows") {
  const ScratchCheckout scratch(k_watched_files);
  const auto checkout = scratch.read();
  scratch.shell("chown -hR $(id -u) .");
  checkout->restart_watch();
  checkout->verify();
  CHECK(checkout->changes().empty());
  scratch.shell("touch docs/new; rm docs/new");
  CHECK(sorted_changes(*checkout) == Names{"docs/new"});
}

}  // namespace
}  // namespace proctor::testing
