#pragma once

// Runs the entries of GoogleTest and Catch2: one named test, or a whole binary with its tests as cases.

#include <memory>

#include "agent/frameworks/test_binary.hpp"

namespace proctor {

inline constexpr Seconds k_binary_listing_timeout{60};

std::unique_ptr<EntryRunner> make_binary_runner(const BinaryFramework& framework, Supervisor& supervisor);

}  // namespace proctor
