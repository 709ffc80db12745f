#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "executor/link/file_transfer.hpp"
#include "executor/remote/copy_ledger.hpp"

namespace proctor {

// Keeps one host's copy of the workspace in step with the controller's, by one transfer at a time. It
// outlives each connection, so a transfer that is begun again sends only the files that have not arrived.
class WorkspaceCopy {
 public:
  using Callback = std::function<void(const Result<>&)>;

  explicit WorkspaceCopy(FileTree here) : m_here(std::move(here)) {}

  // If `ledger_file` is set, the ledger is kept there for later runs. Unless the copy `is_settled`, it holds
  // what an earlier run has left, and the first upload makes it equal to the workspace.
  void attach(Connection& connection, const std::string& ledger_file, bool is_settled);
  // Drops the transfer in progress, without calling back.
  void detach();

  const CopyLedger& ledger() const { return m_ledger; }
  bool is_settled() const { return m_is_settled; }
  bool is_busy() const { return m_phase != Phase::idle; }
  // Sends what has changed here.
  void upload(Callback when_done);
  // Brings back what has changed at or below `paths` there. An error of the kind `invalid_input` is the fault
  // of whatever made the files.
  void download(std::vector<std::string> paths, Callback when_done);

  // Takes the frames that are about the workspace.
  void handle(const Frame& frame);

 private:
  enum class Phase { idle, listing_for_reset, uploading, listing_for_download, downloading };

  void begin(Phase phase, const Frame& request);
  void advance();
  void send_changes();
  void request_changes();
  void finish();
  void note_error(const Error& error);
  Result<> begin_file(const Frame& header);
  Result<> continue_file(const Frame& frame);
  void note_altered(const std::string& path);

  const FileTree m_here;
  CopyLedger m_ledger;
  std::string m_ledger_file;
  bool m_has_unsaved_changes = false;
  Connection* m_connection = nullptr;
  bool m_is_settled = false;

  // These are about the transfer in progress.
  Phase m_phase = Phase::idle;
  Callback m_when_done;
  Result<> m_result;
  std::vector<std::string> m_paths;
  FileListing m_there;
  CopyPlan m_plan;
  std::optional<IncomingFile> m_incoming;
};

}  // namespace proctor
