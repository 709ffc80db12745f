#include "agent/key_lines.hpp"

#include "agent/attempt_log.hpp"
#include "analysis/error_fingerprint.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Attempt explained(const std::string& output) {
  AttemptLog log;
  REQUIRE(log.open("/dev/null"));
  log.write(output);
  return attempt_without_waivers({.attempt = {.outcome = Outcome::failed}, .output = log.summary()});
}

Similarity likeness_of(const std::string& here, const std::string& there) {
  const Attempt ours = explained(here);
  const Attempt theirs = explained(there);
  return compare_errors(error_fingerprint({&ours}), error_fingerprint({&theirs}));
}

std::string chatter(int count) {
  std::string text;
  for (int step = 0; step < count; ++step) {
    text += "step " + std::to_string(step) + " done\n";
  }
  return text;
}

}  // namespace

TEST_CASE("each kind of error is found far above the tail") {
  for (const std::string line :
       {"CUDA error: an illegal memory access was encountered", "cuMemAlloc: CUDA_ERROR_INVALID_VALUE",
        "gemm gave CUBLAS_STATUS_EXECUTION_FAILED", "ncclSystemError: System call failed",
        "Watchdog caught collective operation timeout", "torch.OutOfMemoryError: CUDA out of memory.",
        "what():  std::bad_alloc", "a.out: a.c:3: main: Assertion `x' failed.",
        "Segmentation fault (core dumped)", "==7==ERROR: AddressSanitizer: heap-use-after-free",
        "a.cu:3:1: error: expected ';'", "a.o: undefined reference to `f'",
        "thread 'main' panicked at a.rs:1"}) {
    const Attempt attempt = explained(chatter(5) + "\x1B[31m" + line + "\x1B[0m\r\n" + chatter(2000));
    CHECK(attempt.error == line);
    CHECK(attempt.key_lines == Names{line});
    CHECK_FALSE(contains(attempt.tail, line));
  }
}

TEST_CASE("a traceback keeps its last frames and its exception") {
  const Attempt attempt = explained(
      "[rank1]: Traceback (most recent call last):\n[rank1]:   File \"a.py\", line 9\n[rank1]:     f()\n"
      "[rank1]:   File \"a.py\", line 5\n[rank1]:     g()\n[rank1]:   File \"a.py\", line 2\n[rank1]:     "
      "d[k]\n"
      "[rank1]:     ~^^^\n[rank1]: KeyError: 'k'");
  CHECK(attempt.error == "KeyError: 'k'");
  CHECK(attempt.key_lines ==
        Names{"[rank1]: Traceback (most recent call last):", "[rank1]:   File \"a.py\", line 5",
              "[rank1]:     g()", "[rank1]:   File \"a.py\", line 2", "[rank1]:     d[k]",
              "[rank1]: KeyError: 'k'"});
}

TEST_CASE("a framework's assertion is named by its expression, and no test's name is an error") {
  const std::string rule(79, '-');
  CHECK(explained(rule + "\nsurvives out of memory\n" + rule +
                  "\n/src/a.cpp:7: FAILED:\n  CHECK( x == 3 )\nwith expansion:\n  2 == 3\n\nlater\n")
            .error == "a.cpp:7: FAILED: CHECK( x == 3 ) with expansion: 2 == 3");
  CHECK(explained("[ RUN      ] Pool.OutOfMemory\n/src/a.cpp:7: Failure\nValue of: ok\n[  FAILED  ] "
                  "Pool.OutOfMemory\n")
            .error == "a.cpp:7: Failure Value of: ok");
}

TEST_CASE("the first error of a device outranks what follows from it, but a warning does not") {
  CHECK(explained("CUDA error 700\nNCCL error 1\nAssertionError: x\n").error == "CUDA error 700");
  const Attempt warned = explained("n1:7 NCCL WARN no route\nAssertionError: x\n");
  CHECK(warned.error == "AssertionError: x");
  CHECK(warned.key_lines == Names{"n1:7 NCCL WARN no route", "AssertionError: x"});
}

TEST_CASE("an error that was survived does not hide the last one") {
  CHECK(explained("CUDA error 2\nresult mismatch: failed\n").key_lines ==
        Names{"CUDA error 2", "result mismatch: failed"});
}

