// What the suite needs to know about the host's memory and cores.
#pragma once

#include <cstddef>
#include <string>

namespace kernels {

// Returns a field such as "MemAvailable", in bytes, from a file in the format of /proc/meminfo. Throws
// std::runtime_error if it is missing.
std::size_t read_meminfo(const std::string& path, const std::string& field);

// True if the calling thread may use at most two hardware threads, which is what one core has.
bool is_bound_to_one_core();
// Lets the calling thread, and the threads that it starts later, use every core of its control group.
void unbind_from_cores();

}  // namespace kernels
