# The GPU suite is installed as a complete Proctor project. It has the layout of the checkout, so that its lists and
# stages work unchanged. It runs in place from the installed binaries, and a copy of it can be built from the sources.
set(suite lib/proctor/gpu-suite)

install(FILES proctor.yml LICENSE DESTINATION ${suite})
install(DIRECTORY stages test_lists waives DESTINATION ${suite} PATTERN cpu.yml EXCLUDE)
install(FILES packaging/gpu-suite/cpu.yml DESTINATION ${suite}/stages)
install(PROGRAMS packaging/gpu-suite/build.sh DESTINATION ${suite})

install(DIRECTORY kernels DESTINATION ${suite} PATTERN "*.sh" EXCLUDE)
install(DIRECTORY kernels DESTINATION ${suite}
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE
  FILES_MATCHING PATTERN "*.sh")

foreach(target kernels_acceptance kernels_emulated kernels_gpu kernels_nccl)
  if(TARGET ${target})
    # NCCL and cuBLASLt are often installed beside the toolkit, where the dynamic loader does not look.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION ${suite}/build/kernels)
  endif()
endforeach()
