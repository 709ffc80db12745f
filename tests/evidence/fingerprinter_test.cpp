#include "evidence/fingerprinter.hpp"

#include "support/catch.hpp"
#include "support/fake_evidence.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// Everything that the fingerprint of the test "t.py" may depend on.
struct FingerprintSetup {
  Files files{.config = "runners: [{match: '*', kind: pytest}]",
              .stages = "- {name: H100-X, list: plain}",
              .plain = "t.py\nu.py::test_a"};
  Inventory inventory{.gpus = gpus_named({"NVIDIA H100"})};
  FakeInputs inputs;
  std::optional<Sandbox> sandbox;
  SelectionFlags flags;
  bool imports_only_planned = false;
  std::string id = "t.py";

  Result<Fingerprinter::Taken> take() {
    Catalog catalog = load(files);
    catalog.config.operator_settings.sandbox = sandbox;
    Plan plan = plan_of(catalog, {flags});
    plan.imports_only_planned = imports_only_planned;
    for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
      for (size_t test = 0; test < plan.stages[stage].tests.size(); ++test) {
        if (plan.stages[stage].tests[test].id == id) {
          return Fingerprinter(plan, inventory, inputs).take({stage, test}, ProbeTime::last);
        }
      }
    }
    return fail(ErrorKind::invalid_input, "it is not planned");
  }
  std::string digest() { return take().value().fingerprint.digest; }
  Terms terms() {
    const Fingerprint fingerprint = take().value().fingerprint;
    Terms all = fingerprint.own;
    all.insert(fingerprint.shared->terms.begin(), fingerprint.shared->terms.end());
    return all;
  }
  void add_to_stage(const std::string& keys) { files.stages = "- {name: H100-X, list: plain, " + keys + "}"; }
  void add_to_runner(const std::string& keys) {
    files.config = "runners: [{match: '*', kind: pytest, " + keys + "}]";
  }
};

}  // namespace

TEST_CASE("a fingerprint changes with each thing that the result depends on, and names it") {
  using Change = std::pair<std::string, std::function<void(FingerprintSetup&)>>;
  const std::vector<Change> changes{
      {"the program t", [](auto& s) { s.inputs.program.terms["the program t"] = "2"; }},
      {"the variable A",
       [](auto& s) {
         s.inputs.variables = Terms{{"the variable A", "1"}};
       }},
      {"the probe's output", [](auto& s) { s.inputs.probe_output = Result<std::string>("torch 2"); }},
      {"the sandbox", [](auto& s) { s.sandbox = Sandbox{.identity = "confined"}; }},
      {"the hardware", [](auto& s) { s.inventory.gpus = gpus_named({"NVIDIA H100 PCIe"}); }},
      {"the hardware", [](auto& s) { s.inventory.declared = true; }},
      {"the stage's name", [](auto& s) { s.files.stages = "- {name: H100-Y, list: plain}"; }},
      {"the stage's variable A", [](auto& s) { s.add_to_stage("env: {A: b}"); }},
      {"the stage's 'parallel'", [](auto& s) { s.add_to_stage("parallel: false"); }},
      {"the runner's command", [](auto& s) { s.add_to_runner("command: [pytest, -x]"); }},
      {"the runner's variable A", [](auto& s) { s.add_to_runner("env: {A: b}"); }},
      {"the runner's 'isolate'", [](auto& s) { s.add_to_runner("isolate: entry"); }},
      {"how it is split", [](auto& s) { s.add_to_runner("split: case"); }},
      {"its timeout", [](auto& s) { s.files.plain = "t.py TIMEOUT (60)\nu.py::test_a"; }},
      {"its ISOLATION marker", [](auto& s) { s.files.plain = "t.py ISOLATION\nu.py::test_a"; }},
      {"the floor for speed",
       [](auto& s) { s.files.config += "\nfloors: [{test: t.py, metric: speed, gpu: H100, min: 1}]"; }},
      {"its waiver", [](auto& s) { s.files.waives = "t.py XFAIL (bug 1)"; }},
      {"the waiver of t.py::test_a", [](auto& s) { s.files.waives = "t.py::test_a SKIP (bug 1)"; }},
      {"the arguments after --",
       [](auto& s) {
         s.flags.pytest_arguments = {"-k", "fast"};
       }},
      {"--ignore-waivers", [](auto& s) { s.flags.ignore_waivers = true; }},
      {"the set of files that its pytest process imports", [](auto& s) { s.files.plain += "\nv.py SKIP"; }},
      {"the step CPU-B",
       [](auto& s) {
         s.add_to_stage("needs: CPU-B");
         s.files.stages += "\n- {name: CPU-B, run: make}";
       }},
  };
  for (const auto& [term, change] : changes) {
    INFO(term);
    FingerprintSetup setup;
    const std::string digest = setup.digest();
    const Terms terms = setup.terms();
    change(setup);
    CHECK(setup.digest() != digest);
    CHECK(std::ranges::count(differing_terms(terms, setup.terms()), term) == 1);
  }
}

