#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace proctor {

// Code that reacts to an error looks at its kind, never at its message.
enum class ErrorKind {
  invalid_input,  // the user can fix it by changing a file, a flag or a command
  not_found,      // the file, run or commit does not exist
  conflict,       // another process holds it, or two changes disagree
  unavailable,    // a program or service that Proctor depends on failed or did not answer
  system,         // the operating system refused, for example because a disk is full
  damaged,        // stored data cannot be read
  newer_format,   // stored data was written by a newer Proctor
};

// A foreseeable failure. The message is worded for the user.
struct Error {
  ErrorKind kind;
  std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected<Error>(std::move(error));
}

inline tl::unexpected<Error> fail(ErrorKind kind, std::string message) {
  return fail(Error{kind, std::move(message)});
}

}  // namespace proctor
