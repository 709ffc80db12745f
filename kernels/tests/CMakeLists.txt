# The tests and references depend on neither CUDA nor the emulation. They are compiled once and linked against each.
# A unit holds only sources that the same binaries need, because not every binary links CUDA or NCCL.
kernels_unite(units references.cpp
  ../reference/expected.cpp
  ../reference/mla.cpp
  ../reference/number_format.cpp
  ../reference/quantise.cpp
  ../reference/rowwise.cpp
  ../runtime/features.cpp)
kernels_unite(units support.cpp
  support/harness.cpp
  support/inputs.cpp
  support/kernel_bandwidth.cpp
  support/memory_share.cpp
  support/mla_fixture.cpp
  support/timing.cpp)
kernels_unite(units scenarios.cpp support/collective_scenarios.cpp support/expert_scenario.cpp)
add_library(kernels_support STATIC ${units} support/launchers.cpp)
target_link_libraries(kernels_support PUBLIC kernels_host)

add_library(kernels_test_options INTERFACE)
target_link_libraries(kernels_test_options INTERFACE kernels_catch2)
target_compile_options(kernels_test_options INTERFACE -O0) # Catch2's macros are slow to optimise

function(kernels_add_tests name)
  kernels_unite(${name}_unit ${name}.cpp ${ARGN})
  add_library(${name} OBJECT ${${name}_unit})
  target_link_libraries(${name} PRIVATE kernels_options kernels_test_options)
endfunction()

kernels_add_tests(kernels_gpu_tests
  bandwidth_test.cpp memory_test.cpp mla_test.cpp peer_test.cpp quantise_test.cpp rowwise_test.cpp)
kernels_add_tests(kernels_nccl_tests collectives_test.cpp watchdog_test.cpp)
kernels_add_tests(kernels_acceptance_tests acceptance_test.cpp)
kernels_add_tests(kernels_acceptance_planted_tests acceptance_planted_test.cpp) # only for the emulation

# Adds the target kernels_`name`, which builds the executable `name` from sets of tests and the libraries that they use.
function(kernels_add_suite name)
  add_executable(kernels_${name})
  target_link_libraries(kernels_${name} PRIVATE kernels_support ${ARGN} kernels_catch2_main)
  set_target_properties(kernels_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()
