# These sources of node acceptance include no header of CUDA's, so they are compiled once for all builds. The binary
# `gpu` links only the survey and the host loops.
kernels_unite(orchestration acceptance_survey.cpp
  acceptance/measure/survey.cpp
  acceptance/report/neighbours.cpp
  acceptance/report/paths.cpp
  acceptance/report/report.cpp
  acceptance/report/text.cpp
  acceptance/settings.cpp)
kernels_unite(orchestration acceptance_run.cpp acceptance/measure/compute.cpp acceptance/run.cpp)
kernels_unite(host_loops acceptance_loops.cpp acceptance/measure/gemm_problem.cpp acceptance/measure/memory.cpp)
target_sources(kernels_support PRIVATE ${orchestration} ${host_loops} acceptance/measure/all_reduce.cpp)
# These spend no time on the host, and are slow to optimise.
set_source_files_properties(${orchestration} TARGET_DIRECTORY kernels_support PROPERTIES COMPILE_OPTIONS -O0)
