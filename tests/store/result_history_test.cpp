#include "store/result_history.hpp"

#include <unistd.h>

#include <filesystem>

#include "record/ledger.hpp"
#include "record/rules.hpp"
#include "store/store_listener.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

// A store whose runs have the one entry "t.py".
struct EntryRuns {
  std::string folder =
      (std::filesystem::temp_directory_path() / ("proctor-result-history-" + std::to_string(::getpid())))
          .string();

  ~EntryRuns() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  // Without cases, the entry is reused.
  void add(const std::string& series, const std::vector<CaseResult>& cases) const {
    Store store = Store::open(folder).value();
    StoreListener listener(store);
    Ledger ledger({&listener});
    RunHeader header{.commit = "c", .series = series, .branch = "main"};
    header.id = store.begin_run(header, true).value();
    ledger.emit(
        RunStarted{header, {{.name = "H100-X-1", .group = "H100-X", .gpu = "H100", .tests = {"t.py"}}}});
    Attempt attempt = pass_attempt();
    attempt.cases = cases;
    for (const CaseResult& result : cases) {
      attempt.outcome = is_failure(result.outcome) ? result.outcome : attempt.outcome;
    }
    if (!cases.empty()) {
      ledger.emit(AttemptFinished{{0, 0}, attempt});
    }
    ledger.emit(TestFinished{{0, 0}, {cases.empty() ? Outcome::reused : attempt.outcome}});
    ledger.emit(judge_stage(ledger.record(), 0, "", false));
    ledger.emit(RunFinished{.verdict = judge_run(ledger.record(), false)});
    ledger.tick();
  }

  // Returns a text such as "2 failed, 1 passed, ".
  static std::string described(const std::vector<HistoricResult>& results) {
    std::string text;
    for (const HistoricResult& result : results) {
      text += std::to_string(result.seen.run) + " " + std::string(to_string(result.outcome)) + ", ";
    }
    return text;
  }
  std::string on_main(const std::string& test, const std::string& stage = "") const {
    return described(read_result_history(folder, {test, "main", stage}).value().of_branch);
  }
};

}  // namespace

TEST_CASE_METHOD(EntryRuns, "a case has its own results, and shares its entry's reuse only while it exists") {
  add("main", {{"t.py::a", Outcome::passed}, {"t.py::ab", Outcome::failed}});
  add("pull/1", {{"t.py::a", Outcome::failed}, {"t.py::ab", Outcome::passed}});
  add("main", {});
  add("main", {{"t.py::a", Outcome::passed}, {"t.py::new", Outcome::passed}});
  add("main", {});
  CHECK(on_main("t.py") == "5 reused, 4 passed, 3 reused, 1 failed, ");
  CHECK(on_main("t.py::a") == "5 reused, 4 passed, 3 reused, 1 passed, ");
  CHECK(on_main("t.py::ab") == "3 reused, 1 failed, ");
  CHECK(on_main("t.py::new", "H100-X") == "5 reused, 4 passed, ");
  CHECK(on_main("t.py::new", "B200-X").empty());
  CHECK(described(read_result_history(folder, {"t.py::ab", "main"}).value().recent) ==
        "3 reused, 2 passed, 1 failed, ");
}

TEST_CASE_METHOD(EntryRuns, "in a search for names, only a star is a wildcard") {
  using Found = std::vector<std::string>;
  add("main", {{"t.py::a_b", Outcome::passed}, {"t.py::axb[5%]", Outcome::passed}});
  CHECK(read_names_containing(folder, "", 9).value() == Found{"t.py"});
  CHECK(read_names_containing(folder, "A_B", 9).value() == Found{"t.py::a_b"});
  CHECK(read_names_containing(folder, "%", 9).value() == Found{"t.py::axb[5%]"});
  CHECK(read_names_containing(folder, "a*b", 9).value() == Found{"t.py::a_b", "t.py::axb[5%]"});
  CHECK(read_names_containing(folder, "t.py", 1).value() == Found{"t.py", "t.py::a_b"});
}

}  // namespace proctor::testing
