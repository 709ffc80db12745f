#include "executor/remote/workspace_copy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/files.hpp"

namespace proctor {

void WorkspaceCopy::attach(Connection& connection, const std::string& ledger_file, bool is_settled) {
  m_connection = &connection;
  m_is_settled = is_settled;
  if (std::exchange(m_ledger_file, ledger_file) != ledger_file) {
    m_ledger = decode_ledger(read_file(ledger_file).value_or(""));
  }
  for (const auto& [path, file] : m_ledger) {
    if (is_settled && file.there != FileStamp{}) {
      connection.send({FrameKind::watch, {path, file.there.text()}});
    }
  }
}

void WorkspaceCopy::detach() {
  m_connection = nullptr;
  m_when_done = nullptr;
  finish();
}

void WorkspaceCopy::finish() {
  if (std::exchange(m_has_unsaved_changes, false) && !m_ledger_file.empty()) {
    (void)write_file_atomically(m_ledger_file, encode_ledger(m_ledger));  // without it, more files travel
  }
  m_phase = Phase::idle;
  m_there.clear();
  m_plan = {};
  m_incoming.reset();
  const Result<> result = std::exchange(m_result, {});
  if (const Callback callback = std::exchange(m_when_done, nullptr)) {
    callback(result);
  }
}

void WorkspaceCopy::note_error(const Error& error) {
  m_incoming.reset();
  m_result = m_result ? fail(error) : m_result;
}

void WorkspaceCopy::begin(Phase phase, const Frame& request) {
  m_phase = phase;
  m_connection->queue(k_workspace_lane, request);
  m_connection->queue(k_workspace_lane, Frame{FrameKind::mark});
}

void WorkspaceCopy::upload(Callback when_done) {
  m_when_done = std::move(when_done);
  m_is_settled ? send_changes() : begin(Phase::listing_for_reset, {FrameKind::list, {""}});
}

void WorkspaceCopy::download(std::vector<std::string> paths, Callback when_done) {
  m_when_done = std::move(when_done);
  m_paths = std::move(paths);
  begin(Phase::listing_for_download, {FrameKind::list, m_paths});
}

// A file that has gone, or that may not be read, is out of a test's reach on this machine too.
void WorkspaceCopy::send_changes() {
  FileListing here;
  m_result = m_here.list("", [&](const std::string& path, const FileStamp& stamp) {
    here.emplace(path, stamp);
    m_connection->keep_alive();
  });
  if (!m_result) {
    finish();
    return;
  }
  const auto queue = [&](Frame frame) { m_connection->queue(k_workspace_lane, std::move(frame)); };
  if (!m_is_settled) {
    for (const std::string& path : plan_reset(m_ledger, here, m_there)) {
      queue({FrameKind::remove, {path}});
    }
    for (const auto& [path, file] : m_ledger) {
      queue({FrameKind::watch, {path, file.there.text()}});
    }
  }
  m_plan = plan_upload(m_ledger, here);
  for (const std::string& path : m_plan.removed) {
    queue({FrameKind::remove, {path}});
  }
  const FileSender sender{*m_connection, m_here, k_workspace_lane, k_workspace_area,
                          [this](const Error& error) {
                            if (error.kind == ErrorKind::system) {
                              note_error(error);
                            }
                          }};
  for (const std::string& path : m_plan.copied) {
    sender.queue(path);
  }
  m_phase = Phase::uploading;
  queue({FrameKind::mark});
}

// A folder stays if it holds something that the host never had.
void WorkspaceCopy::request_changes() {
  std::erase_if(m_there, [&](const auto& entry) {
    const uint32_t mode = entry.second.mode;
    const bool is_ordinary = S_ISDIR(mode) || S_ISREG(mode) || S_ISLNK(mode);
    return !m_here.travels(entry.first) || !is_ordinary;
  });
  m_plan = plan_download(m_ledger, m_there, m_paths);
  // Declared outputs belong to their step. Any other file may hold what the user has written meanwhile.
  if (std::ranges::count(m_paths, "") > 0) {
    const auto is_edited = [&](const std::string& path) {
      m_connection->keep_alive();
      return is_edited_here(m_ledger, path, m_here.stamp(path));
    };
    std::erase_if(m_plan.removed, is_edited);
    std::erase_if(m_plan.copied, is_edited);
  }
  for (const std::string& path : m_plan.removed) {
    if (const auto removed = m_here.remove(path, false); !removed && !S_ISDIR(m_ledger[path].here.mode)) {
      note_error(removed.error());
    } else {
      m_ledger.erase(path);
      m_has_unsaved_changes = true;
    }
    m_connection->keep_alive();
  }
  for (const std::string& path : m_plan.copied) {
    m_connection->queue(k_workspace_lane, Frame{FrameKind::get, {path}});
  }
  m_phase = Phase::downloading;
  m_connection->queue(k_workspace_lane, Frame{FrameKind::mark});
}

void WorkspaceCopy::advance() {
  switch (m_phase) {
    case Phase::listing_for_reset:
      return send_changes();
    case Phase::listing_for_download:
      return request_changes();
    case Phase::uploading:
      for (const std::string& path : m_plan.removed) {
        m_has_unsaved_changes = m_ledger.erase(path) > 0 || m_has_unsaved_changes;
      }
      if (m_result && !std::exchange(m_is_settled, true)) {
        m_connection->send({FrameKind::settle});
      }
      return finish();
    case Phase::downloading:
      return finish();
    case Phase::idle:
      return;
  }
}

Result<> WorkspaceCopy::begin_file(const Frame& header) {
  const std::string& path = header.text(2);
  m_incoming.reset();
  if (m_phase != Phase::downloading || !std::ranges::binary_search(m_plan.copied, path)) {
    return fail(ErrorKind::invalid_input, fmt::format("'{}' was not asked for", printable_line(path)));
  }
  if (S_ISLNK(parse_stamp(header.text(3)).mode)) {
    const auto destination = link_destination(path, header.text(4));
    if (!destination || (!destination->empty() && !m_here.travels(*destination))) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("the link '{}' leads out of the workspace, to '{}'; make a copy instead",
                              printable_line(path), printable_line(header.text(4))));
    }
  }
  return IncomingFile::begin(m_here, path, header, false).map([&](IncomingFile&& file) {
    m_incoming.emplace(std::move(file));
  });
}

