#pragma once

// The messages between the controller and `proctor-agent __link`. Both are of one version, and no frame is
// stored, so this format can change freely.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

inline constexpr const char* k_link_argument = "__link";
// Each side starts with this line. What a login shell prints before it is skipped.
inline constexpr std::string_view k_link_greeting = "\nproctor-link 1\n";

// The comments list each frame's fields.
enum class FrameKind : uint8_t {
  alive,

  // From the controller.
  open_own,     // run folder, workspace, agent
  open_shared,  // base folder, name of the run, name of the workspace, whether there are further agents
  expect,       // job, attempt, name of its log, bytes of it that have arrived, session folder
  follow,       // job, lines of its journal that have arrived
  order,        // job, line
  flush,        // job, number
  list,         // paths in the workspace; an empty one is all of it
  get,          // path
  remove,       // path
  watch,        // path, stamp
  settle,       // the workspace now belongs to this run
  sweep,        // asks for a search of the whole workspace for changes
  release,

  // From the host.
  opened,     // run folder, workspace, agent, architecture, whether the workspace is settled
  following,  // job, number of orders that it has
  log,        // job, attempt, offset, bytes
  journal,    // job, line
  flushed,    // job, number, the end of the job's output
  entry,      // path, stamp
  stored,     // path, the stamp at the controller, the stamp here
  altered,    // path of a watched file that has changed
  added,      // path of a file that is not watched
  swept,
  unsent,   // lane, why a file could not be sent
  refused,  // why the host cannot go on
  released,

  // From either side. The host answers `mark` with the same, after all that it was asked for before.
  mark,
  file,      // lane, area, path, stamp, the target of a link
  data,      // lane, bytes
  file_end,  // lane
};

// Frames of one lane arrive in order, and lanes take turns. Each job is a lane, and so is the workspace.
inline constexpr const char* k_workspace_lane = "/";
// The folders in which a `file` can lie.
inline constexpr const char* k_workspace_area = "workspace";
inline constexpr const char* k_run_area = "run";

struct Frame {
  FrameKind kind = FrameKind::alive;
  std::vector<std::string> fields;

  // A field that is missing or malformed reads as empty, or as 0.
  const std::string& text(size_t index) const;
  size_t number(size_t index) const;
  bool operator==(const Frame&) const = default;
};

void append_frame(std::string& bytes, const Frame& frame);
// Takes the first frame off the front. Returns nothing, and takes nothing, if it is not complete yet.
Result<std::optional<Frame>> take_frame(std::string_view& bytes);

}  // namespace proctor
