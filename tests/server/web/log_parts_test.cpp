#include "server/web/log_parts.hpp"

#include <filesystem>

#include "app/project_folder.hpp"
#include "base/files.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("the parts of a log add up to it, in either direction") {
  const ProjectFolder folder;
  const std::string path = folder.project.root + "/a.log";
  const std::string log =
      "one\n\nthree\n4\n5\n6\n7\na line that is too long\n" + std::string(30, 'x') + "\nlast";
  REQUIRE(write_file_atomically(path, log));
  CHECK(read_log_part(path, {.most_bytes = 12, .most_lines = 3})->bytes == "last");
  CHECK(read_log_part(path, {0, {}, 12, 3})->bytes == "one\n\nthree\n");
  CHECK(read_log_part(path, {{}, 19, 12, 3})->bytes == "5\n6\n7\n");
  CHECK(read_log_part(path, {9999, {}, 12, 3})->bytes.empty());

  std::string forwards;
  std::string backwards;
  for (int step = 0; step < 20; ++step) {
    forwards += read_log_part(path, {forwards.size(), {}, 12, 3})->bytes;
    backwards.insert(0, read_log_part(path, {{}, log.size() - backwards.size(), 12, 3})->bytes);
  }
  CHECK(forwards == log);
  CHECK(backwards == log);
}

TEST_CASE("a running test's log is found in its job's folder, and nowhere that a link leads") {
  const ProjectFolder folder;
  const std::string jobs = folder.project.root + "/jobs";
  REQUIRE(write_file_atomically(jobs + "-west/1/a.log", "so far"));
  REQUIRE(write_file_atomically(folder.project.root + "/secret", "hidden"));
  std::filesystem::create_directories(jobs + "/1");
  std::filesystem::create_symlink(folder.project.root + "/secret", jobs + "/1/b.log");
  RunRecord run;
  run.apply(RunStarted{{.resume_folder = jobs}, {{.name = "X", .tests = {"a", "b"}}}});
  run.apply(AttemptStarted{.test = {0, 0}, .log = jobs + "-west/1/a.log"});
  run.apply(AttemptStarted{.test = {0, 1}, .log = jobs + "/1/b.log"});
  const std::string kept = folder.project.root + "/kept";
  CHECK(find_log(run, kept, "a.log") == jobs + "-west/1/a.log");
  CHECK(find_log(run, kept, "b.log").empty());
  CHECK_FALSE(read_log_part(jobs + "/1/b.log", {.most_bytes = 99, .most_lines = 9}));
  REQUIRE(write_file_atomically(kept + "/a.log", "whole"));
  CHECK(find_log(run, kept, "a.log") == kept + "/a.log");
}

}  // namespace
}  // namespace proctor::testing
