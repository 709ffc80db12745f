# Builds the binary `acceptance` for GPUs. Without NCCL or cuBLASLt it is still built, and reports the checks that
# need them as untested.

# Blackwell's e2m1 instructions need code for the exact chip, such as sm_100a, which runs on no other. This small file
# is therefore compiled for every such chip that nvcc knows, and never as plain code that such a chip could prefer.
add_library(kernels_e2m1 OBJECT acceptance/cuda/e2m1.cu)
target_link_libraries(kernels_e2m1 PRIVATE kernels_options)
set(other_chips ${kernels_architectures})
list(TRANSFORM other_chips APPEND -virtual REGEX "^[0-9][0-9][0-9]$")
set_target_properties(kernels_e2m1 PROPERTIES CUDA_ARCHITECTURES "${other_chips}" EXPORT_COMPILE_COMMANDS OFF)
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9][0-9][0-9]" chips "${listing}")
list(REMOVE_DUPLICATES chips)
foreach(chip IN LISTS chips)
  target_compile_options(kernels_e2m1 PRIVATE --generate-code=arch=compute_${chip}a,code=sm_${chip}a)
endforeach()

kernels_add_suite(acceptance kernels_acceptance_tests kernels_e2m1 kernels_cuda)
set_target_properties(kernels_acceptance PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(kernels_for_gpus kernels_acceptance)

find_path(CUBLASLT_INCLUDE_DIR cublasLt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(TARGET CUDA::cublasLt AND CUBLASLT_INCLUDE_DIR)
  target_sources(kernels_acceptance PRIVATE acceptance/cuda/matmul.cpp)
  target_include_directories(kernels_acceptance SYSTEM PRIVATE ${CUBLASLT_INCLUDE_DIR})
  target_link_libraries(kernels_acceptance PRIVATE CUDA::cublasLt)
else()
  message(STATUS "kernels: node acceptance cannot run its GEMM: cuBLASLt was not found")
  target_sources(kernels_acceptance PRIVATE acceptance/cuda/without_cublaslt.cpp)
endif()

if(kernels_have_nccl)
  target_link_libraries(kernels_acceptance PRIVATE kernels_coordination kernels_nccl_comm)
else()
  # The linker then has no reason to take all_reduce.cpp from kernels_support.
  target_sources(kernels_acceptance PRIVATE acceptance/measure/without_nccl.cpp comm/watchdog.cpp)
endif()
