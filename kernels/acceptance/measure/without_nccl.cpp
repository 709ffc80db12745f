// Takes the place of all_reduce.cpp if NCCL was not found.
#include "acceptance/measure/all_reduce.hpp"
#include "acceptance/unavailable.hpp"

namespace kernels::acceptance {

std::string loaded_nccl_version() {
  return "missing";
}

void measure_all_reduce(Report& /*report*/) {
  throw Unavailable("the suite was built without NCCL; set NCCL_HOME and build again");
}

}  // namespace kernels::acceptance
