# In this folder the kernels are plain C++, and <cuda_runtime.h> and <nccl.h> are the stand-ins.
set_source_files_properties(${kernels_ops} PROPERTIES LANGUAGE CXX)

# Shared by all emulated builds and never instrumented.
add_library(kernels_fibers STATIC fiber.cpp grid.cpp)
target_link_libraries(kernels_fibers PUBLIC kernels_options)

function(kernels_add_emulation name)
  add_library(${name} STATIC cuda_runtime.cpp ${kernels_ops} ${kernels_runtime})
  target_include_directories(${name} BEFORE PUBLIC include)
  target_link_libraries(${name} PUBLIC kernels_fibers)
endfunction()

kernels_add_emulation(kernels_emulation)
kernels_add_suite(emulated TESTS kernels_gpu_tests BACKEND kernels_emulation)

add_custom_target(kernels_sanitized)
