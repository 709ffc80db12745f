# Fault injection, to show that the suite can fail. The suite is built from copies of the sources with one bug planted
# in each, and the ordinary tests must find the bugs. A faulty copy replaces the original because the linker takes an
# object from a library only if its symbols are still undefined. A build must therefore replace all the sources of a
# unit in emulation/CMakeLists.txt, or none.

function(kernels_add_planted_suite name emulation)
  kernels_add_suite(${name} kernels_gpu_tests kernels_nccl_tests ${emulation})
  target_include_directories(kernels_${name} BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_target_properties(kernels_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  kernels_only_for_ctest(kernels_${name})
endfunction()

function(kernels_plant suite file right wrong)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} original)
  string(REPLACE "${right}" "${wrong}" faulty "${original}")
  if(faulty STREQUAL original)
    message(FATAL_ERROR "${file} no longer holds '${right}': update its planted fault in ${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  endif()
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/${suite}/${file})
  file(CONFIGURE OUTPUT ${copy} CONTENT "@faulty@" @ONLY)
  if(NOT file MATCHES "\\.cuh$")
    set(${suite}_copies ${${suite}_copies} ${copy} PARENT_SCOPE)
  endif()
endfunction()

function(kernels_compile_into suite)
  kernels_unite(${suite}_unit ${suite}.cpp ${ARGN})
  target_sources(kernels_${suite} PRIVATE ${${suite}_unit})
endfunction()

kernels_add_planted_suite(planted kernels_emulation)
set(planted $<TARGET_FILE:kernels_planted>)

kernels_plant(planted ops/fp8.cu "/ k_e4m3_max" "/ 240")
kernels_expect(planted_wrong_fp8_scale fails "scales.*wrong. element 0 is" ${planted} fp8_block_quantisation)

kernels_plant(planted ops/nvfp4.cu "sum * global_scale" "sum / global_scale")
kernels_expect(planted_wrong_nvfp4_scale fails "wrong. element 0 is" ${planted} nvfp4_matvec)

kernels_plant(planted ops/mla.cu "format, cached + uncached)" "format, 0 * cached + uncached)")
kernels_expect(planted_workspace_without_cached_tokens fails "bytes_written_past == 0"
  ${planted} mla_fp8_workspace_with_kv_reuse)

kernels_plant(planted comm/collectives.cpp "ncclUint8, root," "ncclUint8, root / 2,")
kernels_expect(planted_wrong_broadcast_root fails "broadcast on rank 1: 1 of 1 wrong" ${planted} broadcast_in_one_process)

kernels_plant(planted ops/routing.cu "weights[choice]" "weights[choice / top_k * top_k]")
kernels_expect(planted_wrong_expert_weight fails "combine of uneven traffic on rank 0"
  ${planted} expert_dispatch_and_combine_in_one_process)

# These two faults spare the last repeat of a timed loop.
kernels_plant(planted ops/memory.cu "launch(copy_kernel," "static int calls = 0; if (++calls != 2) launch(copy_kernel,")
kernels_expect(planted_lost_copy_in_a_timed_loop fails "repeat 1: 10001 of 10001 words wrong" ${planted} memory_bandwidth)

kernels_plant(planted emulation/transport.cpp "sum_of<float>(calls, summed);"
  "sum_of<float>(calls, summed); static int sums_so_far = 0; if (++sums_so_far == 2) { sums[9] ^= 1; }")
kernels_expect(planted_flipped_bit_in_a_timed_collective fails "repeat 1 of all_reduce on rank 0: 1 of"
  ${planted} bus_bandwidth_in_one_process)

kernels_expect(planted_faults_in_the_benchmark fails
  "fp8_quantise, warm-up.*nvfp4_matvec: 4 of 4 wrong.*copy_words, repeat 1:" ${planted} kernel_bandwidth)

kernels_plant(planted tests/support/launchers.cpp "rank < ranks;" "rank < ranks - 1;")
kernels_expect(planted_missing_rank fails "the rendezvous did not finish within 0.5 s: rank 1 never arrived"
  env PROCTOR_WATCHDOG_S=0.5 ${planted} all_reduce_across_processes)
kernels_compile_into(planted ${planted_copies})

if(kernels_have_asan)
  kernels_add_planted_suite(planted_asan kernels_emulation_asan)
  kernels_plant(planted_asan ops/rmsnorm.cu "load_vec4(weight, at, columns)" "load_vec4(weight, at, columns + 4)")
  kernels_expect(planted_read_past_the_end fails "AddressSanitizer: (heap-buffer-overflow|unknown-crash).*rmsnorm_kernel"
    $<TARGET_FILE:kernels_planted_asan> rmsnorm)

  kernels_plant(planted_asan ops/softmax.cu
    "fmaxf(peak, largest(x))" "largest(*reinterpret_cast<const float4*>(input + row * columns)) + x.x")
  kernels_expect(planted_misaligned_vector_load fails "softmax.cu.*misaligned address"
    $<TARGET_FILE:kernels_planted_asan> softmax_of_masked_and_huge_logits)
  kernels_compile_into(planted_asan ${planted_asan_copies})
endif()

if(kernels_have_tsan)
  kernels_add_planted_suite(planted_tsan kernels_emulation_tsan)
  kernels_plant(planted_tsan device/reduce.cuh "__syncthreads();  // the next call" "//")
  kernels_compile_into(planted_tsan ../ops/rmsnorm.cu ../ops/softmax.cu)
  kernels_expect(planted_missing_barrier fails "ThreadSanitizer: data race.*block_reduce"
    $<TARGET_FILE:kernels_planted_tsan> rmsnorm)
endif()
