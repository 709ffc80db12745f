#include "analysis/analyse.hpp"

#include "base/text.hpp"
#include "report/analysis_text.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

using Sentences = std::vector<std::string>;

// One test's runs. The target branch is m99 (its tip) back to m0, and the change left it at m90.
class TestTimeline {
 public:
  TestTimeline() { forked_at(90); }

  TestTimeline& forked_at(size_t commit) {
    m_target.fork_age = 99 - commit;
    for (size_t age = 0; age < 100; ++age) {
      m_target.commits["m" + std::to_string(99 - age)] = {age, age >= m_target.fork_age};
    }
    return *this;
  }
  // The next runs are the server's, for this branch.
  TestTimeline& watching(const std::string& branch) {
    m_branch = branch;
    return *this;
  }

  // A commit that ends in + has uncommitted changes.
  TestTimeline& ran(const std::string& commit, const std::vector<Attempt>& attempts,
                    const std::string& series = "", int repeat = 0) {
    const bool dirty = commit.ends_with('+');
    RunHeader header{.id = next_id++,
                     .commit = commit.substr(0, commit.size() - (dirty ? 1 : 0)),
                     .dirty = dirty,
                     .series = !series.empty()    ? series
                               : commit[0] == 'm' ? "main"
                                                  : "pull/1",
                     .branch = m_branch,
                     .started = WallTime(std::chrono::seconds(++m_clock))};
    header.repeat = repeat;
    m_run = played_run(header, {{"t", attempts}});
    const auto analysed =
        analyse_failures(m_run, false, m_target, [&](const HistoryKey&) { return m_history; });
    REQUIRE(m_run.apply(decode_event(encode(analysed)).value()));
    if (const auto seen = observe(m_run, m_run.stages[0], m_run.test({}))) {
      m_history.push_back(*seen);
    }
    return *this;
  }
  TestTimeline& repeated(const std::string& commit, size_t passes, size_t failures,
                         const std::string& error = "boom") {
    std::vector attempts(passes, pass_attempt());
    attempts.insert(attempts.end(), failures, fail_attempt(error));
    return ran(commit, attempts, "", static_cast<int>(attempts.size()));
  }
  TestTimeline& passed(const std::string& commit) { return ran(commit, {pass_attempt()}); }
  TestTimeline& failed(const std::string& commit, const std::string& error = "boom") {
    return ran(commit, {fail_attempt(error)});
  }

  const FailureAnalysis& analysis() const { return *m_run.test({}).analysis; }
  FailureLabel label() const { return analysis().label; }
  Sentences evidence() const { return evidence_sentences(m_run, analysis()); }
  const std::vector<Observation>& history() const { return m_history; }

  RunId next_id = 1;

 private:
  TargetBranch m_target{.name = "main"};
  std::string m_branch;
  std::vector<Observation> m_history;
  RunRecord m_run;
  int m_clock = 0;
};

Attempt with_failed_cases(const Sentences& ids) {
  Attempt attempt = fail_attempt("assert 0");
  for (const std::string& id : ids) {
    attempt.cases.push_back({id, Outcome::failed, {}, "assert 0"});
  }
  return attempt;
}

}  // namespace

TEST_CASE("a failure with too little history is labelled unknown") {
  CHECK(TestTimeline().failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().failed("c").evidence() ==
        Sentences{"No stored run has a result for it on a clean commit of main."});
  CHECK(TestTimeline().passed("m90+").failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().failed("m90+").failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().passed("b").failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().ran("m90", {{.outcome = Outcome::skipped}}).failed("c").label() ==
        FailureLabel::unknown);
}

TEST_CASE("unrun commits of the target branch neither blame nor excuse a change") {
  CHECK(TestTimeline().passed("m87").failed("c").label() == FailureLabel::new_failure);
  CHECK(TestTimeline().passed("m86").failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().passed("m93").failed("c").label() == FailureLabel::new_failure);
  CHECK(TestTimeline().passed("m94").failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().passed("m50").passed("m91").passed("m99").failed("c").label() ==
        FailureLabel::new_failure);
  CHECK(TestTimeline().failed("m87").failed("c").label() == FailureLabel::also_on_target);
  CHECK(TestTimeline().failed("m86").failed("c").label() == FailureLabel::unknown);
  CHECK(TestTimeline().failed("m86").failed("m99").failed("c").label() == FailureLabel::also_on_target);
  CHECK(TestTimeline().passed("m59").failed("c").evidence() ==
        Sentences{
            "It passed on main in run 1 (commit m59, 31 commits earlier).",
            "Between that commit and this change, it has no result on 31 commits: too many to judge by."});
  CHECK(TestTimeline().passed("m89").failed("m90").analysis().target->commits_unrun == 0);
}