TEST_CASE("a flood of errors keeps the first and the last") {
  KeyLines found;
  for (int code = 0; code < 5000; ++code) {
    found.read("CUDA error " + std::to_string(code / 2) + std::string(code == 9 ? 9000 : 0, 'x'));
  }
  const auto kept = found.lines();
  REQUIRE(kept.size() == 22);
  CHECK(kept[1] == "CUDA error 1");
  CHECK(kept[5].size() <= 300);
  CHECK(kept.back() == "CUDA error 2499");
}

TEST_CASE("a new error in the middle of a flood counts, though it is not shown") {
  const auto flood = [](int count, const std::string& extra) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      text += "AssertionError: case " + std::to_string(i) + " is off\n" + (i == count - 12 ? extra : "");
    }
    return text;
  };
  CHECK(likeness_of(flood(30, ""), flood(30, "")) == Similarity::same_error);
  CHECK(likeness_of(flood(30, "AssertionError: NaN\n"), flood(30, "")) == Similarity::other_error);
  CHECK(likeness_of(flood(900, "AssertionError: NaN\n"), flood(900, "")) == Similarity::unclear);
}

TEST_CASE("without a key line that says what went wrong, all the output must match") {
  CHECK(likeness_of("", "") == Similarity::unclear);
  CHECK(likeness_of("starting\n", "starting\n") == Similarity::unclear);
  CHECK(likeness_of("gemm mismatch at 0x7f01\n", "gemm mismatch at 0x7f99\n") == Similarity::same_error);
  for (const std::string ending :
       {"1 check did not pass\n", "1 check failed\n", "Segmentation fault (core dumped)\n",
        "Traceback (most recent call last):\n  File \"a.py\", line 1\nsubprocess.CalledProcessError: x\n"}) {
    CHECK(likeness_of("softmax: NaN\n" + chatter(50) + ending, "gemm: off\n" + chatter(50) + ending) ==
          Similarity::unclear);
  }
  CHECK(likeness_of("seed 1\nCUDA error 700\n", "seed 2\nCUDA error 700\n") == Similarity::same_error);
}

TEST_CASE("an exception's message may start on the next line") {
  const std::string start = "Traceback (most recent call last):\n  File \"a.py\", line 1\nAssertionError: \n";
  CHECK(explained(start + "Arrays differ\n").error == "AssertionError: Arrays differ");
  CHECK(likeness_of(start + "Arrays differ\nin shape\n", start + "Arrays differ\nin value\n") ==
        Similarity::other_error);
}

TEST_CASE("tests of one binary that fail through a shared helper are told apart") {
  const auto gtest = [](const std::string& name, const std::string& what = "close") {
    return "[ RUN      ] " + name + "\nt.cpp:4: Failure\nExpected: " + what + "\n[  FAILED  ] " + name +
           " (3 ms)\n";
  };
  const std::string gemm = gtest("K.Gemm");
  CHECK(explained(gemm + "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] K.Gemm\n").signature->tests ==
        Names{"K.Gemm"});
  CHECK(likeness_of(gemm + gtest("K.Norm"), gemm) == Similarity::other_cases);
  CHECK(likeness_of(gemm, gemm + gtest("K.Norm")) == Similarity::same_error);
  CHECK(likeness_of(gemm + gtest("K.Norm"), gemm + gtest("K.Norm", "finite")) == Similarity::other_error);
  CHECK(likeness_of(gemm + "[ RUN      ] K.Norm\n", gemm + "[ RUN      ] K.Pad\n") ==
        Similarity::other_error);

  const auto catch2 = [](const std::string& title) {
    const std::string rule = std::string(79, '-') + "\n";
    return rule + title + "\n" + rule + "t.cpp:9\n" + std::string(79, '.') +
           "\n\nt.cpp:4: FAILED:\n  CHECK( close )\n\n";
  };
  CHECK(explained(catch2("Scenario: gemm\n  in fp8")).signature->tests == Names{"Scenario: gemm in fp8"});
  CHECK(likeness_of(catch2("gemm") + catch2("norm"), catch2("gemm")) == Similarity::other_cases);
  CHECK(likeness_of(catch2("gemm"), catch2("gemm")) == Similarity::same_error);
}

}  // namespace proctor::testing
