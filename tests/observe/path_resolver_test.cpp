#include "observe/path_resolver.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "process/temporary_folder.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// A checkout in "top", beside a folder "out".
class LinkedTree {
 public:
  LinkedTree() {
    for (const char* folder : {"top/a/b", "top/c", "out"}) {
      std::filesystem::create_directories(base + "/" + folder);
    }
    for (const char* file : {"top/f", "top/a/f", "top/a/b/f", "out/f"}) {
      std::ofstream(base + "/" + file) << file;
    }
    for (const auto& [name, target] :
         std::vector<std::pair<std::string, std::string>>{{"top/deep", "a/b"},
                                                          {"top/c/up", ".."},
                                                          {"top/chain", "deep"},
                                                          {"top/away", "../out"},
                                                          {"top/loop", "loop"},
                                                          {"top/dead", "c/gone"},
                                                          {"top/a/abs", "/f"},
                                                          {"out/in", top + "/a"}}) {
      std::filesystem::create_symlink(target, base + "/" + name);
    }
  }

  ResolvedPath resolve(const std::string& text, bool follows = true, const std::string& root = "/") const {
    const PathResolver resolver(system_files(), top);
    return resolver.resolve(
        {text, follows, resolver.child({top}, ""), resolver.child({root}, ""), "/proc/self/"});
  }

  // Such as "deep a -> a/f", without the top itself.
  std::string trace(const std::string& text, bool follows = true, const std::string& root = "/") const {
    const ResolvedPath resolved = resolve(text, follows, root);
    std::string shown;
    for (const FilePlace& place : resolved.way) {
      shown += place.inside->empty() ? "" : *place.inside + " ";
    }
    return shown + (resolved.is_complete ? "-> " : "stops at ") + resolved.end.inside.value_or("outside") +
           (resolved.end.facts.exists() ? "" : "?");
  }

  TemporaryFolder folder = TemporaryFolder::create(system_temporary_folder() + "/resolver-", false).value();
  std::string base = std::filesystem::canonical(folder.path()).string();
  std::string top = base + "/top";
};

}  // namespace

TEST_CASE("a path is followed through every link and folder on its way", "[observe]") {
  const LinkedTree tree;
  CHECK(tree.trace("a//./f") == "a -> a/f");
  CHECK(tree.trace("chain/f") == "chain deep a a/b -> a/b/f");
  CHECK(tree.trace("deep/../f") == "deep a a/b a -> a/f");
  CHECK(tree.trace("away/f") == "away -> outside");
  CHECK(tree.trace(tree.base + "/out/in/f") == "a -> a/f");
  CHECK(tree.trace("../top/f") == "-> f");
}

TEST_CASE("a link at the end of a path is followed only on request, or before a slash", "[observe]") {
  const LinkedTree tree;
  CHECK(tree.trace("deep", false) == "-> deep");
  CHECK(tree.trace("deep/", false) == "deep a -> a/b");
  CHECK(tree.trace("dead") == "dead c -> c/gone?");
}

TEST_CASE("a lookup stops where the kernel's does", "[observe]") {
  const LinkedTree tree;
  CHECK(tree.trace("gone/../f") == "stops at gone?");
  CHECK(tree.trace("gone/./x/y") == "gone/x gone/x/y stops at gone?");
  CHECK(tree.trace("f/x") == "stops at f");
  CHECK(tree.trace("loop").ends_with("loop stops at loop"));
}

TEST_CASE("a process's own root bounds absolute links and climbs", "[observe]") {
  const LinkedTree tree;
  CHECK(tree.trace("a/abs", true, tree.top) == "a a/abs -> f");
  CHECK(tree.trace("../../f", true, tree.top) == "-> f");
}

TEST_CASE("a random path ends at the file at which the kernel arrives", "[observe]") {
  const LinkedTree tree;
  const std::vector<std::string> names{"a",  "b",     "c",    "f",    "..",   "..",  ".",  "",    "deep",
                                       "up", "chain", "away", "loop", "dead", "abs", "in", "top", "out"};
  std::mt19937 random(20);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int found = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string text = ".";
    for (auto count = random() % 4 + 1; count > 0; --count) {
      text += "/" + names[random() % names.size()];
    }
    const bool follows = random() % 2 == 0;
    CAPTURE(text, follows);
    const ResolvedPath resolved = tree.resolve(text, follows);
    const std::string whole = tree.top + "/" + text;
    struct stat status {};
    if ((follows ? ::stat(whole.c_str(), &status) : ::lstat(whole.c_str(), &status)) != 0) {
      REQUIRE((!resolved.is_complete || !resolved.end.facts.exists() || text.ends_with('/')));
      continue;
    }
    ++found;
    const FileIdentity identity{status.st_dev, status.st_ino};
    REQUIRE(resolved.is_complete);
    REQUIRE(resolved.end.facts.identity == identity);
    if (resolved.end.inside) {
      REQUIRE(system_files().examine(tree.top + "/" + *resolved.end.inside).identity == identity);
    } else if (!resolved.end.is(FileFacts::Kind::link)) {
      REQUIRE_FALSE(std::filesystem::canonical(whole).string().starts_with(tree.top));
    }
  }
  CHECK(found > 500);
}

}  // namespace proctor::testing