TEST_CASE("a failure is new when the target branch passes") {
  TestTimeline timeline;
  timeline.passed("m87").passed("m88").passed("m88").failed("c");
  CHECK(timeline.label() == FailureLabel::new_failure);
  CHECK(timeline.evidence() ==
        Sentences{"It passed on main in run 3 (commit m88, 2 commits earlier), as in the 2 runs before that.",
                  "Between that commit and this change, it has no result on 2 commits."});
  CHECK(timeline.analysis().target->runs == std::vector<RunId>{3, 2, 1});
}

TEST_CASE("the target's nearest commit decides, not its latest run") {
  CHECK(TestTimeline().passed("m90").failed("m80").failed("c").label() == FailureLabel::new_failure);
  CHECK(TestTimeline().failed("m90").passed("m80").failed("c").label() == FailureLabel::also_on_target);
  CHECK(TestTimeline().passed("m90").failed("m95").failed("c").label() == FailureLabel::also_on_target);
}

TEST_CASE("a fault that the change inherited is not blamed on it once the target is fixed") {
  TestTimeline timeline;
  timeline.failed("m90").passed("m99").failed("c");
  CHECK(timeline.label() == FailureLabel::also_on_target);
  CHECK(timeline.evidence() ==
        Sentences{"It failed with the same error on main in run 1 (commit m90).",
                  "It has since passed there, in run 2, on a commit that this change lacks."});
  CHECK(TestTimeline().passed("m99").failed("m90").label() == FailureLabel::unknown);
}

TEST_CASE("another error on the target branch excuses nothing") {
  TestTimeline timeline;
  timeline.failed("m90", "CUDA error 700").failed("c", "CUDA error 2");
  CHECK(timeline.label() == FailureLabel::unknown);
  CHECK(timeline.evidence() ==
        Sentences{"It also failed on main in run 1 (commit m90), but with another error: "
                  "\"exit 1: CUDA error 700\"."});

  Attempt worse = fail_attempt("boom");
  worse.signature = {.marks = {mark_of("illegal memory access")}};
  CHECK(TestTimeline().failed("m90").ran("c", {worse}).label() == FailureLabel::unknown);
}

TEST_CASE("an old failing case does not hide a new one in the same entry") {
  const auto label = [](const Sentences& there, const Sentences& here) {
    return TestTimeline().ran("m90", {with_failed_cases(there)}).ran("c", {with_failed_cases(here)}).label();
  };
  CHECK(label({"a"}, {"a", "b"}) == FailureLabel::new_failure);
  CHECK(label({"a"}, {"b"}) == FailureLabel::new_failure);
  CHECK(label({"a", "b"}, {"b"}) == FailureLabel::also_on_target);
}

TEST_CASE("flaky means a pass and a failure on one commit") {
  TestTimeline timeline;
  timeline.passed("m80").failed("m80").passed("m90").failed("b").failed("c");
  CHECK(timeline.label() == FailureLabel::flaky);
  CHECK(timeline.evidence() ==
        Sentences{"It has both passed and failed on one commit (passed in run 1; failed in run "
                  "2), and failed 1 of 3 attempts (33%).",
                  "It passed on main in run 3 (commit m90).",
                  "The error is the same as in the previous run (run 4)."});
  CHECK(TestTimeline().failed("m80").passed("m90").failed("c").label() == FailureLabel::new_failure);
  CHECK(TestTimeline().passed("c+").failed("c+").label() == FailureLabel::unknown);
  CHECK(TestTimeline().ran("b+", {fail_attempt("boom"), pass_attempt()}, "pull/2").failed("c").label() ==
        FailureLabel::flaky);
}

TEST_CASE("a flaky past excuses neither another error nor a target that is broken for good") {
  const auto flaky = [] { return TestTimeline().passed("m80").failed("m80"); };
  CHECK(flaky().passed("m90").failed("c", "other").label() == FailureLabel::new_failure);
  CHECK(flaky().failed("m90").failed("c").label() == FailureLabel::also_on_target);
  CHECK(flaky().failed("c").label() == FailureLabel::flaky);
}

TEST_CASE("a test that flakes only with the change says so") {
  CHECK(TestTimeline().passed("m90").passed("c").failed("c").analysis().flaky->only_this_change);
  CHECK_FALSE(TestTimeline().passed("m90").failed("m90").failed("c").analysis().flaky->only_this_change);
}

