#include "inputs/kept_outputs.hpp"

#include <limits>

#include "inputs/scratch_checkout.hpp"
#include "store/output_folder.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

const OutputsKey k_first_build{1, "fingerprint"};
const Names k_built{"out/build", "version"};

class BuiltCheckout : public ScratchCheckout {
 public:
  BuiltCheckout()
      : ScratchCheckout(R"(
          mkdir -p out/build/lib out/build/empty; echo tracked > out/build/README; commit
          echo 1 > version; echo t > out/build/t; chmod 750 out/build/t; echo l > out/build/lib/l.so.1
          ln -s l.so.1 out/build/lib/l.so; chmod 555 out/build/lib)") {
    options.outputs = k_built;
  }
  BuiltCheckout(const BuiltCheckout&) = delete;
  BuiltCheckout& operator=(const BuiltCheckout&) = delete;
  ~BuiltCheckout() { (void)capture({{"chmod", "-R", "u+w", options.root}}, Seconds(60)); }

  KeptOutputs kept() const { return KeptOutputs(options); }
  std::string listing() const {
    return shell(
        R"(find out/build version ! -name README -printf '%p %M %T@ %l\n' -type f -exec cat {} \; | sort)");
  }
};

TEST_CASE("kept outputs come back with their contents, modes, links and times, and nothing else stays") {
  const BuiltCheckout checkout;
  const std::string made = checkout.listing();
  REQUIRE(checkout.kept().keep(k_first_build, k_built));
  const std::string script = GENERATE(
      "chmod -R u+w out; rm -r out version",
      "cp -p out/build/t ../t; echo x > out/build/t; touch -r ../t out/build/t",
      "mkdir -p out/build/stale/x; touch out/build/stale/x/y; chmod -x out/build/t",
      "rm out/build/t version; mkdir version out/build/t; rmdir out/build/empty; touch out/build/empty");
  CAPTURE(script);
  checkout.shell(script);
  REQUIRE(checkout.kept().put_back(k_first_build, k_built));
  CHECK(checkout.listing() == made);
}

TEST_CASE("putting outputs back touches no tracked file, and nothing behind a link") {
  const BuiltCheckout checkout;
  REQUIRE(checkout.kept().keep(k_first_build, k_built));
  checkout.shell(R"(
    echo edited > out/build/README; mkdir ../mine; echo mine > ../mine/t
    rm -r out/build/t out/build/empty; ln -s ../../../mine/t out/build/t; ln -s ../../../mine out/build/empty)");
  REQUIRE(checkout.kept().put_back(k_first_build, k_built));
  CHECK(checkout.shell("cat out/build/README out/build/t ../mine/t") == "edited\nt\nmine\n");
  checkout.shell("mv out/build ../moved; ln -s ../../mine out/build; chmod -R u+w ../moved");
  CHECK(checkout.kept().put_back(k_first_build, k_built).error().message == "'out/build' is now a link");
  checkout.shell("rm -r out; ln -s ../mine out");
  CHECK(checkout.kept().put_back(k_first_build, k_built).error().message == "'out/build' lies behind a link");
  CHECK(checkout.shell("ls ../mine") == "t\n");
}

TEST_CASE("outputs that cannot be kept whole are not kept at all") {
  const auto [script, message] = GENERATE(table<std::string, std::string>({
      {"rm version", "'version' does not exist"},
      {"mkfifo out/build/pipe", "'out/build/pipe' is a pipe, a socket or a device"},
      {"ln -sf ../state version", "'version' is a link, so what it leads to would not be kept"},
      {"git add version", "'version' is tracked by git, or is Proctor's own"},
  }));
  const BuiltCheckout checkout;
  checkout.shell(script);
  CHECK(checkout.kept().keep(k_first_build, k_built).error().message == message);
  CHECK(!checkout.kept().check(k_first_build, k_built));
  CHECK(checkout.shell("find ../state -path '*/step-outputs/*' -type f").empty());
}

TEST_CASE("a damaged copy is refused, leaves no half of a build, and does not spoil the next copy") {
  const BuiltCheckout checkout;
  REQUIRE(checkout.kept().keep(k_first_build, k_built));
  checkout.shell(
      "f=../state/step-outputs/shared/$(sha256sum version | cut -c-64); chmod u+w $f; echo 2 > $f; rm "
      "version");
  CHECK(checkout.kept().put_back(k_first_build, k_built).error().message ==
        "the copy of its outputs from run 1 is damaged");
  CHECK(checkout.shell("ls out/build") == "README\n");
  checkout.shell("echo 1 > version");
  REQUIRE(checkout.kept().keep({2, "fingerprint"}, k_built));
  checkout.shell("rm version");
  CHECK(checkout.kept().put_back({2, "fingerprint"}, k_built));
}

TEST_CASE("outputs are put back only in the folder where they were made") {
  BuiltCheckout checkout;
  REQUIRE(checkout.kept().keep(k_first_build, k_built));
  const std::string first_root = checkout.options.root;
  checkout.shell("git clone -q . ../clone");
  checkout.options.root += "/../clone";
  CHECK(checkout.kept().check(k_first_build, k_built).error().message ==
        "run 1 made its outputs in another folder, " + first_root);
  checkout.options.root = first_root;
}

TEST_CASE("runs share equal contents, which go with the last run that has them") {
  const BuiltCheckout checkout;
  const auto contents = [&] { return checkout.shell("ls ../state/step-outputs/shared | wc -l"); };
  REQUIRE(checkout.kept().keep(k_first_build, k_built));
  checkout.shell("echo 2 > version");
  REQUIRE(checkout.kept().keep({2, "other"}, k_built));
  CHECK(contents() == "4\n");
  remove_step_outputs(checkout.options.state, {1});
  CHECK(contents() == "3\n");
  CHECK(checkout.kept().check(k_first_build, k_built).error().message == "run 1 kept no copy of its outputs");
  checkout.shell("rm out/build/t");
  CHECK(checkout.kept().put_back({2, "other"}, k_built));
}

TEST_CASE("the outputs of earlier runs make room on a disk that is nearly full") {
  const BuiltCheckout scratch;
  const OutputsKey second{2, "fingerprint"};
  REQUIRE(scratch.kept().keep(k_first_build, k_built));
  REQUIRE(scratch.kept().keep(second, k_built));
  make_room_for_outputs(scratch.options.state, second.run, 0);
  CHECK(scratch.kept().check(k_first_build, k_built));
  make_room_for_outputs(scratch.options.state, second.run, std::numeric_limits<std::uintmax_t>::max());
  CHECK(!scratch.kept().check(k_first_build, k_built));
  CHECK(scratch.kept().put_back(second, k_built));
}

}  // namespace
}  // namespace proctor::testing
