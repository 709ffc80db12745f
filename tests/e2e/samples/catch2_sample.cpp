// Tests for Proctor to run: awkward names, and every way of ending.

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "support/catch.hpp"

// It is hidden, so that only a test which names it runs it.
TEST_CASE("passes # 2", "[.]") {
  CHECK(false);
}
TEST_CASE("passes") {
  SUCCEED();
}
TEST_CASE("fails") {
  FAIL("as planned");
}
TEST_CASE(R"(sizes 1, 2 [odd] "quoted" back\slash ~tilde)") {
  SUCCEED();
}
TEST_CASE("a*b") {
  SUCCEED();
}
TEST_CASE("pointer*") {
  SUCCEED();
}
TEST_CASE("pointer to nothing") {
  FAIL("selected by a star");
}
TEST_CASE("*both*") {
  SUCCEED();
}
TEST_CASE("of both kinds") {
  FAIL("selected by a star");
}
TEST_CASE("-dash") {
  SUCCEED();
}
TEST_CASE("[bracket] first") {
  SUCCEED();
}
TEST_CASE("exclude: passes") {
  SUCCEED();
}
TEST_CASE("fails::inside") {
  const int rows = 3;
  CHECK(rows == 4);
}
TEST_CASE("measures") {
  std::cout << "proctor-metric: speed 12 GB/s\n";
}
TEST_CASE("may fail", "[!mayfail]") {
  FAIL("allowed");
}
TEST_CASE("prints totals") {
  std::puts("All tests passed (1 assertion in 1 test case)");
  std::exit(0);
}
TEST_CASE("warns of totals", "[.]") {
  WARN("\nAll tests passed (1 assertion in 1 test case)");
  std::exit(0);
}
TEST_CASE("All tests passed (so far)", "[.]") {
  CHECK(false);
  std::exit(0);
}
TEST_CASE("warns and passes", "[.]") {
  WARN("slow");
}
TEST_CASE("hidden", "[.]") {
  SUCCEED();
}
TEST_CASE("exits early") {
  std::exit(0);
}
TEST_CASE("crashes") {
  std::abort();
}

TEST_CASE("skips") {
  std::cout << "SKIPPED: no FP8 here\n";
  std::exit(77);
}

TEST_CASE("fails 77 times") {
  for (int i = 0; i < 77; ++i) {
    FAIL_CHECK("once more");
  }
}