TEST_CASE("a test that flakes only with the change is new, if the target has passed") {
  TestTimeline timeline;
  timeline.repeated("m90", 100, 0).repeated("c", 5, 5);
  CHECK(timeline.label() == FailureLabel::new_failure);
  CHECK(timeline.evidence() ==
        Sentences{"It passed on main in run 1 (commit m90).",
                  "It has both passed and failed on one commit (passed in run 2; failed "
                  "in run 2), and failed 5 of 10 attempts (50%).",
                  "It has flaked only with this change, which may be the cause."});
  CHECK(TestTimeline().repeated("c", 5, 5).label() == FailureLabel::unknown);
  CHECK(TestTimeline().repeated("m80", 5, 5, "other").passed("m90").repeated("c", 5, 5).label() ==
        FailureLabel::new_failure);
  CHECK(TestTimeline().repeated("m80", 5, 5).passed("m90").repeated("c", 5, 5).label() ==
        FailureLabel::flaky);
}

TEST_CASE("a rare flake does not excuse more failures than its rate would give") {
  const auto rare = [] { return TestTimeline().repeated("m80", 52, 1).passed("m90"); };
  CHECK(rare().failed("c").label() == FailureLabel::flaky);
  CHECK(rare().repeated("c", 18, 2).label() == FailureLabel::flaky);
  CHECK(rare().repeated("c", 10, 10).label() == FailureLabel::new_failure);
  CHECK(rare().failed("a").failed("b").failed("c").label() == FailureLabel::new_failure);
  CHECK(TestTimeline().repeated("m90", 53, 1).repeated("c", 0, 20).label() == FailureLabel::new_failure);
  CHECK(TestTimeline().repeated("m90", 999, 1).failed("c").label() == FailureLabel::flaky);
  CHECK(rare().repeated("c", 0, 20).evidence() ==
        Sentences{"It passed on main in run 2 (commit m90).",
                  "It has both passed and failed on one commit (passed in run 1; failed in run 1), and "
                  "failed 1 of 54 attempts (2%).",
                  "With this change it failed 20 of 20 attempts, too many for that rate."});
}

TEST_CASE("under --repeat, an old error in the last attempt does not hide a new one") {
  CHECK(TestTimeline().failed("m90").ran("c", {fail_attempt("mine"), fail_attempt("boom")}, "", 2).label() ==
        FailureLabel::unknown);
}

TEST_CASE("a failure without output is not matched with another failure") {
  Attempt silent = fail_attempt("");
  silent.signature = {.vague = true};
  TestTimeline timeline;
  timeline.ran("m90", {silent}).ran("c", {silent});
  CHECK(timeline.label() == FailureLabel::unknown);
  CHECK(timeline.evidence() ==
        Sentences{"It also failed on main in run 1 (commit m90), but only the ending matches (\"exit 1\"): "
                  "the output does not show that the error is the same."});
  CHECK(TestTimeline().ran("m80", {silent}).passed("m80").passed("m90").ran("c", {silent}).label() ==
        FailureLabel::unknown);
  CHECK(TestTimeline().passed("m90").ran("c", {silent}).label() == FailureLabel::new_failure);
}

TEST_CASE("a test that could not start is not flaky, and a fixed one stops being flaky") {
  Attempt missing = fail_attempt("no such test");
  missing.ran = false;
  CHECK_FALSE(find_flakes(TestTimeline().passed("m90").ran("m90", {missing}).history()));
  TestTimeline timeline;
  timeline.ran("m80", {fail_attempt("boom", 30), pass_attempt()});
  CHECK(find_flakes(timeline.history())->gpu_lost == Seconds(60));
  for (size_t run = 0; run < k_flaky_window; ++run) {
    timeline.passed("m90");
  }
  CHECK_FALSE(find_flakes(timeline.history()));
}

TEST_CASE("the previous run is the last of the same series to start, whatever its number") {
  TestTimeline timeline;
  timeline.next_id = 50;
  timeline.failed("a", "first");
  timeline.next_id = 7;
  timeline.failed("b", "second").ran("x", {fail_attempt("first")}, "pull/2").failed("c", "first");
  CHECK(timeline.analysis().previous->run == 7);
  CHECK(timeline.analysis().previous->result == Similarity::other_error);
}

TEST_CASE("the labels of a branch do not depend on the order of its runs") {
  std::vector<std::string> order{"m86", "m87", "m88", "m89", "m90"};
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    TestTimeline timeline;
    for (const std::string& commit : order) {
      timeline.ran(commit, {commit < "m88" ? pass_attempt() : fail_attempt("boom")});
    }
    CHECK(timeline.forked_at(88).failed("m88").label() == FailureLabel::new_failure);
    CHECK(timeline.analysis().target->nearest.commit == "m87");
    CHECK(timeline.forked_at(90).failed("m90").label() == FailureLabel::also_on_target);
    CHECK(timeline.analysis().target->nearest.commit == "m89");
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a commit of the branch is judged neither by later commits nor by removed ones") {
  const auto flaked_on = [](const std::string& commit) {
    return TestTimeline().passed("m89").ran(commit, {fail_attempt("boom"), pass_attempt()}, "main");
  };
  CHECK(flaked_on("m80").failed("m90").label() == FailureLabel::flaky);
  CHECK(flaked_on("m91").failed("m90").label() == FailureLabel::new_failure);
  CHECK(flaked_on("removed").failed("m90").label() == FailureLabel::new_failure);
  CHECK(flaked_on("m80").failed("m90").analysis().previous->commit == "m89");
}

