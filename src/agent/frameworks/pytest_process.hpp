#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/frameworks/pytest_launch.hpp"
#include "agent/frameworks/pytest_parts.hpp"
#include "agent/supervisor.hpp"

namespace proctor {

// A file, class or folder that pytest could not collect, or skipped as a whole.
struct CollectionError {
  std::string id;
  Outcome outcome = Outcome::failed;
  std::string reason;
  std::string text;  // pytest's whole report; empty for a skip
};

// What a case's markers say about scheduling it.
struct CaseMarks {
  std::string id;
  std::vector<std::string> markers;
  std::string group;                 // of `xdist_group`
  Seconds timeout{};                 // zero without a `timeout` marker
  bool timeout_is_enforced = false;  // by pytest-timeout
  bool timeout_covers_fixtures = true;
};

// One pytest process, which is driven through the plugin proctor_pytest.py. The process may end during any
// call, and `alive` is false afterwards.
class PytestProcess {
 public:
  // Why the process ended, or could not be started.
  struct Ending {
    Outcome outcome = Outcome::failed;
    std::string reason;
    bool missing = false;  // none of the entry's files exists
  };
  // What follows a case. Without an id, all fixtures are torn down, and pytest exits unless it is to stay.
  struct Successor {
    std::string id;
    bool stay = false;
  };
  struct CaseOrder {
    std::string id;
    std::string next;          // the case that follows; if this is empty, pytest asks when teardown begins
    bool is_foreseen = false;  // `next` belongs to an entry that the controller has yet to announce
    Seconds marker_timeout{};  // if not zero, this replaces the time of the case's own `timeout` marker
  };

  explicit PytestProcess(Supervisor& supervisor) : m_supervisor(supervisor) {}

  // These three start pytest, and return nothing if that succeeds. `open` waits until pytest has collected.
  // After `distribute`, call `next_result` for as long as it gives one. After `start_closing`, call `close`.
  std::optional<Ending> open(const TestRequest& request, const PytestScope& scope);
  std::optional<Ending> distribute(const TestRequest& request, const PytestScope& scope,
                                   const std::vector<std::string>& ids);
  std::optional<Ending> start_closing(const TestRequest& request, const PytestScope& scope);

  bool alive() const { return m_channel.has_value(); }
  bool has_run_a_case() const { return m_cases_run > 0; }
  // The file that pytest was collecting when `open` failed.
  const std::string& collecting() const { return m_collecting; }

  // The collected cases that lie within `target`, in pytest's order.
  std::vector<std::string> cases_within(const std::string& target) const;
  const std::vector<CollectionError>& collection_errors() const { return m_collection_errors; }
  // Returns the first `most` cases within `target` that an option or a conftest has deselected.
  std::vector<std::string> deselected_within(const std::string& target, size_t most) const;
  const CaseGroups& groups() const { return m_groups; }
  std::vector<std::string> markers_of(const std::string& id) const;
  // Null unless the case has a `timeout` marker.
  const CaseMarks* timeout_marks(const std::string& id) const;
  // True if the command line asks for xdist's workers.
  bool wants_workers() const { return m_wants_workers; }
  // True if the process measures coverage, which a closing process must judge.
  bool needs_closing() const { return m_needs_closing; }

  void start_case(CaseOrder order);
  // True from `start_case` until `await_case` returns.
  bool has_running_case() const { return m_running.has_value(); }
  // `find_next` is called if the order left the next case open, or must have it confirmed.
  CaseReport await_case(Seconds deadline, const std::function<Successor()>& find_next);
  // Once the process has ended, this returns how. The outcome is `passed` if it exited with 0.
  tl::expected<CaseReport, Ending> next_result(Seconds deadline);
  void kill();
  // Lets pytest exit. If it does not exit cleanly, this returns what went wrong.
  std::optional<std::string> close();
  // What has become of the processes that have finished a case since the last call, or still await teardown.
  std::optional<Teardown> take_teardown();
  // What a closing process has found, such as the total coverage.
  const std::string& summary() const { return m_summary; }

 private:
  std::optional<Ending> start(const TestRequest& request, const PytestScope& scope, PytestTask task);
  Ending end(Supervisor::Wake wake);

  Supervisor& m_supervisor;
  std::optional<Channel> m_channel;
  std::optional<CaseOrder> m_running;
  std::string m_collecting;
  std::string m_summary;
  // Each case's id with its position in pytest's order, sorted by id.
  std::vector<std::pair<std::string, size_t>> m_cases;
  std::vector<CollectionError> m_collection_errors;
  std::vector<std::string> m_deselected;  // sorted
  CaseGroups m_groups;
  std::map<std::string, CaseMarks> m_marks;
  bool m_wants_workers = false;
  bool m_needs_closing = false;
  Seconds m_timeout{};
  size_t m_cases_run = 0;
  // The processes that have finished a case, and have not been seen to end cleanly since.
  size_t m_without_teardown = 0;
  bool m_has_finished_a_case = false;  // the present process is one of those
};

}  // namespace proctor
