#include "executor/remote/copy_ledger.hpp"

#include <sys/stat.h>

#include "executor/remote/remote_paths.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

using LedgerPaths = std::vector<std::string>;

constexpr FileStamp k_folder_stamp{.mode = S_IFDIR | 0755};

FileStamp file_changed_at(int64_t time) {
  return {.inode = 7, .size = 3, .modified_ns = 5, .changed_ns = time, .mode = S_IFREG | 0644};
}

const CopyLedger k_sent{{"build", {k_folder_stamp, k_folder_stamp}},
                        {"build/a", {file_changed_at(1), file_changed_at(101)}},
                        {"source", {file_changed_at(2), file_changed_at(102)}}};

TEST_CASE("a ledger is read back as it was written, and a cut one loses only its end", "[remote]") {
  CopyLedger ledger = k_sent;
  ledger["z\n\xff"] = {file_changed_at(-4), {}};
  const std::string text = encode_ledger(ledger);
  CHECK(decode_ledger(text) == ledger);
  CHECK(decode_ledger(text.substr(0, text.size() - 1)) == k_sent);
}

TEST_CASE("an upload sends what has changed here, even with the same size and time of modification",
          "[remote]") {
  const CopyPlan plan = plan_upload(k_sent, {{"new", file_changed_at(4)}, {"source", file_changed_at(3)}});
  CHECK(plan.copied == LedgerPaths{"new", "source"});
  CHECK(plan.removed == LedgerPaths{"build/a", "build"});
}

TEST_CASE("a download takes only what has changed within the outputs", "[remote]") {
  const FileListing there{{"build", k_folder_stamp},
                          {"build/b", file_changed_at(103)},
                          {"builder", file_changed_at(104)},
                          {"source", file_changed_at(105)}};
  CHECK(plan_download(k_sent, there, {"build"}).copied == LedgerPaths{"build/b"});
  CHECK(plan_download(k_sent, there, {"build"}).removed == LedgerPaths{"build/a"});
  CHECK(plan_download(k_sent, there, {""}).copied == LedgerPaths{"build/b", "builder", "source"});
  CHECK(plan_download(k_sent, {}, {"other"}).removed.empty());
}

TEST_CASE("files in a folder that the host cannot list are not taken for deleted", "[remote]") {
  const FileListing there{{"build", {.mode = S_IFDIR}}};
  CHECK(plan_download(k_sent, there, {""}).removed == LedgerPaths{"source"});
}

TEST_CASE("what an earlier run has changed or left on the host is removed and sent again", "[remote]") {
  CopyLedger ledger = k_sent;
  const FileListing here{
      {"build", k_folder_stamp}, {"build/a", file_changed_at(1)}, {"source", file_changed_at(2)}};
  const FileListing there{{"build", {.mode = S_IFDIR | 0700}},
                          {"build/a", file_changed_at(101)},
                          {"left", file_changed_at(103)},
                          {"source", file_changed_at(104)}};
  CHECK(plan_reset(ledger, here, there) == LedgerPaths{"source", "left"});
  CHECK(plan_upload(ledger, here).copied == LedgerPaths{"build", "source"});
}

TEST_CASE("an observed file stands for its original only if it was as it had been sent", "[remote]") {
  ObservedAccess seen{.read = {"../source", "a", "made"}, .changed_ns = {102, 999, 101}};
  translate_observation(seen, k_sent, "build");
  CHECK(seen.changed_ns == std::vector<int64_t>{2, -1, -1});

  ObservedAccess rewritten{.read = {"source"}, .changed_ns = {102}, .written = {"source"}};
  translate_observation(rewritten, k_sent, "");
  CHECK(rewritten.changed_ns == std::vector<int64_t>{-1});
}

TEST_CASE("each stand-in path is replaced once, and the longest first", "[remote]") {
  const RemotePaths from{"/j/1", "/j/1/workspace", "/j/1/agent"};
  const RemotePaths to{"/run", "/j/1/w", "/bin/agent"};
  CHECK(replace_paths("-I/j/1/workspace/a:/j/1/x.log /j/1/agent /j", from, to) ==
        "-I/j/1/w/a:/run/x.log /bin/agent /j");
}

}  // namespace
}  // namespace proctor
