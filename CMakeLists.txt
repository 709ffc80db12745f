cmake_minimum_required(VERSION 3.22)
project(proctor VERSION 0.1.0 LANGUAGES CXX)

option(PROCTOR_WERROR "Treat compiler warnings as errors" OFF)
option(PROCTOR_UNITY "Compile several files at a time, which more than halves a full build" ON)
option(PROCTOR_KERNELS "Build the bundled GPU suite" ON)
option(PROCTOR_STATIC_AGENT "Link proctor-agent statically, which the sanitizers cannot work with" ON)
option(PROCTOR_TESTS "Offer the unit tests, as the target unit_tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "Release flags" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initialisers leave members at their defaults on purpose.
add_library(proctor_warnings INTERFACE)
target_compile_options(proctor_warnings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PROCTOR_WERROR}>:-Werror>)
# GCC 12 reports overlaps in std::string's own concatenation (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(proctor_warnings INTERFACE -Wno-restrict)
endif()
# GCC collects its own garbage from 128 MB on. Waiting until 1 GB (in kB) compiles a folder about a third faster.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:--param=ggc-min-heapsize=1048576>)
endif()

enable_testing()
add_subdirectory(src)
if(PROCTOR_TESTS)
  add_subdirectory(tests)
endif()
if(PROCTOR_KERNELS)
  add_subdirectory(kernels)
endif()
include(cmake/Install.cmake)
include(cmake/Package.cmake)