TEST_CASE("a fingerprint changes with the input files, and with a step that is needed indirectly") {
  FingerprintSetup setup;
  setup.add_to_stage("needs: CPU-Gate");
  setup.files.stages +=
      "\n- {name: CPU-Gate, run: lint, outputs: [], needs: CPU-B}\n- {name: CPU-B, run: make";
  const std::string stages = setup.files.stages;
  setup.files.stages += "}";
  const std::string before = setup.digest();
  SECTION("a file") {
    setup.inputs.checkout = input_files_of({{"a.c", '2'}});
  }
  SECTION("the step's variables") {
    setup.files.stages = stages + ", env: {CFLAGS: -O3}}";
  }
  CHECK(setup.digest() != before);
}

TEST_CASE("a fingerprint does not change with what the result cannot depend on") {
  FingerprintSetup setup;
  setup.files.waives = "t.py::test_a SKIP (bug 1)\n";
  const std::string before = setup.digest();
  SECTION("another entry in a file that is imported anyway") {
    setup.files.plain += "\nu.py::test_b";
  }
  SECTION("another entry with a process of its own") {
    setup.files.plain += "\nv.py ISOLATION";
  }
  SECTION("another test's waiver") {
    setup.files.waives += "u.py::test_a SKIP (bug 2)";
  }
  SECTION("a waiver's reason and line") {
    setup.files.waives = "\nt.py::test_a SKIP (bug 3)";
  }
  SECTION("another test's floor") {
    setup.files.config += "\nfloors: [{test: u.py, metric: speed, gpu: H100, min: 1}]";
  }
  SECTION("more GPUs of the same model, and one that the stage cannot use") {
    setup.inventory.gpus = gpus_named({"NVIDIA A10", "NVIDIA H100", "NVIDIA H100"});
  }
  SECTION("its shard") {
    setup.add_to_stage("shards: 2");
    setup.files.durations =
        GENERATE(R"({"t.py": 1, "u.py::test_a": 9})", R"({"t.py": 9, "u.py::test_a": 1})");
  }
  SECTION("a step that only gates") {
    setup.add_to_stage("needs: CPU-Gate");
    setup.files.stages += "\n- {name: CPU-Gate, run: lint, outputs: []}";
  }
  SECTION("which other tests are selected") {
    setup.flags.tests = {"t.py"};
  }
  CHECK(setup.digest() == before);
}

TEST_CASE("a narrowed test has a fingerprint of its own, and knows that of its entry") {
  FingerprintSetup setup;
  const std::string whole = setup.digest();
  SECTION("one case") {
    setup.id = "t.py::test_a";
    setup.flags.tests = {setup.id};
  }
  SECTION("arguments") {
    setup.flags.pytest_arguments = {"-k", "fast"};
  }
  SECTION("a process without its neighbours") {
    setup.flags.tests = {"t.py"};
    setup.imports_only_planned = true;
  }
  CHECK(setup.digest() != whole);
  CHECK(setup.take().value().related == Names{whole});
}

TEST_CASE("what cannot be established gives no fingerprint, and is the reason") {
  FingerprintSetup setup;
  const auto doubt = fail(ErrorKind::unavailable, "the reason");
  SECTION("the files") {
    setup.inputs.checkout = doubt;
  }
  SECTION("the executor") {
    setup.inputs.variables = doubt;
  }
  SECTION("the probe") {
    setup.inputs.probe_output = Result<std::string>(doubt);
  }
  REQUIRE_FALSE(setup.take());
  CHECK(setup.take().error().message == "the reason");
}

}  // namespace proctor::testing
