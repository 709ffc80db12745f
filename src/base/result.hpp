#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace proctor {

// A foreseeable failure, worded for the user.
struct Error {
  std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(std::string message) {
  return tl::unexpected<Error>(Error{std::move(message)});
}

}  // namespace proctor
