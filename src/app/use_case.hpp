#pragma once

// A use case is the work behind one command, as a function that the command line and the server can both
// call. It takes a request, adds what it has to say about the input to a Diagnostics, and prints nothing.

#include <string>
#include <tl/expected.hpp>

#include "base/diagnostics.hpp"
#include "base/result.hpp"

namespace proctor {

// Why a use case has no result. An ErrorKind alone cannot say this: an unreadable store, for example, makes
// `show` reject its request, but leaves a run incomplete.
struct UseCaseError {
  enum class Kind {
    rejected,          // nothing was started or changed
    waiver_conflict,   // two versions of the waive file cannot be merged
    nothing_selected,  // the request is valid, but applies to nothing
    incomplete,        // the work was started, and could not be finished
  };

  Kind kind;
  // Empty if the diagnostics hold the errors.
  std::string message;
};

template <typename T>
using UseCaseResult = tl::expected<T, UseCaseError>;

// For errors that stand in `diagnostics`. If all of them are conflicts, the kind is `waiver_conflict`.
tl::unexpected<UseCaseError> reject(const Diagnostics& diagnostics);
tl::unexpected<UseCaseError> reject(std::string message);
tl::unexpected<UseCaseError> nothing_selected(std::string message);
tl::unexpected<UseCaseError> left_incomplete(const Error& error);

}  // namespace proctor
