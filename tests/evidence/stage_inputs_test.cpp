#include "evidence/stage_inputs.hpp"

#include <algorithm>

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

const Names k_checkout_paths{"README.md", "docs/a.txt",   "proctor.yml",
                             "src/a.c",   "tests/a/t.py", "tests/b/t.py"};

std::shared_ptr<Snapshot> snapshot_with(const Names& paths) {
  auto snapshot = std::make_shared<Snapshot>();
  for (const std::string& path : paths) {
    snapshot->files.push_back({path, {}});
  }
  return snapshot;
}

const StageDefinition& definition_named(const Catalog& catalog, const std::string& name) {
  return *std::ranges::find(catalog.definitions, name, &StageDefinition::name);
}

Names inputs_of(const Catalog& catalog, const std::string& stage) {
  const InputFiles files =
      StageInputs(catalog, snapshot_with(k_checkout_paths)).files(definition_named(catalog, stage)).value();
  Names paths;
  for (size_t index = 0; index < files.size(); ++index) {
    paths.push_back(files[index].path);
  }
  return paths;
}

Catalog catalog_with_inputs() {
  return load({.config = "inputs: {ignore: [docs/, '**/*.md'], env: A, probe: [pip, freeze]}",
               .stages = R"(
  - {name: CPU-Format, run: lint, outputs: [], inputs: {env: F}}
  - {name: CPU-Build, run: make, inputs: {only: [./src, proctor.yml], env: B}, outputs: [build/]}
  - {name: CPU-Plain, run: make}
  - {name: CPU-All, list: plain, inputs: {ignore: tests/b}}
  - {name: CPU-A, list: plain, needs: [CPU-Format, CPU-Build], shards: 2, inputs: {only: 'tests/a/*'}}
  - {name: CPU-After, list: plain, needs: CPU-A-1, inputs: {only: [docs, proctor.yml]}})",
               .plain = "true"});
}

TEST_CASE("a stage's input files follow its own rules, the project's and those of its needs") {
  const Catalog catalog = catalog_with_inputs();
  CHECK(inputs_of(catalog, "CPU-Format") == k_checkout_paths);
  CHECK(inputs_of(catalog, "CPU-Build") == Names{"proctor.yml", "src/a.c"});
  CHECK(inputs_of(catalog, "CPU-Plain") == Names{"proctor.yml", "src/a.c", "tests/a/t.py", "tests/b/t.py"});
  CHECK(inputs_of(catalog, "CPU-All") == Names{"src/a.c", "tests/a/t.py"});
  CHECK(inputs_of(catalog, "CPU-A") == Names{"src/a.c", "tests/a/t.py"});
  CHECK(inputs_of(catalog, "CPU-After") == Names{"docs/a.txt", "proctor.yml", "src/a.c", "tests/a/t.py"});
  CHECK(InputSelector(catalog, definition_named(catalog, "CPU-A")).variables() ==
        std::set<std::string>{"A", "B"});
  CHECK(outputs_within_reach(catalog, definition_named(catalog, "CPU-After")) == Names{"build"});
}

TEST_CASE("a pull request cannot narrow the inputs that its target branch sets") {
  const Catalog target = catalog_with_inputs();
  Catalog head = load({.config = "{reuse_days: 30, inputs: {only: README.md, probe: 'true'}}",
                       .stages = "  - {name: CPU-A, list: plain}\n  - {name: CPU-New, list: plain}",
                       .plain = "true"});
  head.config.policy.inputs.push_back(target.config.policy.inputs.front());
  CHECK(inputs_of(head, "CPU-A") == Names{"README.md", "src/a.c", "tests/a/t.py"});
  CHECK(inputs_of(head, "CPU-New") == Names{"README.md", "src/a.c", "tests/a/t.py", "tests/b/t.py"});
  CHECK(InputSelector(head, head.definitions.front()).probes().size() == 2);
  CHECK(reuse_days(head) == 7);
}

TEST_CASE("a change or a doubt affects only the stages whose inputs it can touch") {
  const Catalog catalog = catalog_with_inputs();
  const auto snapshot = snapshot_with(k_checkout_paths);
  snapshot->doubts = {{"tests/b/", "tests/b/ cannot be read"}};
  StageInputs inputs(catalog, snapshot);
  const StageDefinition& narrow = definition_named(catalog, "CPU-A");
  CHECK(inputs.files(narrow));
  CHECK(inputs.files(definition_named(catalog, "CPU-All")));
  CHECK(inputs.files(definition_named(catalog, "CPU-Plain")).error().message == "tests/b/ cannot be read");
  Names changes{"README.md", "tests/b/new.py"};
  CHECK(!inputs.first_change(narrow, changes));
  changes.emplace_back("tests/");
  CHECK(inputs.first_change(narrow, changes) == "tests/");
  CHECK(!inputs.first_change(definition_named(catalog, "CPU-All"), {"docs/new/"}));
}

TEST_CASE("a set of input files can be stored, read back and compared") {
  const std::string deep(300, 'd');
  const auto edited = snapshot_with({"b", "c", deep + "/x", deep + "/y"});
  edited->files[0].digest[3] = 1;
  const InputFiles before(snapshot_with({"a", "b", deep + "/x", deep + "/y"}));
  const std::string bytes = encode_input_files(before);
  CHECK(decode_input_files(bytes).value().digest() == before.digest());
  CHECK(!decode_input_files(bytes.substr(0, bytes.size() - 1)));
  using Kind = FileDifference::Kind;
  CHECK(differences(*decode_input_files(bytes), InputFiles(edited)) ==
        std::vector<FileDifference>{{"a", Kind::removed}, {"b", Kind::changed}, {"c", Kind::added}});
}

TEST_CASE("settings of inputs and outputs that cannot work are refused") {
  const auto [keys, message] = GENERATE(table<std::string, std::string>({
      {"run: make, outputs: [../x]", "the output '../x' must be a file or folder below the project's root"},
      {"run: make, outputs: [a/..]", "the output 'a/..' must be"},
      {"run: make, outputs: [.git/hooks]", "the output '.git/hooks' must be"},
      {"run: make, outputs: ['*.o']", "the output '*.o' is a pattern; name a file or a folder"},
      {"run: make, outputs: ", "'outputs' has no value"},
      {"list: plain, outputs: []", "has a list, and only a step has outputs"},
      {"run: make, inputs: {only: []}", "'only' is empty"},
      {"run: make, inputs: {only: /src}", "'/src' is an absolute path"},
      {"run: make, inputs: {ignore: '!a'}", "'!a' cannot be negated"},
      {"run: make, inputs: {env: A=1}", "'A=1' is not a variable's name"},
  }));
  const std::string errors = errors_of({.stages = "  - {name: CPU-S, " + keys + "}", .plain = "true"});
  CAPTURE(errors);
  CHECK(errors.find(message) != std::string::npos);
}

}  // namespace
}  // namespace proctor::testing
