#include "waivers/audit.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a link or a ticket number names a bug, but a model number or a date does not") {
  for (const char* reason : {"https://bugs/x", "bug 7", "#12", "GPU-12", "see 5748664"}) {
    CHECK(names_a_bug(reason));
  }
  for (const char* reason : {"flaky", "fails on H100", "needs 80 GB", "RTX4090 only", "since 2026-01-05"}) {
    CHECK(!names_a_bug(reason));
  }
}

TEST_CASE("a waiver is still valid on its expiry date") {
  const Waiver waiver{.expires = "2027-03-01"};
  CHECK(!has_expired(waiver.expires, parse_date("2027-03-01").value()));
  CHECK(has_expired(waiver.expires, parse_date("2027-03-02").value()));
  CHECK(!parse_date("2027-02-30"));
  CHECK(!parse_date("01/02/2027"));
}

}  // namespace
}  // namespace proctor::testing
