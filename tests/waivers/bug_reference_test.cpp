#include "waivers/bug_reference.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a number that is written as a bug's is a reference to it") {
  for (const char* text :
       {"12", "12: hangs", "bug 12", "Bug #12.", "bug12", "nvbug/12", "see #12", "PROJ-12",
        "bugs 7, 9 and 12", "bugs #7, #12", "bug pending, tracked in PR 12", "https://nvbugs/12",
        "https://bugs.example/12", "https://forge.example/a/b/issues/12#comment",
        "https://bugs.example/show.cgi?id=12", "hangs on CUDA 12, bug 12"}) {
    CAPTURE(text);
    CHECK(refers_to_bug(text, "12"));
  }
  CHECK(refers_to_bug("see 5123456", "5123456"));
}

TEST_CASE("a version, a date or a quantity is no reference to a bug") {
  for (const char* text : {"CUDA 12",
                           "CUDA-12",
                           "cuda12",
                           "Python 3.12",
                           "12.8 only",
                           "since 2026-12-03",
                           "2026-03-12",
                           "12/03/2026",
                           "12 Dec",
                           "Dec 12, 2026",
                           "needs 12 GPUs",
                           "12GB",
                           "bug 7, 12 GPUs",
                           "bug 112",
                           "bug 123",
                           "debug 12",
                           "rank #12",
                           "bug 7, 12% of runs",
                           "12% flaky, bug 7",
                           "since DEC-12",
                           "bug 7; GLIBC-12",
                           "bug 7 on attempt #12",
                           "https://docs.example/cuda/12",
                           "https://logs.example/2026/12/03",
                           "bug 7, CUDA 11, 12"}) {
    CAPTURE(text);
    CHECK_FALSE(refers_to_bug(text, "12"));
  }
}

}  // namespace
}  // namespace proctor::testing
