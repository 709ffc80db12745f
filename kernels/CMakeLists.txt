# The bundled GPU suite. It builds on its own, or as a part of Proctor.
cmake_minimum_required(VERSION 3.22)
project(proctor_kernels LANGUAGES CXX)

option(PROCTOR_WERROR "Treat warnings as errors" OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17) # CMake 3.25.1 cannot ask nvcc for 20
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# An enclosing project chose its flags for its own compiler, and nvcc would reject them.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
enable_testing()

find_package(Threads REQUIRED)
include(cmake/Catch2.cmake)
include(cmake/Cuda.cmake)
include(cmake/Unity.cmake)

# The suite is optimised in every build type, because the references and the emulation are too slow otherwise. Strict
# aliasing is off because vector loads read floats through other types.
add_library(kernels_options INTERFACE)
target_include_directories(kernels_options INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(kernels_options INTERFACE Threads::Threads)
target_compile_options(kernels_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-g1;-fno-strict-aliasing;-Wall;-Wextra;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wshadow>")
if(PROCTOR_WERROR)
  target_compile_options(kernels_options INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()

# These sources include CUDA's or NCCL's headers. They are compiled once for the GPU and once for each emulated build.
set(kernels_ops
  ops/fp8.cu ops/memory.cu ops/mla.cu ops/nvfp4.cu ops/rmsnorm.cu ops/routing.cu ops/softmax.cu
  runtime/compatibility.cu acceptance/cuda/repeats.cu)
set(kernels_runtime runtime/buffer.cpp runtime/device.cpp acceptance/cuda/transfers.cpp)
set(kernels_comm comm/collectives.cpp comm/communicator.cpp comm/nccl_version.cpp)
# These sources include neither header, so they are compiled again only for the sanitizers.
set(kernels_comm_logic comm/expert_exchange.cpp comm/placement.cpp comm/rendezvous.cpp comm/watchdog.cpp)
foreach(sources kernels_ops kernels_runtime kernels_comm kernels_comm_logic)
  list(TRANSFORM ${sources} PREPEND ${PROJECT_SOURCE_DIR}/)
endforeach()

add_library(kernels_host STATIC runtime/host.cpp)
target_link_libraries(kernels_host PUBLIC kernels_options)

kernels_unite(kernels_coordination_unit coordination.cpp ${kernels_comm_logic})
add_library(kernels_coordination OBJECT ${kernels_coordination_unit})
target_link_libraries(kernels_coordination PUBLIC kernels_options)

# The sanitized builds and the other targets that only ctest needs are not part of the default target.
add_custom_target(kernels_sanitized)
function(kernels_only_for_ctest)
  set_target_properties(${ARGN} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(kernels_sanitized ${ARGN})
endfunction()

add_subdirectory(tests)
include(acceptance/Sources.cmake)
add_subdirectory(emulation)

if(kernels_have_cuda)
  kernels_unite(cuda_units ops.cu ${kernels_ops})
  kernels_unite(cuda_units runtime.cpp ${kernels_runtime} acceptance/cuda/nvml_library.cpp)
  add_library(kernels_cuda STATIC ${cuda_units})
  target_link_libraries(kernels_cuda PUBLIC kernels_host CUDA::cudart_static ${CMAKE_DL_LIBS})
  # This target is left out of compile_commands.json, which already lists the same files for the emulated build.
  set_target_properties(kernels_cuda PROPERTIES
    CUDA_ARCHITECTURES "${kernels_architectures}" EXPORT_COMPILE_COMMANDS OFF)
  kernels_add_suite(gpu kernels_gpu_tests kernels_cuda)
  add_custom_target(kernels_for_gpus)
  add_dependencies(kernels_for_gpus kernels_gpu)
endif()

if(kernels_have_nccl)
  kernels_unite(nccl_units comm.cpp ${kernels_comm})
  add_library(kernels_nccl_comm OBJECT ${nccl_units})
  target_link_libraries(kernels_nccl_comm PUBLIC kernels_cuda kernels_nccl_library)
  set_target_properties(kernels_nccl_comm PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  kernels_add_suite(nccl kernels_nccl_tests kernels_coordination kernels_nccl_comm)
  add_dependencies(kernels_for_gpus kernels_nccl)
endif()

if(kernels_have_cuda)
  include(acceptance/Binary.cmake)
endif()

add_subdirectory(checks)
