# In this folder the kernels are compiled as plain C++, and the headers of CUDA, NCCL and cuBLASLt come from include/.
set(ops ${kernels_ops} ${PROJECT_SOURCE_DIR}/acceptance/cuda/e2m1.cu)
set(host cuda_runtime.cpp nccl.cpp ${kernels_runtime} ${kernels_comm} ../acceptance/cuda/matmul.cpp)

# A build in checks/PlantedFaults.cmake replaces whole units, so the sources that it replaces have units of their own.
set(planted_ops ops/fp8.cu ops/memory.cu ops/mla.cu ops/nvfp4.cu ops/routing.cu)
set(planted_rowwise_ops ops/rmsnorm.cu ops/softmax.cu)
set(planted_host comm/collectives.cpp emulation/transport.cpp)
foreach(sources planted_ops planted_rowwise_ops planted_host)
  list(TRANSFORM ${sources} PREPEND ${PROJECT_SOURCE_DIR}/)
endforeach()
list(REMOVE_ITEM ops ${planted_ops} ${planted_rowwise_ops})
list(REMOVE_ITEM host ${planted_host})
foreach(sources ops planted_ops planted_rowwise_ops)
  kernels_unite(units ${sources}.cu ${${sources}})
endforeach()
foreach(sources host planted_host)
  kernels_unite(units ${sources}.cpp ${${sources}})
endforeach()
set_source_files_properties(${units} PROPERTIES LANGUAGE CXX)
# These have no hot loops, and are slow to optimise under the sanitizers.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/unity/host.cpp ${kernels_coordination_unit}
  PROPERTIES COMPILE_OPTIONS -Og)

# All emulated builds share this library, and sanitizers never instrument it.
kernels_unite(models models.cpp cublaslt.cpp cuda_transfers.cpp node.cpp nvml.cpp platform.cpp)
add_library(kernels_fibers STATIC fiber.cpp grid.cpp ${models})
target_include_directories(kernels_fibers BEFORE PRIVATE include)
target_link_libraries(kernels_fibers PUBLIC kernels_options)

function(kernels_add_emulation name)
  add_library(${name} STATIC ${units} ${ARGN})
  # Compilers search these before any CUDA headers in CPATH or the system's folders.
  target_include_directories(${name} BEFORE PUBLIC include)
  target_link_libraries(${name} PUBLIC kernels_fibers kernels_host)
endfunction()

kernels_add_emulation(kernels_emulation $<TARGET_OBJECTS:kernels_coordination>)
kernels_add_suite(emulated
  kernels_gpu_tests kernels_nccl_tests kernels_acceptance_tests kernels_acceptance_planted_tests kernels_emulation)

# A sanitized build instruments the code under test, but not the tests and references.
include(CheckCXXSourceCompiles)
function(kernels_add_sanitized name)
  string(JOIN " " CMAKE_REQUIRED_FLAGS ${ARGN})
  check_cxx_source_compiles("int main() {}" kernels_have_${name})
  if(kernels_have_${name})
    kernels_add_emulation(kernels_emulation_${name} ${kernels_coordination_unit})
    target_compile_options(kernels_emulation_${name} PUBLIC ${ARGN})
    target_link_options(kernels_emulation_${name} PUBLIC ${ARGN})
    kernels_add_suite(emulated_${name}
      kernels_gpu_tests kernels_nccl_tests kernels_acceptance_tests kernels_emulation_${name})
    kernels_only_for_ctest(kernels_emulation_${name} kernels_emulated_${name})
    set_target_properties(kernels_emulation_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

kernels_add_sanitized(asan -fsanitize=address,undefined -fno-sanitize-recover=all)
kernels_add_sanitized(tsan -fsanitize=thread)
