# How the suite behaves on emulated machines with other chips, drivers, libraries and memory.

foreach(chip 86 110 130)
  kernels_expect(sm_${chip}_runs_every_format passes "All tests passed .[0-9]+ assertions in 3 test cases"
    env PROCTOR_EMULATED_SM=${chip} ${emulated} fp8_rounding_ties_and_extremes,nvfp4_rounding_ties_and_extremes,mla_fp8_one_pass)
endforeach()

set(no_fault "error: the build does not fit this machine, which is no fault of the node:")
set(rebuild "it was built for sm_80, and the GPU is sm_90. build with -DPROCTOR_CUDA_ARCHITECTURES=90 or =all")
set(old_code_on_h100 env PROCTOR_EMULATED_SM=90 PROCTOR_EMULATED_BUILT_FOR=80)
kernels_expect(software_fp8_on_a_chip_that_has_it does-not-fit "${no_fault} its code would not use .*${rebuild}"
  ${old_code_on_h100} ${emulated} fp8_matvec)
kernels_expect(older_code_serves_other_tests passes ${all_passed} ${old_code_on_h100} ${emulated} memory_patterns)
foreach(test memory_patterns all_reduce_in_one_process all_reduce_across_processes)
  kernels_expect(no_code_for_${test} does-not-fit "${no_fault} it has no code .*sm_90, sm_100, and the GPU is sm_86"
    env PROCTOR_EMULATED_SM=86 PROCTOR_EMULATED_BUILT_FOR=90,100 ${emulated} ${test})
endforeach()

set(granted env CUDA_VISIBLE_DEVICES=0)
kernels_expect(older_major_driver does-not-fit "${no_fault} the driver is older .* CUDA 12.4, .* with CUDA 13.0"
  ${granted} PROCTOR_EMULATED_DRIVER=12040 ${emulated} memory_patterns)
set(older_minor_driver PROCTOR_EMULATED_DRIVER=12040 PROCTOR_EMULATED_TOOLKIT=12080)
kernels_expect(older_minor_driver_runs_machine_code passes ${all_passed}
  ${granted} ${older_minor_driver} ${emulated} memory_patterns)
kernels_expect(older_minor_driver_cannot_compile_ptx does-not-fit "the driver is older .* CUDA 12.4, .* CUDA 12.8"
  ${old_code_on_h100} ${older_minor_driver} ${emulated} memory_patterns)
kernels_expect(missing_driver fails "no NVIDIA driver was found"
  ${granted} PROCTOR_EMULATED_DRIVER=0 ${emulated} memory_patterns)
kernels_expect(old_nccl does-not-fit "${no_fault} it needs NCCL 2.14.0 or later, and loaded 2.7.8"
  env PROCTOR_EMULATED_NCCL=2708 ${emulated} all_reduce_in_one_process)

# In both files the page cache has left under 1% of the memory free. In the second, other processes hold most of it.
foreach(available 3840 1024)
  file(CONFIGURE OUTPUT meminfo-${available}
    CONTENT "MemTotal:  4096 kB\nMemFree:  32 kB\nMemAvailable:  ${available} kB\n")
endforeach()
set(unified env PROCTOR_EMULATED_MEMINFO=${CMAKE_CURRENT_BINARY_DIR}/meminfo)
kernels_expect(unified_memory_counts_the_page_cache passes "testing 75.0% of the memory of device 0"
  ${unified}-3840 ${emulated} memory_patterns)
kernels_expect(too_little_memory_to_test fails "could cover only 20.0% of the memory .* the minimum is 50%"
  ${unified}-1024 ${emulated} memory_patterns)
kernels_expect(lower_memory_minimum passes "testing 20.0% of the memory"
  ${unified}-1024 PROCTOR_MEMORY_MIN_PERCENT=10 ${emulated} memory_patterns)
