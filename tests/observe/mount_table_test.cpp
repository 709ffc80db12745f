#include "observe/mount_table.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// A container, whose "/my work" is the host's "/home/a/p".
std::string doubt_with_mount(const std::string& line) {
  return doubt_about_mounts(
      "20 1 0:30 / / rw - overlay overlay rw\n"
      "21 20 8:1 /home/a/p /my\\040work rw - ext4 /dev/sda1 rw\n" +
          line + " rw - ext4 /dev/sda1 rw\n",
      "/my work");
}

}  // namespace

TEST_CASE("a part of the checkout that is mounted elsewhere is a doubt", "[observe]") {
  CHECK(doubt_with_mount("22 20 8:1 /home/a/p/data /data") == "'data' is also mounted at /data");
  CHECK(doubt_with_mount("22 21 8:1 /home/a/p/a/f /my\\040work/b") == "'a/f' is also mounted at /my work/b");
  CHECK(doubt_about_mounts("1 0 8:1 / / rw\n2 1 8:1 /p/data /data rw\n", "/p") ==
        "'data' is also mounted at /data");
}

TEST_CASE("a mount that gives no part of the checkout a hidden name is no doubt", "[observe]") {
  CHECK(doubt_with_mount("22 20 8:1 /home/a/p /again").empty());
  CHECK(doubt_with_mount("22 20 8:1 /home /home").empty());
  CHECK(doubt_with_mount("22 20 8:1 /home/a/p2/data /data").empty());
  CHECK(doubt_with_mount("22 20 8:2 /home/a/p/data /data").empty());
  CHECK(doubt_with_mount("22 21 8:1 /home/a/p/data /my\\040work/data").empty());
}

}  // namespace proctor::testing