Result<> WorkspaceCopy::continue_file(const Frame& frame) {
  if (!m_incoming) {
    return {};
  }
  if (frame.kind == FrameKind::data) {
    return m_incoming->append(frame.text(1));
  }
  return m_incoming->finish().map([&](const FileStamp& stamp) {
    m_ledger[m_incoming->path()] = {stamp, m_incoming->source_stamp()};
    m_has_unsaved_changes = true;
    m_connection->send({FrameKind::watch, {m_incoming->path(), m_incoming->source_stamp().text()}});
    m_incoming.reset();
  });
}

// Tests that follow may have seen the altered copy, so their results prove nothing about the original. Giving
// the original to its own owner changes only its time of change, and the run's evidence then treats it like a
// file that a test has changed on this machine.
void WorkspaceCopy::note_altered(const std::string& path) {
  const auto known = m_ledger.find(path);
  const auto parent = m_here.open_parent(path, false);
  if (known == m_ledger.end() || !parent) {
    return;
  }
  CopiedFile& file = known->second;
  file.there = {};
  m_has_unsaved_changes = true;
  const std::string name = entry_name(path);
  if (struct stat status{};
      m_here.stamp(path) == file.here &&
      ::fstatat(parent->get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      ::fchownat(parent->get(), name.c_str(), status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) == 0) {
    file.here = m_here.stamp(path);
  }
}

void WorkspaceCopy::handle(const Frame& frame) {
  Result<> handled;
  switch (frame.kind) {
    case FrameKind::entry:
      m_there[frame.text(0)] = parse_stamp(frame.text(1));
      break;
    case FrameKind::stored:
      if (m_phase == Phase::uploading && std::ranges::binary_search(m_plan.copied, frame.text(0))) {
        m_ledger[frame.text(0)] = {parse_stamp(frame.text(1)), parse_stamp(frame.text(2))};
        m_has_unsaved_changes = true;
      }
      break;
    case FrameKind::altered:
      note_altered(frame.text(0));
      break;
    case FrameKind::unsent:
      handled = fail(ErrorKind::invalid_input, printable_line(frame.text(1)));
      break;
    case FrameKind::file:
      handled = begin_file(frame);
      break;
    case FrameKind::data:
    case FrameKind::file_end:
      handled = continue_file(frame);
      break;
    case FrameKind::mark:
      advance();
      break;
    default:
      break;
  }
  if (!handled && is_busy()) {
    note_error(handled.error());
  }
}

}  // namespace proctor
