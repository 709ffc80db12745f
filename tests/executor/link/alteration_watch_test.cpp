#include "executor/link/alteration_watch.hpp"

#include <filesystem>

#include "base/files.hpp"
#include "process/temporary_folder.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

TEST_CASE("a file that is written, added, deleted or moved with its folder is reported once", "[link]") {
  const auto folder = TemporaryFolder::create(system_temporary_folder() + "/proctor-link-", false).value();
  const std::string& root = folder.path();
  for (const char* name : {"/early", "/kept", "/deleted", "/a/written", "/b/c/moved"}) {
    REQUIRE(append_to_file(root + name, "sent"));
  }
  AlterationWatch watch(root);
  REQUIRE(FileTree(root).list("", [&](const std::string& path, const FileStamp& stamp) {
    watch.add(path, path == "early" ? FileStamp{} : stamp);
  }));
  CHECK(watch.take_altered() == std::vector<std::string>{"early"});
  REQUIRE(append_to_file(root + "/a/written", "more"));
  REQUIRE(append_to_file(root + "/a/new", "new"));
  std::filesystem::remove(root + "/deleted");
  std::filesystem::rename(root + "/b", root + "/elsewhere");
  const auto altered = watch.take_altered();
  CHECK(std::set(altered.begin(), altered.end()) ==
        std::set<std::string>{"a/written", "b/c/moved", "deleted"});
  const auto added = watch.take_added();
  CHECK(std::set(added.begin(), added.end()) == std::set<std::string>{"a/new", "elsewhere/c/moved"});
  REQUIRE(append_to_file(root + "/elsewhere/c/later", "new"));
  CHECK(watch.take_altered().empty());
  CHECK(watch.take_added() == std::vector<std::string>{"elsewhere/c/later"});
  watch.suspect_everything();
  CHECK(watch.take_altered().empty());
  CHECK(watch.take_added().empty());
}

}  // namespace
}  // namespace proctor
