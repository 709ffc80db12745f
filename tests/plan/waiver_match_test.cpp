#include "plan/waiver_match.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// Returns the marker that the test `t` has in each of four stages.
std::string markers_by_stage(const std::string& waives) {
  const Catalog catalog =
      load({.stages = "- {name: H100-X-1, list: plain}\n- {name: DGX_H100-X-1, list: plain}\n"
                      "- {name: B200-X-1, list: plain}\n- {name: CPU-X-1, list: plain}",
            .plain = "t",
            .waives = waives});
  Names found;
  for (const PlannedStage& stage : plan_of(catalog).stages) {
    const auto& waiver = stage.tests.at(0).waiver;
    found.emplace_back(waiver ? to_string(waiver->marker) : "-");
  }
  return join(found, " ");
}

TEST_CASE("a scope limits a waiver to a GPU type, a stage or an architecture") {
  CHECK(markers_by_stage("t SKIP") == "SKIP SKIP SKIP SKIP");
  CHECK(markers_by_stage("full:H100/t SKIP") == "SKIP - - -");
  CHECK(markers_by_stage("full:DGX_H100-X-1/t XFAIL") == "- XFAIL - -");
  CHECK(markers_by_stage("full:sm90/t UNSTABLE") == "UNSTABLE UNSTABLE - -");
  CHECK(markers_by_stage("full:CPU/t SKIP") == "- - - SKIP");
  CHECK(markers_by_stage("full:h100/t SKIP\nH100/t SKIP\nfull:sm_90/t SKIP\nfull:H*/t SKIP") == "- - - -");
  CHECK(markers_by_stage("t SKIP\nfull:B200/t XFAIL\nfull:CPU/t") == "SKIP SKIP XFAIL -");
}

TEST_CASE("on a stage that takes any GPU, an sm waiver depends on the device that it gets") {
  const Catalog catalog =
      load({.stages = "- {name: Any, gpu: '*', list: plain}", .plain = "t", .waives = "full:sm90/t SKIP"});
  const PlannedTest test = plan_of(catalog).stages.at(0).tests.at(0);
  CHECK_FALSE(test.waiver);
  CHECK(test.waiver_on({.capability = ComputeCapability{9, 0}}));
  CHECK_FALSE(test.waiver_on({.capability = ComputeCapability{10, 0}}));
}

TEST_CASE("on a stage that takes any GPU, a model's waiver leaves its siblings alone") {
  const auto markers_on_hopper = [](const std::string& waives, const std::string& gpu = "'*'") {
    const Catalog catalog =
        load({.stages = "- {name: Any, gpu: " + gpu + ", list: plain}", .plain = "t", .waives = waives});
    const PlannedTest test = plan_of(catalog).stages.at(0).tests.at(0);
    std::string markers;
    for (const char* name : {"NVIDIA H20", "NVIDIA H100 NVL", "NVIDIA H100 PCIe", "NVIDIA H200"}) {
      const auto& waiver = test.waiver_on({.name = name, .capability = ComputeCapability{9, 0}});
      markers += waiver ? to_string(waiver->marker).front() : '-';
    }
    return markers;
  };
  CHECK(markers_on_hopper("full:H20/t SKIP") == "S---");
  CHECK(markers_on_hopper("full:H20/t SKIP", "all") == "S---");
  CHECK(markers_on_hopper("full:H100/t SKIP\nfull:H100_NVL/t XFAIL") == "-XS-");
  CHECK(markers_on_hopper("full:sm90/t SKIP\nfull:H100/t") == "S--S");
  CHECK(markers_on_hopper("full:H100/t XFAIL\nfull:sm90/t SKIP") == "SSSS");
  CHECK(markers_on_hopper("full:H100/t XFAIL\nt SKIP\nfull:H200/t UNSTABLE") == "SSSU");
  CHECK(markers_on_hopper("full:DGX_H100/t SKIP\nfull:H100-X/t SKIP\nfull:h100/t SKIP") == "----");
}

TEST_CASE("a sharded stage's name covers each of its shards") {
  const Catalog catalog =
      load({.stages = "- {name: H100-X, list: plain, shards: 2}\n- {name: H100-XY, list: plain}",
            .plain = "a\nb",
            .waives = "full:H100-X/a SKIP\nfull:H100-X/b SKIP"});
  const Plan plan = plan_of(catalog);
  for (const PlannedStage& stage : plan.stages) {
    CHECK(stage.tests.at(0).waiver.has_value() == (stage.name != "H100-XY"));
  }
}

TEST_CASE("for a case, the most specific waiver wins, and a folder never matches") {
  const Catalog catalog = load({.stages = "- {name: CPU-X, list: plain}",
                                .waives = "unittest/d/t.py SKIP\nunittest/d/t.py::T::a "
                                          "XFAIL\nunittest/d/t.py::T::a[2]\nunittest/d SKIP\ni.py::x SKIP"});
  const auto marker = [&](const std::string& entry, const std::string& id) {
    const auto inner =
        case_waivers(catalog.waivers, entry, waiver_target(catalog.definitions[0], catalog.stages[0].name));
    const auto waiver = waiver_of_case(inner, entry, id);
    return std::string(waiver ? to_string(waiver->marker) : "-");
  };
  CHECK(marker("unittest/d -k a", "unittest/d/t.py::T::b") == "SKIP");
  CHECK(marker("unittest/d -k a", "unittest/d/t.py::T::a[1]") == "XFAIL");
  CHECK(marker("unittest/d -k a", "unittest/d/t.py::T::a[2]") == "-");
  CHECK(marker("unittest/d -k a", "unittest/d/u.py::c") == "-");
  CHECK(marker("unittest/d/t.py::T::b", "unittest/d/t.py::T::b") == "SKIP");
  CHECK(marker("i.py::x[p]", "i.py::x[p]") == "-");
  CHECK(marker("i.py", "i.py::x[p]") == "SKIP");
}

}  // namespace
}  // namespace proctor::testing
