# In this folder the kernels are compiled as plain C++, and the headers of CUDA, NCCL and cuBLASLt come from include/.
set_source_files_properties(${kernels_ops} ${kernels_acceptance_only} PROPERTIES LANGUAGE CXX)

# All emulated builds share this library, and sanitizers never instrument it.
add_library(kernels_fibers STATIC fiber.cpp grid.cpp platform.cpp
  node.cpp cuda_transfers.cpp cublaslt.cpp nvml.cpp)
target_include_directories(kernels_fibers BEFORE PRIVATE include)
target_link_libraries(kernels_fibers PUBLIC kernels_options)

function(kernels_add_emulation name)
  add_library(${name} STATIC
    cuda_runtime.cpp transport.cpp nccl.cpp ${kernels_ops} ${kernels_runtime} ${kernels_comm}
    ${kernels_acceptance_only} ${ARGN})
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
    kernels_add_emulation(kernels_emulation_${name} ${kernels_comm_logic})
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
