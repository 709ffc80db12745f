#pragma once

// Processor architectures, spelled as `uname -m` prints them on Linux.

#include <optional>
#include <string>
#include <string_view>

#include "catalog/conventions.hpp"

namespace proctor {

// The architecture that this program was built for, and so that of the machine on which it starts tests.
#if defined(__x86_64__)
inline constexpr std::string_view k_own_architecture = k_x86_cpu;
#elif defined(__aarch64__)
inline constexpr std::string_view k_own_architecture = k_arm_cpu;
#else
inline constexpr std::string_view k_own_architecture = "of another architecture";
#endif

// Accepts the usual other names too, such as amd64 and arm64, in any letter case.
std::optional<std::string> parse_architecture(std::string_view name);

}  // namespace proctor
