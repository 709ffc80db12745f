// What the controller does with the files that a host sends, whatever the host says.

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "executor/remote/job_mirror.hpp"
#include "executor/remote/linked_job.hpp"
#include "process/temporary_folder.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

constexpr FileStamp k_sent_file{.inode = 1, .size = 2, .changed_ns = 3, .mode = S_IFREG | 04755};
constexpr FileStamp k_sent_link{.inode = 1, .changed_ns = 3, .mode = S_IFLNK | 0777};

struct ReturningFiles {
  ReturningFiles() {
    for (const char* name : {"/workspace/.git", "/workspace/store", "/outside", "/logs"}) {
      std::filesystem::create_directories(top + name);
    }
    std::filesystem::create_directory_symlink(top + "/outside", top + "/workspace/shortcut");
    workspace.attach(connection, "", true);
  }

  static void send_file(auto& to, const std::string& path, const FileStamp& stamp,
                        const std::string& target = "") {
    to.handle({FrameKind::file, {"", "", path, stamp.text(), target}});
    if (target.empty()) {
      to.handle({FrameKind::data, {"", "hi"}});
    }
    to.handle({FrameKind::file_end, {""}});
  }

  // Plays a host on which a step has made one entry. Returns the error's message.
  std::string download(const std::string& path, const FileStamp& stamp, const std::string& target = "") {
    std::string message = "unfinished";
    workspace.download({""}, [&](const Result<>& result) { message = result ? "" : result.error().message; });
    workspace.handle({FrameKind::entry, {path, stamp.text()}});
    workspace.handle({FrameKind::mark});
    send_file(workspace, path, stamp, target);
    workspace.handle({FrameKind::mark});
    return message;
  }

  size_t count_files() const {
    const std::filesystem::recursive_directory_iterator all(top);
    return static_cast<size_t>(
        std::count_if(begin(all), end(all), [](const auto& entry) { return entry.is_regular_file(); }));
  }

  TemporaryFolder folder =
      TemporaryFolder::create(system_temporary_folder() + "/proctor-link-", false).value();
  std::string top = folder.path();
  Connection connection{Descriptor(), Descriptor()};
  WorkspaceCopy workspace{FileTree(top + "/workspace", {"store"})};
};

TEST_CASE_METHOD(ReturningFiles, "an output keeps its mode, but gives no privileges", "[remote]") {
  CHECK(download("build/tool", k_sent_file).empty());
  CHECK(read_file(top + "/workspace/build/tool").value() == "hi");
  CHECK(stamp_of(top + "/workspace/build/tool")->mode == (S_IFREG | 0755));
}

TEST_CASE_METHOD(ReturningFiles,
                 "no output is written outside the workspace, through a link, or into .git or the store",
                 "[remote]") {
  for (const std::string& path :
       std::vector<std::string>{"../outside/a", top + "/outside/a", "a/../../outside/a", "shortcut/a",
                                ".git/config", "sub/.GIT/config", "store/a", std::string("..\0/a", 5), ""}) {
    CAPTURE(path);
    CHECK_FALSE(download(path, k_sent_file).empty());
    CHECK(count_files() == 0);
  }
}

TEST_CASE_METHOD(ReturningFiles, "a link comes back only if it stays in the workspace", "[remote]") {
  CHECK(download("lib/a.so", k_sent_link, "../build/./a.so.1").empty());
  CHECK(std::filesystem::read_symlink(top + "/workspace/lib/a.so") == "../build/./a.so.1");
  for (const char* target : {"/etc/hostname", "../../outside", "up/../../x", "../.git/config", "../store"}) {
    CHECK(download("lib/b", k_sent_link, target) == "the link 'lib/b' leads out of the workspace, to '" +
                                                        std::string(target) + "'; make a copy instead");
    CHECK_FALSE(stamp_of(top + "/workspace/lib/b"));
  }
}

TEST_CASE_METHOD(ReturningFiles, "a file whose transfer breaks off leaves the old one as it was",
                 "[remote]") {
  REQUIRE(write_file_atomically(top + "/workspace/out", "old"));
  workspace.download({"out"}, [](const Result<>&) { FAIL("it is not complete"); });
  workspace.handle({FrameKind::entry, {"out", k_sent_file.text()}});
  workspace.handle({FrameKind::mark});
  workspace.handle({FrameKind::file, {"", "", "out", k_sent_file.text()}});
  workspace.handle({FrameKind::data, {"", "h"}});
  workspace.detach();
  CHECK(read_file(top + "/workspace/out").value() == "old");
  CHECK(count_files() == 1);
}

TEST_CASE_METHOD(ReturningFiles, "a job may send only regular files, as artifacts of its own attempts",
                 "[remote]") {
  const auto mirror = std::make_shared<JobMirror>(
      "job-1", JobMirror::Folders{top + "/spool", top + "/logs", top + "/exchange"});
  const LinkSettings settings;
  const RemotePaths paths;
  LinkedJob job({settings, paths, connection, workspace}, mirror);
  int number = 0;
  const auto outcome_after = [&](const std::string& path, const FileStamp& stamp,
                                 const std::string& target = "") {
    const AttemptId id{.number = ++number};
    REQUIRE(mirror->add_order(TestRequest{.attempt_id = id, .log = top + "/spool/own.log"}));
    send_file(job, path, stamp, target);
    const TestDone done{id, {{.outcome = Outcome::passed, .artifacts = {"a", "../other.log"}}}};
    job.handle({FrameKind::journal, {"job-1", encode(AgentReply(done))}});
    job.advance();
    const Attempt attempt = std::get<TestDone>(mirror->take_replies().at(0)).report.attempt;
    CHECK(attempt.artifacts == std::vector<std::string>{"a"});
    return attempt.outcome;
  };
  const std::string own = artifact_folder("own.log");
  for (const std::string& path :
       {std::string("other.log"), artifact_folder("other.log") + "/a", own + "/../other.log"}) {
    CHECK(outcome_after(path, k_sent_file) == Outcome::not_run);
  }
  CHECK(outcome_after(own + "/a", k_sent_link, "b") == Outcome::not_run);
  CHECK(std::filesystem::is_empty(top + "/logs"));
  CHECK(outcome_after(own + "/a", k_sent_file) == Outcome::passed);
  CHECK(read_file(top + "/logs/" + own + "/a").value() == "hi");
}

}  // namespace
}  // namespace proctor
