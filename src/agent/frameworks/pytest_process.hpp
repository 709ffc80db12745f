#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/supervisor.hpp"

namespace proctor {

// A file, class or folder that pytest could not collect, or skipped as a whole.
struct CollectionError {
  std::string id;
  Outcome outcome = Outcome::failed;
  std::string reason;
  std::string text;  // pytest's whole report; empty for a skip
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

  explicit PytestProcess(Supervisor& supervisor) : m_supervisor(supervisor) {}

  // Starts pytest and waits until it has collected `paths`. Returns nothing if that succeeds. `entries` are
  // written into the file that `{list}` names in the command.
  std::optional<Ending> open(const TestRequest& request, const std::vector<std::string>& entries,
                             const std::vector<std::string>& paths, const std::vector<std::string>& options);
  bool alive() const { return m_channel.has_value(); }
  // The file that pytest was collecting when `open` failed.
  const std::string& collecting() const { return m_collecting; }

  // The collected cases that lie within `target`, in pytest's order.
  std::vector<std::string> cases_within(const std::string& target) const;
  const std::vector<CollectionError>& collection_errors() const { return m_collection_errors; }
  bool has_deselected(const std::string& target) const;

  // Runs one case. Which fixtures are torn down after it depends on the case that follows. That case is
  // `next`. If `next` is empty, `find_next` is called when teardown begins. If no case follows, pytest exits.
  CaseReport run(const std::string& id, const std::string& next,
                 const std::function<std::string()>& find_next, Seconds deadline);
  void kill();
  // Lets pytest exit. If it does not exit cleanly, this returns what went wrong.
  std::optional<std::string> close();

 private:
  Ending end(Supervisor::Wake wake);

  Supervisor& m_supervisor;
  std::optional<Channel> m_channel;
  std::string m_collecting;
  // Each case's id with its position in pytest's order, sorted by id.
  std::vector<std::pair<std::string, size_t>> m_cases;
  std::vector<CollectionError> m_collection_errors;
  std::vector<std::string> m_deselected;
  Seconds m_timeout{};
  size_t m_cases_run = 0;
};

}  // namespace proctor
