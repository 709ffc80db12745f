#include "store/store.hpp"

#include <unistd.h>

#include <filesystem>

#include "record/ledger.hpp"
#include "record/rules.hpp"
#include "store/database.hpp"
#include "store/store_listener.hpp"
#include "support/catch.hpp"
#include "support/fake_history.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

// Its name holds the characters that have a meaning in SQLite's URIs.
struct StoreFolder {
  std::string path =
      (std::filesystem::temp_directory_path() / ("proctor store?#%41-" + std::to_string(::getpid())))
          .string();

  ~StoreFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  Store open() const { return Store::open(path).value(); }
  std::int64_t count(const char* sql) const { return Database(path + "/store.db").integers(sql).at(0); }
};

// The controller of a run with one stage, whose tests are "a" and "b".
// If this is destroyed before `end`, the run is abandoned.
class StoringRun {
 public:
  explicit StoringRun(const StoreFolder& folder, RunHeader header = {.commit = "c"})
      : m_store(folder.open()), m_ledger({&m_listener}) {
    header.id = m_store.begin_run(header, true).value();
    m_ledger.emit(RunStarted{
        header, {{.name = "H100-X-1", .group = "H100-X", .gpu = "H100", .gpus = 2, .tests = {"a", "b"}}}});
  }
  StoringRun(const StoreFolder& folder, RunId resumed)
      : m_store(folder.open()), m_ledger({&m_listener}, m_store.reopen_run(resumed).value()) {}

  StoringRun& emit(const Event& event) {
    m_ledger.emit(event);
    m_ledger.tick();
    REQUIRE_FALSE(m_listener.error());
    return *this;
  }
  StoringRun& attempt(size_t test, const Attempt& attempt) {
    return emit(AttemptFinished{{0, test}, attempt});
  }
  StoringRun& finish(size_t test, const std::vector<Attempt>& attempts) {
    for (const Attempt& next : attempts) {
      attempt(test, next);
    }
    const TestRecord& record = m_ledger.record().test({0, test});
    const TestResult result = judge_test(record, m_ledger.record().header.repeat, std::nullopt);
    return emit(TestFinished{{0, test}, result});
  }
  RunRecord end(bool sources_changed = false) {
    emit(judge_stage(m_ledger.record(), 0, "", false));
    emit(RunFinished{.verdict = judge_run(m_ledger.record(), false), .sources_changed = sources_changed});
    return m_ledger.record();
  }

 private:
  Store m_store;
  StoreListener m_listener{m_store};
  Ledger m_ledger;
};

Attempt pass_taking(double seconds) {
  return {.outcome = Outcome::passed, .duration = Seconds(seconds)};
}

std::optional<Seconds> stored_estimate(const StoreFolder& folder, const std::string& test) {
  return Store::read_test_stats(folder.path).value()["H100-X"][test].estimate;
}

auto comparable(const Observation& seen) {
  const ErrorFingerprint error = seen.error.value_or(ErrorFingerprint{});
  return std::tuple(seen.run, seen.series, seen.commit, seen.clean, seen.failed, seen.passes, seen.failures,
                    seen.failing_time, seen.gpus, error.text, error.marks, seen.waived, seen.tested);
}

template <typename T>
bool have_equal_items(const Result<std::vector<T>>& a, const Result<std::vector<T>>& b) {
  return !a.value().empty() && std::ranges::equal(a.value(), b.value(), [](const T& x, const T& y) {
    return comparable(x) == comparable(y);
  });
}

}  // namespace

TEST_CASE("an attempt is stored when it ends, but its pass is offered only when the run has ended") {
  const StoreFolder folder;
  StoringRun run(folder);
  run.finish(0, {pass_taking(4)}).attempt(1, fail_attempt("boom"));
  Store reader = folder.open();
  CHECK(reader.load(1).value().value().test({0, 1}).attempts.size() == 1);
  CHECK(stored_estimate(folder, "a") == Seconds(4));
  CHECK(reader.observations({"a", "H100-X", "H100"}).value().empty());
  CHECK(reader.history("a", 9).value().empty());
  CHECK(reader.test_names().value().empty());
  CHECK(reader.runs(1).value().at(0).tally.empty());
  run.finish(1, {});
  CHECK(reader.failed_keys().value().empty());

  run.end();
  CHECK(reader.test_names().value() == std::vector<std::string>{"a", "b"});
  CHECK(reader.failed_keys().value() == std::vector<HistoryKey>{{"b", "H100-X", "H100"}});
  CHECK(reader.runs(1).value().at(0).tally == Tally{{Outcome::passed, 1}, {Outcome::failed, 1}});
}

TEST_CASE("a test's history sums its attempts, and lists a result that had no attempt") {
  const StoreFolder folder;
  Attempt slow = fail_attempt("too slow", 2);
  slow.metrics = {{"speed", 1}};
  Attempt fast = pass_taking(3);
  fast.metrics = {{"speed", 9}};
  StoringRun(folder).finish(0, {slow, fast}).emit(TestFinished{{0, 1}, {Outcome::waived, "bug 1"}}).end();
  const PastResult flaky = folder.open().history("a", 9).value().at(0);
  CHECK(flaky.outcome == Outcome::flaky);
  CHECK(flaky.attempts == 2);
  CHECK(flaky.duration == Seconds(5));
  CHECK(flaky.metrics.at(0).value == 1);
  const PastResult waived = folder.open().history("b", 9).value().at(0);
  CHECK(waived.outcome == Outcome::waived);
  CHECK(waived.reason == "bug 1");
  CHECK(waived.attempts == 0);
}

