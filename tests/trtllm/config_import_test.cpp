#include "trtllm/config_import.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"
#include "trtllm/runner_import.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("an imported proctor.yml is read back with its paths, runners and change rules") {
  const Catalog catalog =
      load({.config = format_imported_config({.test_lists = {"../my lists"},
                                              .waives = "w.txt",
                                              .runners = format_imported_runners({"../c/"}, {}),
                                              .multi_gpu_patterns = {"*comm/*"}})});
  CHECK(catalog.config.project.test_lists.at(0).path == "../my lists");
  CHECK(catalog.config.project.waives.path == "w.txt");
  CHECK(catalog.config.policy.changes.multi_gpu == Names{"*comm/*"});
  CHECK(catalog.runner_for("unittest/a.py", stage_from_name("CPU-X")).command.back() == "cpu_only");
  CHECK(catalog.runner_for("unittest/a.py", stage_from_name("A10-X")).command.back() == "not cpu_only");
  CHECK(catalog.runner_for("a.py::t", stage_from_name("A10-X")).dir == "../c/tests/integration/defs");
}

TEST_CASE("a list file that repeats the name of an imported list is an error") {
  Diagnostics diagnostics;
  CHECK(importable_list_names({"qa/a.txt", "t\n"}, {"b"}, diagnostics) == Names{"a"});
  CHECK_FALSE(diagnostics.has_errors());
  importable_list_names({"qa/b.txt", "t\n"}, {"b"}, diagnostics);
  CHECK(diagnostics.text() == "qa/b.txt:1: error: another file also holds a list 'b'\n");
}

TEST_CASE("only the paths of the pipeline's multi-GPU function become patterns") {
  Diagnostics diagnostics;
  const Source rules{"r.groovy",
                     "def other() { a = ['x'] }\ndef getMultiGpuFileChanged() { a = ['comm/'] }\n"};
  CHECK(import_multi_gpu_patterns(rules, diagnostics) == Names{"*comm/*"});
}

}  // namespace
}  // namespace proctor::testing
