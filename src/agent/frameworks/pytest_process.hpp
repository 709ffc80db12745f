#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor.hpp"

namespace proctor {

// A file, class or folder that pytest could not collect, or skipped as a whole.
struct CollectionError {
  std::string id;
  Outcome outcome = Outcome::failed;
  std::string reason;
  std::string text;
};

// One pytest process, spoken to through proctor_pytest.py. Any call may find that it has ended; the
// process is then gone and `alive` is false.
class PytestProcess {
 public:
  struct Ending {
    Outcome outcome = Outcome::failed;
    std::string reason;
  };

  explicit PytestProcess(Supervisor& supervisor) : m_supervisor(supervisor) {}

  // Starts pytest and waits until it has collected `paths`. `entries` go into the file that `{list}` names.
  std::optional<Ending> open(const TestRequest& job, const std::vector<std::string>& entries,
                             const std::vector<std::string>& paths, const std::vector<std::string>& options);
  bool alive() const { return m_channel.has_value(); }
  // The file that it was reading when `open` failed.
  const std::string& collecting() const { return m_collecting; }

  // In pytest's order.
  std::vector<std::string> cases_within(const std::string& target) const;
  const std::vector<CollectionError>& troubles() const { return m_troubles; }
  bool has_deselected(const std::string& target) const;

  // What is torn down after a case depends on the one that follows: `next`, or where that is empty,
  // whatever `find_next` names when teardown begins. With no next case the process is closed.
  CaseResult run(const std::string& id, const std::string& next,
                 const std::function<std::string()>& find_next, Seconds deadline);
  // Whether the last case failed in something that it shared with earlier ones.
  bool tainted() const { return m_tainted; }
  void kill();

 private:
  // Lets pytest exit. Says so if it did not do so cleanly.
  std::optional<std::string> close();
  Ending end(Supervisor::Wake wake);

  Supervisor& m_supervisor;
  std::optional<Channel> m_channel;
  std::string m_collecting;
  std::vector<std::pair<std::string, size_t>> m_cases;  // sorted by id, with pytest's order
  std::vector<CollectionError> m_troubles;
  std::vector<std::string> m_deselected;
  Seconds m_timeout{};
  size_t m_cases_run = 0;
  bool m_tainted = false;
};

}  // namespace proctor
