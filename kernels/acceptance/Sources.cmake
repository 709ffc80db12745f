# These sources of node acceptance include no header of CUDA's, so they are compiled once for all builds.
set(orchestration measure/compute.cpp measure/survey.cpp
  report/neighbours.cpp report/paths.cpp report/report.cpp report/text.cpp run.cpp settings.cpp)
set(host_loops measure/all_reduce.cpp measure/gemm_problem.cpp measure/memory.cpp)
foreach(sources orchestration host_loops)
  list(TRANSFORM ${sources} PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
  target_sources(kernels_support PRIVATE ${${sources}})
endforeach()
# These spend no time on the host, and are slow to optimise.
set_source_files_properties(${orchestration} TARGET_DIRECTORY kernels_support PROPERTIES COMPILE_OPTIONS -O0)
