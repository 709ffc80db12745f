#include "observe/access_log.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

using LoggedPaths = std::vector<std::string>;

FileFacts file_changed_at(int64_t time) {
  return {FileFacts::Kind::file, {1, 1}, time};
}

}  // namespace

TEST_CASE("a file that is replaced and then read is the process's own work", "[observe]") {
  AccessLog log;
  log.note("a", PathUse::replace, file_changed_at(1));
  log.note("a", PathUse::open, file_changed_at(2));
  CHECK(log.summary("").read.empty());
  CHECK(log.summary("").written == LoggedPaths{"a"});
}

TEST_CASE("a path in a missing folder counts only if the processes make that folder", "[observe]") {
  AccessLog log;
  log.note("a", PathUse::examine, {});
  log.note("a/b", PathUse::examine, {});
  CHECK(log.summary("").missing == LoggedPaths{"a"});
  log.note("a", PathUse::create, {});
  CHECK(log.summary("").missing == LoggedPaths{"a", "a/b"});
}

TEST_CASE("a write that changed nothing does not hide a later read", "[observe]") {
  AccessLog log;
  log.note("a", PathUse::replace, file_changed_at(1));
  log.note("a", PathUse::open, file_changed_at(1));
  log.note("b", PathUse::replace, {});
  log.note("b", PathUse::open, {});
  CHECK(log.summary("").read == LoggedPaths{"a"});
  CHECK(log.summary("").missing == LoggedPaths{"b"});
}

TEST_CASE("a file that another process makes after it was missed counts both ways", "[observe]") {
  AccessLog log;
  log.note("a", PathUse::examine, {});
  log.note("a", PathUse::open, file_changed_at(7));
  const ObservedAccess seen = log.summary("");
  CHECK(seen.missing == LoggedPaths{"a"});
  CHECK(seen.read == LoggedPaths{"a"});
  CHECK(seen.changed_ns == std::vector<int64_t>{7});
}

TEST_CASE("observed paths start at the project's root", "[observe]") {
  AccessLog log;
  for (const char* path : {"", "p", "p/q", "p/q/a", "z"}) {
    log.note(path, PathUse::examine, file_changed_at(1));
  }
  log.note_listing("", {"p", "z"});
  log.note_listing("p/q", {"a"});
  const ObservedAccess seen = log.summary("p/q");
  CHECK(seen.read == LoggedPaths{"../../z", "a"});
  CHECK(seen.listed == LoggedPaths{".", "../.."});
  CHECK(seen.names == std::vector<LoggedPaths>{{"a"}, {"p", "z"}});
}

TEST_CASE("only a path that was never opened can be forgotten", "[observe]") {
  AccessLog log;
  log.note("a", PathUse::examine, file_changed_at(1));
  log.note("b", PathUse::open, file_changed_at(1));
  log.forget_examined("a");
  log.forget_examined("b");
  CHECK(log.summary("").read == LoggedPaths{"b"});
}

TEST_CASE("a name that JSON cannot carry is a doubt", "[observe]") {
  AccessLog log;
  log.note("a\xff", PathUse::open, {});
  CHECK(log.summary("").doubt == "it looked at 'a\xef\xbf\xbd', whose name is not plain UTF-8");
}

}  // namespace proctor::testing
