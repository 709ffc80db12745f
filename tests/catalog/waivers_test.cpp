#include "catalog/waivers.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a waiver keeps its scope, owner, expiry and line") {
  const Catalog catalog =
      load({.waives = "# heading\n\nfull:H100/a/t.py::x XFAIL (bug 7) # owner=@ana expires=2027-03-01\n"});
  const Waiver& waiver = catalog.waivers.all().at(0);
  CHECK(waiver.scope == "H100");
  CHECK(waiver.test == "a/t.py::x");
  CHECK(waiver.marker == Marker::xfail);
  CHECK(waiver.owner == "@ana");
  CHECK(waiver.expires == "2027-03-01");
  CHECK(to_string(waiver.where) == "waives.txt:3");
}

}  // namespace
}  // namespace proctor::testing
