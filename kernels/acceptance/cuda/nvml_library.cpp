#include <dlfcn.h>

#include "acceptance/cuda/nvml_api.hpp"

namespace kernels::nvml {

void* find_function(const char* name) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

}  // namespace kernels::nvml
