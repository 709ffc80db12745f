# The checks that ctest runs. None of them needs a GPU.

function(kernels_add_check name)
  add_test(NAME kernels.${name} COMMAND ${ARGN})
  set_tests_properties(kernels.${name} PROPERTIES
    LABELS kernels TIMEOUT 300 SKIP_RETURN_CODE 77
    ENVIRONMENT "PROCTOR_GPUS=0;CUDA_VISIBLE_DEVICES=;TSAN_OPTIONS=halt_on_error=1")
endfunction()

# Adds a check that a command passes, skips or fails, and that its output matches `pattern`. See expect.sh.
function(kernels_expect name outcome pattern)
  kernels_add_check(${name} ${CMAKE_CURRENT_SOURCE_DIR}/expect.sh ${outcome} ${pattern} ${ARGN})
endfunction()

function(kernels_unavailable name need reason)
  message(STATUS "kernels: the check ${name} will be skipped: ${reason}")
  kernels_add_check(${name} ${CMAKE_CURRENT_SOURCE_DIR}/unavailable.sh ${need} ${reason})
endfunction()

set(emulated $<TARGET_FILE:kernels_emulated>)
set(all_passed "All tests passed")

kernels_expect(emulated passes ${all_passed} ${emulated})
set_tests_properties(kernels.emulated PROPERTIES FAIL_REGULAR_EXPRESSION "proctor-metric")
kernels_expect(emulated_never_counts_for_a_gpu fails "an emulated test cannot count for a stage with GPUs"
  env PROCTOR_GPUS=1 ${emulated} rmsnorm)
include(Machines.cmake)
kernels_expect(bad_watchdog_limit fails "PROCTOR_WATCHDOG_S is 'soon'"
  env PROCTOR_WATCHDOG_S=soon ${emulated} all_reduce_in_one_process)

kernels_add_suite(host_checks kernels_emulation kernels_test_options)
kernels_unite(host_checks host_checks.cpp acceptance_nodes_test.cpp acceptance_rules_test.cpp host_test.cpp)
target_sources(kernels_host_checks PRIVATE ${host_checks})
kernels_only_for_ctest(kernels_host_checks)
kernels_expect(host passes ${all_passed} $<TARGET_FILE:kernels_host_checks>)
kernels_expect(watchdog_ends_a_blocked_process fails
  "watchdog: the call did not finish within 0.05 s: rank 3 never arrived"
  $<TARGET_FILE:kernels_host_checks> blocked_call)

foreach(sanitizer asan tsan)
  if(kernels_have_${sanitizer})
    kernels_expect(${sanitizer} passes ${all_passed} $<TARGET_FILE:kernels_emulated_${sanitizer}>)
  else()
    kernels_unavailable(${sanitizer} required "the compiler cannot link a program with ${sanitizer}")
  endif()
endforeach()

include(Acceptance.cmake)
include(PlantedFaults.cmake)

set(offline ${CMAKE_CURRENT_SOURCE_DIR}/offline_with_gpus.sh)
kernels_expect(offline_runs_on_each_gpu passes "on GPU 0 .*on GPU 1 .*on GPU 0,1 .*acceptance: it needs NCCL 3 passed, 0 skipped, 0 failed"
  ${offline} 0 0 1)
kernels_expect(offline_fails_on_a_lost_gpu fails "cannot list every GPU.*2 passed, 0 skipped, 1 failed"
  ${offline} 0 0 "Unable to determine the device handle for GPU1: Unknown Error")
kernels_expect(offline_accepts_all_gpus passes "^== node acceptance on GPU 0,1,2 report on 3 GPUs .*1 passed"
  env COMMAND=accept ${offline} 0 0 1 2)
kernels_expect(offline_fails_with_acceptance fails "FAILED node_acceptance .*1 passed, 0 skipped, 1 failed"
  env ACCEPTANCE_STATUS=1 ${offline} 0 0)
kernels_expect(offline_fails_on_a_failed_listing fails "cannot list every GPU" ${offline} 15 0)

# CUDA_VISIBLE_DEVICES is empty in every check, so these checks also pass on a machine with GPUs.
if(kernels_have_cuda)
  kernels_expect(granted_gpu_must_open fails "cudaGetDeviceCount failed: cudaError"
    env PROCTOR_GPUS=1 $<TARGET_FILE:kernels_gpu> rmsnorm)
  kernels_expect(ungranted_gpu_skips skips "SKIPPED: no GPU was granted" $<TARGET_FILE:kernels_gpu> rmsnorm)

  add_executable(kernels_toolkit_conversions toolkit_conversions.cpp)
  target_link_libraries(kernels_toolkit_conversions PRIVATE kernels_support CUDA::toolkit)
  kernels_only_for_ctest(kernels_toolkit_conversions)
  kernels_add_check(toolkit_conversions kernels_toolkit_conversions)
else()
  kernels_unavailable(cuda_build optional ${kernels_no_cuda_reason})
endif()
if(kernels_have_nccl)
  kernels_expect(granted_gpus_must_open_for_nccl fails "cudaGetDeviceCount failed: cudaError"
    env PROCTOR_GPUS=2 $<TARGET_FILE:kernels_nccl> all_reduce_in_one_process)
else()
  kernels_unavailable(nccl_build optional "the NCCL tests were not built")
endif()

# The test lists do not exist if kernels/ was copied out of the repository.
set(lists ${PROJECT_SOURCE_DIR}/../test_lists)
foreach(suite acceptance emulated gpu nccl)
  if(TARGET kernels_${suite} AND EXISTS ${lists})
    kernels_add_check(lists_agree_with_${suite}
      ${CMAKE_CURRENT_SOURCE_DIR}/lists_agree.sh ${lists} $<TARGET_FILE:kernels_${suite}>)
  endif()
endforeach()
