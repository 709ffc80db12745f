#include "inputs/test_programs.hpp"

#include "base/shell_words.hpp"
#include "inputs/scratch_checkout.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

constexpr const char* k_programs =
    "mkdir build; echo 1 | tee build/t build/run.py build/log; chmod +x build/t";

Programs programs_in(const ScratchCheckout& checkout, const std::string& command,
                     const std::vector<std::string>& outputs = {}) {
  const Command started{split_words(command).value(), checkout.options.root, {{"BIN", "build"}}};
  return make_test_programs(checkout.options)->of(started, outputs).value();
}

TEST_CASE("a program counts wherever a command names it") {
  const ScratchCheckout checkout(k_programs);
  const std::string command =
      GENERATE("build/t", "timeout 60 build/t", "mpirun -n 2 ./build/t --fast", "sh -c 'true && build/t>x'",
               "sh -c 'cd build; ./t'", "env PATH=build:/bin t", "check --program=build/t",
               "sh -c '${BIN}/t'", "python3 build/run.py");
  CAPTURE(command);
  const auto before = programs_in(checkout, command).digests;
  checkout.shell("touch build/t build/run.py");
  CHECK(programs_in(checkout, command).digests == before);
  checkout.shell("echo 2 | tee build/t build/run.py");
  CHECK(programs_in(checkout, command).digests != before);
}

TEST_CASE("a log that a command names is no program, and a step's output only gives a stamp") {
  const ScratchCheckout checkout(k_programs);
  CHECK(programs_in(checkout, "build/t build/log").digests.size() == 1);
  const Programs before = programs_in(checkout, "build/t", {"build"});
  CHECK(before.digests.empty());
  checkout.shell("echo 22 > build/t");
  CHECK(programs_in(checkout, "build/t", {"build"}).stamp != before.stamp);
}

TEST_CASE("a build folder counts by the contents of its programs") {
  const ScratchCheckout checkout(k_programs);
  const auto digests = [&] {
    return make_test_programs(checkout.options)
        ->of_build(checkout.options.root + "/build", {})
        .value()
        .digests;
  };
  const auto before = digests();
  checkout.shell("echo 2 > build/log; touch build/t");
  CHECK(digests() == before);
  checkout.shell("cp -p build/t ../t; echo 2 > build/t; touch -r ../t build/t");
  CHECK(digests() != before);
}

TEST_CASE("a program of a build folder that is written and put back gives another stamp") {
  const ScratchCheckout checkout(k_programs);
  const auto programs = make_test_programs(checkout.options);
  const Programs before = programs->of_build(checkout.options.root + "/build", {}).value();
  checkout.shell("sleep 0.02; echo 2 > build/t; echo 1 > build/t");
  const Programs after = programs->of_build(checkout.options.root + "/build", {}).value();
  CHECK(after.digests == before.digests);
  CHECK(after.stamp != before.stamp);
}

TEST_CASE("a program on PATH is found among any number of other words") {
  const ScratchCheckout checkout(k_programs);
  Command command{{}, checkout.options.root, {{"PATH", "/nowhere:build"}}};
  for (int word = 0; word < 200; ++word) {
    command.words.push_back(std::to_string(word));
  }
  command.words.emplace_back("t");
  CHECK(make_test_programs(checkout.options)->of(command, {}).value().digests.contains("build/t"));
}

}  // namespace
}  // namespace proctor::testing
