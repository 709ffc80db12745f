#include <unistd.h>

#include <algorithm>
#include <exception>

#include "agent/program/internal_programs.hpp"
#include "base/files.hpp"
#include "process/inherited_state.hpp"

int main(int argc, char** argv) {
  using namespace proctor;
  try {
    reset_inherited_state();
    return run_internal_program({argv + std::min(argc, 1), argv + argc});
  } catch (const std::exception& error) {
    constexpr int k_incomplete = 3;
    write_all(STDERR_FILENO, std::string("proctor: error: internal fault: ") + error.what() + "\n");
    return k_incomplete;
  }
}
