#include "runtime/host.hpp"

#include <sched.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace kernels {

std::size_t read_meminfo(const std::string& path, const std::string& field) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string name;
    std::size_t kibibytes = 0;
    if (words >> name >> kibibytes && name == field + ":") {
      return kibibytes * 1024;
    }
  }
  throw std::runtime_error("cannot read " + field + " from " + path);
}

bool is_bound_to_one_core() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) <= 2;
}

void unbind_from_cores() {
  cpu_set_t all;
  std::memset(&all, 0xFF, sizeof all);
  sched_setaffinity(0, sizeof all, &all);  // the kernel leaves out the cores that the process may not use
}

}  // namespace kernels
