#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/planning.hpp"
#include "git/git.hpp"
#include "git/source_stamps.hpp"
#include "schedule/scheduler.hpp"
#include "analysis/target_branch.hpp"
#include "store/store_listener.hpp"

namespace proctor {

// An end that comes from neither the tests nor a signal.
struct StopOrder {
  std::string reason;
  bool superseded = false;
};

struct RunSetup {
  RunId id = 0;  // by default the store's next
  RunOptions options;
  std::optional<int> jobs;
  std::optional<RunId> reuse_from;
  std::optional<std::string> base;
  std::string series;  // the line of work, such as "pull/12"; by default the branch that is checked out
  std::vector<std::string> repeat_flags;
  std::vector<std::string> outputs;  // absolute paths of the reports, which are no sources
  std::vector<Listener*> listeners;
  std::function<std::optional<StopOrder>(const RunRecord&)> stop_order;  // asked several times a second
};

struct FinishedRun {
  RunRecord record;
  std::optional<Error> store_trouble;
  std::optional<Error> pruning_trouble;  // costs only disk space
};

// What a run does on any executor: its record in the store, the scheduler's loop, and its ending.
class RunSession {
 public:
  RunSession(const Project& project, const Planning& planning, const RunSetup& setup, Store store);

  // To be completed by the caller before `begin`.
  RunHeader& header() { return m_header; }
  // One of these comes first. If it fails, nothing has been started.
  Result<> begin();
  Result<> resume(const RunHeader& past);

  const RunRecord& record() const { return m_ledger->record(); }
  std::string log_folder() const { return m_store.log_folder(m_header.id); }
  void notice(const std::string& text) { m_ledger->emit(Notice{text}); }

  RunFinished drive(Allocator& allocator, SchedulerOptions options);
  FinishedRun end(RunFinished ending);

 private:
  std::vector<Listener*> listeners();
  void find_target();
  void analyse(bool sources_changed);

  const Project& m_project;
  const Planning& m_planning;
  const RunSetup& m_setup;
  Store m_store;
  StoreListener m_recorder{m_store};
  SourceState m_sources;
  std::optional<SourceStamps> m_stamps;  // none outside git
  RunHeader m_header;
  TargetBranch m_target;
  std::optional<Ledger> m_ledger;
};

}  // namespace proctor
