#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a stage's name gives its facts") {
  const StageDefinition stage = stage_from_name("GB200-8_GPUs-2_Nodes-PyTorch-DeepSeek-Ray-Post-Merge");
  CHECK(stage.gpu == "GB200");
  CHECK(stage.gpus == 8);
  CHECK(stage.nodes == 2);
  CHECK(stage.backend == "pytorch");
  CHECK(stage.phase == Phase::post_merge);
  CHECK(stage.facts.at("auto_trigger") == "deepseek");
  CHECK(stage.facts.at("orchestrator") == "ray");
  CHECK(stage_from_name("CPU-Generic-x86").gpus == 0);
  CHECK(stage_from_name("CPU-Generic-x86").facts.at("cpu") == "x86_64");
  CHECK(stage_from_name("H100-PyTorchX").backend.empty());
}

TEST_CASE("keys override what the name gives") {
  const Catalog catalog = load({.stages = "- {name: Smoke-4_GPUs-CPP, list: plain, gpu: DGX_H100, gpus: 2, "
                                          "backend: JAX, phase: post_merge}"});
  const StageDefinition& stage = catalog.definitions.at(0);
  CHECK(stage.gpu_type->name == "H100");
  CHECK(stage.gpus == 2);
  CHECK(stage.backend == "jax");
  CHECK(stage.phase == Phase::post_merge);
}

TEST_CASE("spellings resolve to a base type, and devices fit by whole words") {
  const GpuTypes types;
  for (const auto& [spelling, base] : {std::pair{"DGX_H100", "H100"},
                                       {"H100_PCIe", "H100"},
                                       {"A100X", "A100"},
                                       {"DGX_B200", "B200"},
                                       {"B200_PCIe", "B200"},
                                       {"DGX_B300", "B300"},
                                       {"GH200", "GH200"},
                                       {"RTXPro6000", "RTXPro6000"}}) {
    CHECK(types.resolve(spelling)->name == base);
  }
  CHECK(types.resolve("G1") == nullptr);
  CHECK(types.named("A100")->fits("NVIDIA A100-SXM4-80GB"));
  CHECK_FALSE(types.named("A10")->fits("NVIDIA A100-SXM4-80GB"));
  CHECK_FALSE(types.named("B200")->fits("NVIDIA GB200"));
  CHECK(types.named("RTXPro6000")->fits("NVIDIA RTX PRO 6000 Blackwell Server Edition"));
}

TEST_CASE("a waiver keeps its scope, extras and line") {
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

TEST_CASE("all mistakes come at once, with place and nearest name") {
  CHECK(errors_of({.config = "retyr: {times: 1}\nrunners: [{match: x, kind: pytset}]",
                   .stages = "- {name: A10-X, list: plian, shards: 0}\n- {name: A10-Y, list: plain, needs: "
                             "[A10-Z1]}\n- {name: A10-Y, run: x}"}) ==
        "proctor.yml:1: error: unknown key 'retyr'; did you mean 'retry'?\n"
        "proctor.yml:2: error: unknown runner kind 'pytset'; did you mean 'pytest'?\n"
        "stages.yml:2: error: 'shards' takes a whole number from 1 to 100000, but has '0'\n"
        "stages.yml:2: error: the stage 'A10-X' names the list 'plian', which does not exist; did you mean "
        "'plain'?\n"
        "stages.yml:3: error: 'A10-Y' needs 'A10-Z1', which is no stage; did you mean 'A10-X' or 'A10-Y'?\n"
        "stages.yml:4: error: the stage 'A10-Y' is already defined at stages.yml:3; rename or remove one\n");
}

TEST_CASE("a cycle of needs is named") {
  CHECK(
      errors_of({.stages = "- {name: CPU-A, run: x, needs: CPU-B}\n- {name: CPU-B, run: x, needs: CPU-A}"}) ==
      "stages.yml:2: error: the needs form a cycle: CPU-A -> CPU-B -> CPU-A; remove one of them\n");
}

TEST_CASE("F6: a merge conflict is named by its line") {
  const std::string errors =
      errors_of({.plain = "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> main\n", .waives = "a SKIP\n\n=======\n"});
  CHECK(lines(errors).size() == 2);
  CHECK(contains(errors, "plain.txt:2: error: unresolved merge conflict"));
  CHECK(contains(errors, "waives.txt:3: error: unresolved merge conflict"));
}

TEST_CASE("F7: YAML drops nothing silently") {
  const auto in_tests = [](const std::string& tests) {
    return errors_of({.lists = "l:\n- condition: {}\n  tests:\n" + tests});
  };
  CHECK(
      in_tests("  - a\n  tests:\n  - b\n") ==
      "lists.yml:6: error: the key 'tests' is given twice (first on line 4); merge the two or remove one\n");
  CHECK(in_tests("  - t.py::x[a: b]\n") ==
        "lists.yml:5: error: YAML reads this entry as a mapping because of its ': '; put it in quotes: - "
        "'t.py::x[a: b]'\n");
  CHECK(in_tests("  - a\n    - b\n") ==
        "lists.yml:5: error: line 6 is indented deeper, so YAML joins it to this entry; align the two '-'\n");
  CHECK(contains(in_tests("  - \"a\n  - b\n"), "never closed"));
  CHECK(contains(in_tests("  - a\n---\nm: []\n"), "lists.yml:7: error: a second YAML document"));
  CHECK(contains(in_tests("  -\n  - b\n"), "an empty entry"));
  CHECK(contains(in_tests("  - echo a\n    false\n"), "lists.yml:5: warning: YAML joins line 6"));
  CHECK(in_tests("  - sh -c 'cat - x'\n  - b\n").empty());
}

TEST_CASE("anchors and merge keys work within the limits") {
  const Catalog catalog =
      load({.stages = "- &base {name: A10-X, list: plain, timeout_s: 5}\n- {<<: *base, name: A10-Y}"});
  CHECK(catalog.definitions.at(1).name == "A10-Y");
  CHECK(catalog.definitions.at(1).timeout == Seconds(5));

  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 9; ++i) {
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
            join(Names(10, "*a" + std::to_string(i - 1)), ", ") + "]\n";
  }
  CHECK(contains(errors_of({.config = bomb}), "limit of 5 million nodes"));
  CHECK(contains(errors_of({.config = std::string(65, '[') + std::string(65, ']')}), "limit of 64 levels"));
  CHECK(contains(errors_of({.config = std::string(100'000, '[')}), "limit of 64 levels"));
  CHECK(contains(
      errors_of(
          {.stages =
               "- {name: A10-X, list: plain, shards: 60000}\n- {name: A10-Y, list: plain, shards: 60000}"}),
      "limit of 100,000 stages"));
}

TEST_CASE("durations come as an object or as pairs, and unit entries by their wrapped names") {
  CHECK(load({.durations = R"([["a", 2.5]])"}).durations.of("a") == Seconds(2.5));
  Durations durations =
      load({.durations = R"({"test_unittests.py::test_unittests_v2[unittest/x]": 7})"}).durations;
  CHECK(durations.of("unittest/x") == Seconds(7));
  durations.set("unittest/x", Seconds(8));
  CHECK(durations.to_json() == "{\n    \"test_unittests.py::test_unittests_v2[unittest/x]\": 8.0\n}\n");
  CHECK(errors_of({.durations = "{\n\"a\": 1,\n\"b\": -1}"}) ==
        "durations.json:3: error: the duration of 'b' must be a number of seconds, 0 or more\n");
}

}  // namespace proctor::testing
