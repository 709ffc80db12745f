#include "observe/known_folders.hpp"

#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "process/temporary_folder.hpp"
#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("known folders change no lookup's end, and hide no place on its way", "[observe]") {
  const auto folder = TemporaryFolder::create(system_temporary_folder() + "/known-", false).value();
  const std::string base = std::filesystem::canonical(folder.path()).string();
  std::filesystem::create_directories(base + "/top/a/a");
  std::ofstream(base + "/top/a/f") << "f";
  std::filesystem::create_symlink("top/a", base + "/link");
  std::filesystem::create_symlink("a/a", base + "/top/link");
  std::filesystem::create_symlink("../..", base + "/top/a/link");
  const PathResolver resolver(system_files(), base + "/top");
  KnownFolders known(system_files(), resolver);

  const std::vector<std::string> names{"top", "a", "a", "f", "link", "..", ".", ""};
  std::mt19937 random(20);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::set<std::string> passed;
  int shortened = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = base + (random() % 2 == 0 ? "/top" : "");
    for (auto count = random() % 4 + 1; count > 0; --count) {
      text += "/" + names[random() % names.size()];
    }
    const PathLookup lookup{text, random() % 2 == 0, {}, resolver.child({"/"}, ""), "/proc/self"};
    CAPTURE(text, lookup.follows_last_link);
    const ResolvedPath whole = resolver.resolve(lookup);
    const ResolvedPath quick = known.resolve(lookup);
    REQUIRE(quick.is_complete == whole.is_complete);
    REQUIRE(quick.end.inside == whole.end.inside);
    REQUIRE(quick.end.facts.identity == whole.end.facts.identity);
    for (const FilePlace& place : quick.way) {
      passed.insert(*place.inside);
    }
    for (const FilePlace& place : whole.way) {
      REQUIRE(passed.contains(*place.inside));
    }
    shortened += quick.way.size() < whole.way.size() ? 1 : 0;
  }
  CHECK(shortened > 20);
}

}  // namespace proctor::testing
