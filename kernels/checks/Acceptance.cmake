# The checks of node acceptance as a whole. Its rules are checked in acceptance_rules_test.cpp.
kernels_expect(acceptance_passes_a_healthy_node passes
  "NCCL 2\\.[0-9.]+, cuBLASLt .* 0 1 NVLink x6 150.0 150.0 ok .* 7 0 through the host .SYS. 10.0 - ok .*The node passed"
  ${emulated} node_acceptance)
foreach(test node_acceptance peer_copies)
  kernels_expect(${test}_fails_without_expected_nvlink fails
    "FAULT: GPU 0 -> GPU 4: the path is through the host .SYS., but NVLink is expected"
    env PROCTOR_EXPECT_NVLINK=all ${emulated} ${test})
endforeach()
kernels_expect(acceptance_refuses_a_bad_setting fails "PROCTOR_EXPECT_NVLINK is 'yes'. expected auto, some, all or none"
  env PROCTOR_EXPECT_NVLINK=yes ${emulated} node_acceptance)

if(kernels_have_cuda)
  kernels_expect(granted_gpus_must_open_for_acceptance fails "cudaGetDeviceCount failed: cudaError"
    env PROCTOR_GPUS=1 $<TARGET_FILE:kernels_acceptance>)
endif()
