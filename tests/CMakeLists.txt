# None of this is in the default target.
add_subdirectory(fuzz)

add_executable(scale_simulation EXCLUDE_FROM_ALL bench/scale_simulation.cpp support/fake_cluster.cpp
  support/project.cpp)
target_include_directories(scale_simulation PRIVATE .)
target_link_libraries(scale_simulation PRIVATE proctor_executor_cluster proctor_agent_frameworks proctor_warnings)

find_package(Catch2 QUIET)
find_package(GTest QUIET)
find_package(rapidcheck QUIET)
if(NOT (Catch2_FOUND AND GTest_FOUND AND rapidcheck_FOUND))
  message(STATUS "Catch2, GoogleTest or RapidCheck is missing: no unit_tests target")
  return()
endif()

add_compile_options(-O0)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE proctor_cli proctor_agent_frameworks proctor_warnings Catch2::Catch2WithMain rapidcheck)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ${PROCTOR_UNITY} UNITY_BUILD_BATCH_SIZE 16)

# Real framework binaries for the end-to-end tests to run.
add_executable(catch2_sample EXCLUDE_FROM_ALL e2e/samples/catch2_sample.cpp)
target_include_directories(catch2_sample PRIVATE .)
target_link_libraries(catch2_sample PRIVATE proctor_warnings Catch2::Catch2WithMain)
add_executable(gtest_sample EXCLUDE_FROM_ALL e2e/samples/gtest_sample.cpp)
target_link_libraries(gtest_sample PRIVATE proctor_warnings GTest::gtest)
add_custom_target(sample_tests DEPENDS catch2_sample gtest_sample)