TEST_CASE("the store answers as the fake history does") {
  const StoreFolder folder;
  FakeHistory fake;
  Attempt shared = fail_attempt("fixture");
  shared.ran = false;
  shared.shared_failure = true;
  fake.add(StoringRun(folder).finish(0, {pass_taking(2)}).finish(1, {shared, pass_taking(1)}).end());
  fake.add(StoringRun(folder).finish(0, {fail_attempt("one"), fail_attempt("two")}).finish(1, {}).end(true));
  fake.add(StoringRun(folder, {.commit = "d", .series = "work", .repeat = 3})
               .finish(0, {fail_attempt("one"), pass_taking(8), fail_attempt("two")})
               .emit(TestFinished{{0, 1}, {.outcome = Outcome::waived, .waiver = AppliedWaiver{}}})
               .end());
  fake.add(StoringRun(folder)
               .emit(TestFinished{{0, 0}, {.outcome = Outcome::reused, .reused_from = 1}})
               .finish(1, {pass_taking(3)})
               .end());
  Store store = folder.open();
  CHECK(store.test_stats().value() == fake.test_stats().value());
  CHECK(store.failed_keys().value() == fake.failed_keys().value());
  for (const std::string test : {"a", "b"}) {
    CHECK(have_equal_items(store.observations({test, "H100-X", "H100"}),
                           fake.observations({test, "H100-X", "H100"})));
  }
}

TEST_CASE("estimates survive pruning, and nothing else of a pruned run does") {
  const StoreFolder folder;
  StoringRun(folder).finish(0, {pass_taking(8)}).finish(1, {fail_attempt("boom")}).end();
  StoringRun(folder).finish(0, {pass_taking(4)}).finish(1, {}).end();
  Store store = folder.open();
  CHECK(store.prune({.runs = 0, .logs = 0}).value().runs == 2);
  CHECK(store.test_stats().value() ==
        StatsByStage{{"H100-X", {{"a", {Seconds(6), false}}, {"b", {std::nullopt, true}}}}});
  CHECK(store.test_names().value().empty());
  CHECK(folder.count("SELECT count(*) FROM events") == 0);

  StoringRun(folder).finish(0, {pass_taking(2)}).finish(1, {pass_taking(1)}).end();
  CHECK(stored_estimate(folder, "a") == Seconds(4));
  CHECK(folder.count("SELECT count(*) FROM results") == 2);
}

TEST_CASE("the cost of a flake counts failures on sources that also passed, in the test's recent runs") {
  const StoreFolder folder;
  const auto run_on = [&](const std::string& commit, const std::vector<Attempt>& of_a) {
    StoringRun(folder, {.commit = commit}).finish(0, of_a).finish(1, {fail_attempt("always")}).end();
  };
  run_on("old", {fail_attempt("boom", 1), pass_attempt()});
  run_on("broken", {fail_attempt("boom", 2)});
  run_on("c", {fail_attempt("boom", 4)});
  run_on("c", {pass_attempt()});
  const auto costs = folder.open().flake_costs().value();
  REQUIRE(costs.size() == 1);
  CHECK(costs[0].key == HistoryKey{"a", "H100-X", "H100"});
  CHECK(costs[0].gpu_lost == Seconds(10));

  for (size_t run = 3; run < k_flaky_window; ++run) {
    run_on("new", {pass_attempt()});
  }
  Store store = folder.open();
  CHECK(store.flake_costs().value().at(0).lost == Seconds(4));
  CHECK(find_flakes(store.recent_observations(costs[0].key).value()).value().lost == Seconds(4));
}

TEST_CASE("a resumed run counts each of its attempts once") {
  const StoreFolder folder;
  StoringRun(folder).finish(0, {pass_taking(8)}).finish(1, {}).end();
  StoringRun(folder)
      .finish(0, {pass_taking(4)})
      .attempt(1, fail_attempt("boom"))
      .emit(AttemptStarted{{0, 1}, 2});
  Store store = folder.open();
  CHECK(store.history("b", 1).value().at(0).outcome == Outcome::cancelled);

  StoringRun resumed(folder, 2);
  CHECK(store.reopen_run(2).error().kind == ErrorKind::conflict);
  resumed.finish(1, {pass_attempt()}).end();
  CHECK(store.runs(1).value().at(0).tally == Tally{{Outcome::passed, 1}, {Outcome::flaky, 1}});
  CHECK(store.history("b", 1).value().at(0).attempts == 2);
  CHECK(stored_estimate(folder, "a") == Seconds(6));
}

TEST_CASE("the store's errors tell a newer run from a damaged one") {
  const StoreFolder folder;
  StoringRun(folder).finish(0, {pass_attempt()});
  Store store = folder.open();
  Database database(folder.path + "/store.db");
  const char* const replace_last = "UPDATE events SET body = ? WHERE place = (SELECT max(place) FROM events)";
  database.run(replace_last, R"({"host.lost":{}})");
  CHECK(store.load(1).error().kind == ErrorKind::newer_format);
  CHECK(store.reopen_run(1).error().kind == ErrorKind::newer_format);
  database.run(replace_last, R"({"host.lost":{)");
  CHECK(store.load(1).error().kind == ErrorKind::damaged);
}

TEST_CASE("reading the stats of a project that has never run creates nothing") {
  const StoreFolder folder;
  CHECK(Store::read_test_stats(folder.path).value().empty());
  CHECK_FALSE(std::filesystem::exists(folder.path));
}

}  // namespace proctor::testing