TEST_CASE("on the server, a branch is judged neither by another branch nor by a pull request") {
  const auto after = [](const std::string& series, const std::string& branch, const std::string& commit,
                        const std::vector<Attempt>& attempts) {
    return TestTimeline()
        .watching("main")
        .passed("m88")
        .watching(branch)
        .ran(commit, attempts, series)
        .watching("main")
        .failed("c")
        .label();
  };
  const std::vector flake{fail_attempt("boom"), pass_attempt()};
  CHECK(after("main", "main", "m90", {fail_attempt("boom")}) == FailureLabel::also_on_target);
  CHECK(after("release/1", "release/1", "m90", {fail_attempt("boom")}) == FailureLabel::new_failure);
  CHECK(after("pull/2", "main", "m90", {fail_attempt("boom")}) == FailureLabel::new_failure);
  CHECK(after("pull/2", "main", "x", flake) == FailureLabel::flaky);
  CHECK(after("pull/2", "release/1", "x", flake) == FailureLabel::new_failure);
}

TEST_CASE("the infrastructure label comes from the run's own state, never from the output") {
  const Attempt lost{.outcome = Outcome::not_run, .reason = "a node failed"};
  CHECK(TestTimeline().ran("c", {lost}).label() == FailureLabel::infrastructure);
  CHECK(TestTimeline().failed("c", "a node failed (NODE_FAIL)").label() == FailureLabel::unknown);
  CHECK(TestTimeline().passed("m90").ran("c", {lost, fail_attempt("boom")}).label() ==
        FailureLabel::new_failure);
}

TEST_CASE("failures are grouped by their error, the largest group first") {
  const RunRecord run = played_run({}, {{"a", {fail_attempt("no device")}},
                                        {"b", {fail_attempt("fault at 0x7f01 on GPU 1")}},
                                        {"c", {fail_attempt("no device")}},
                                        {"d", {fail_attempt("fault at 0x55ee on GPU 3")}},
                                        {"e", {fail_attempt("fault at 0x1234 on GPU 0")}},
                                        {"alone", {fail_attempt("other")}},
                                        {"silent", {fail_attempt("")}},
                                        {"silent too", {fail_attempt("")}}});
  const auto analysed =
      analyse_failures(run, false, {}, [](const HistoryKey&) { return std::vector<Observation>{}; });
  REQUIRE(analysed.groups.size() == 2);
  CHECK(name_members(run, analysed.groups[0], 9) == "b, d, e");
  CHECK(name_members(run, analysed.groups[1], 9) == "a, c");
  CHECK(analysed.failures[0].group == 1U);
  CHECK_FALSE(analysed.failures[6].group);
}

TEST_CASE("noise is masked, and what tells errors apart is not") {
  const auto same = [](const char* a, const char* b) { return without_noise(a) == without_noise(b); };
  CHECK(same("/jobs/12/src/a.cu:40: bad", "/jobs/13/src/a.cu:52: bad"));
  CHECK(same("[rank3]: cuda:3 took 12s at 2026-01-02 09:15:01",
             "[rank11]: cuda:0 took 7s at 2026-11-30 23:00:59"));
  CHECK(same("Tried to allocate 2.50 GiB", "Tried to allocate 20.00 GiB"));
  CHECK_FALSE(same("CUDA error 700.", "CUDA error 719."));
  CHECK_FALSE(same("assert 3 == 4", "assert 3 == 5"));
  CHECK_FALSE(same("/jobs/a.cu:40: bad", "/jobs/b.cu:40: bad"));

  Attempt here = fail_attempt("boom");
  Attempt there = here;
  here.reason = "rank 3 on n1: exit 1";
  there.reason = "rank 0 on n7: exit 1";
  CHECK(compare_errors(error_fingerprint({&here}), error_fingerprint({&there})) == Similarity::same_error);
  there.reason = "rank 0 on n7: signal SIGSEGV";
  CHECK(compare_errors(error_fingerprint({&here}), error_fingerprint({&there})) == Similarity::other_error);
}

TEST_CASE("an analysis that names no test of the run is refused") {
  RunRecord run = played_run({}, {{"a", {fail_attempt("boom")}}});
  CHECK_FALSE(run.apply(FailuresAnalysed{.failures = {{.test = {0, 1}}}}));
  CHECK_FALSE(run.apply(FailuresAnalysed{.failures = {{.group = 0}}}));
  CHECK_FALSE(run.test({}).analysis);
}

}  // namespace proctor::testing
