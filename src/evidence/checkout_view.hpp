#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/stage.hpp"
#include "evidence/input_files.hpp"
#include "record/ids.hpp"
#include "record/observation.hpp"

namespace proctor {

// What is at one path of the checkout.
struct PathState {
  enum class Kind {
    absent,
    file,
    folder,
    link,
    behind_link,  // a link is on the way to it, which no observed path has
    special,      // a pipe, a socket or a device
    unreadable,
    awaited,  // a step has yet to make it
  };

  Kind kind = Kind::absent;
  FileDigest digest{};  // of a file's content and mode, of a folder's mode, or of a link's text
  std::int64_t changed_ns = 0;
};

// A step that has not finished, and whose outputs will be there when a later stage starts.
struct ExpectedOutputs {
  const StageDefinition* step = nullptr;
  std::optional<RunId> run;  // whose copy will be put back; without it, the step will run
  std::string fingerprint;

  bool operator==(const ExpectedOutputs&) const = default;
};

// All paths of the checkout, also those that git ignores. They are written as in ObservedAccess. An answer
// may be as old as the view.
class CheckoutView {
 public:
  virtual ~CheckoutView() = default;

  virtual PathState state(const std::string& path) = 0;
  // Like `state`, but it reads no file.
  virtual PathState::Kind kind(const std::string& path) = 0;
  // In no order. It is empty for what is no folder. Returns nothing if the folder cannot be read.
  virtual std::optional<std::vector<std::string>> names(const std::string& folder) = 0;
  // True for what Proctor writes, for Python's bytecode and for pytest's cache, unless git tracks it.
  virtual bool is_exempt(const std::string& path) = 0;
};

}  // namespace proctor
