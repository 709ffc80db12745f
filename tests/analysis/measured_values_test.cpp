#include "analysis/measured_values.hpp"

#include "analysis/error_fingerprint.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

Similarity similarity_of_errors(const std::string& here, const std::string& there) {
  const Attempt a{.outcome = Outcome::failed, .reason = "exit 1", .error = here};
  const Attempt b{.outcome = Outcome::failed, .reason = "exit 1", .error = there};
  return compare_errors(error_fingerprint({&a}), error_fingerprint({&b}));
}

using ErrorPairs = std::vector<std::pair<std::string, std::string>>;

}  // namespace

TEST_CASE("a measured value that is far from the other run's is another error") {
  for (const auto& [here, there] : ErrorPairs{{"accuracy 0.02 is below 0.80", "accuracy 0.79 is below 0.80"},
                                              {"1048576 of 1048576 differ", "1001 of 1048576 differ"},
                                              {"wrong: 9000/1048576", "wrong: 1001/1048576"},
                                              {"mismatched (99.9%)", "mismatched (0.1%)"},
                                              {"max error 1.5e-01", "max error 1.5e-05"},
                                              {"{\"accuracy\":0.02}", "{\"accuracy\":0.79}"},
                                              {"errors:900", "errors:3"},
                                              {"top1:0.02 is below 0.80", "top1:0.79 is below 0.80"},
                                              {"took 900.5s, max 10s", "took 10.5s, max 10s"},
                                              {"mean time 9900 too high", "mean time 1200 too high"},
                                              {"used 1.5GiB", "used 1.5MiB"},
                                              {"shape 4096x8192", "shape 4096x4096"},
                                              {"latency 900 ms > 10 ms", "latency 11 ms > 10 ms"}}) {
    CAPTURE(here);
    CHECK(similarity_of_errors(here, there) == Similarity::other_error);
  }
  CHECK(similarity_of_errors("error code 1001", "error code 1002") != Similarity::same_error);
  CHECK(similarity_of_errors("expected 0x3f800000 got 0x7fc00000", "expected 0x3f800000 got 0x3f800001") !=
        Similarity::same_error);
}

TEST_CASE("close values, ids, addresses and times leave an error the same") {
  for (const auto& [here, there] : ErrorPairs{
           {"accuracy 0.791 is below 0.80", "accuracy 0.789 is below 0.80"},
           {"error at 0x7f12 in process 1234 (pid: 4000)", "error at 0x10000 in process 99999 (pid: 70000)"},
           {"2026-01-02 09:15:01.123 failed after 3.2s", "2027-11-30 23:00:59.9 failed after 71.5s"},
           {"no route to 10.0.0.12:29500, port 1024", "no route to 10.0.3.7:41000, port 50000"},
           {"a.cu:40: bad /tmp/1234/x, line 1200", "a.cu:5200: bad /tmp/99999/x, line 3000"},
           {"==1234==ERROR n1:1234:1250 [0]", "==98765==ERROR n1:77777:77790 [0]"},
           {"out of memory. Tried to allocate 2.00 GiB; 1.20 GiB is free",
            "out of memory. Tried to allocate 2.00 GiB; 0.10 GiB is free"}}) {
    CAPTURE(here);
    CHECK(similarity_of_errors(here, there) == Similarity::same_error);
  }
}

TEST_CASE("a failure that was stored without its values excuses none that has them") {
  const std::string line = "E   assert 0.02 > 0.8";
  const Attempt stored{.outcome = Outcome::failed, .signature = Signature{.marks = {mark_of(line)}}};
  Attempt here = stored;
  here.signature->measurements = {measurement_of(line).value()};
  CHECK(compare_errors(error_fingerprint({&here}), error_fingerprint({&stored})) == Similarity::unclear);
}

TEST_CASE("errors are grouped only if their values are close") {
  ErrorGrouping grouping;
  CHECK(grouping.group_of("accuracy 0.791") == 0U);
  CHECK(grouping.group_of("accuracy 0.02") == 1U);
  CHECK(grouping.group_of("accuracy 0.789") == 0U);
  CHECK(grouping.size() == 2U);
}

}  // namespace proctor::testing
