# Defines kernels_catch2: the headers and main of Catch2 2 or 3.
set(PROCTOR_CATCH2_HEADERS "" CACHE PATH "A folder holding catch2/catch.hpp, used in place of an installed Catch2")

add_library(kernels_catch2 INTERFACE)
if(PROCTOR_CATCH2_HEADERS)
  set(Catch2_VERSION_MAJOR 2)
  target_include_directories(kernels_catch2 SYSTEM INTERFACE ${PROCTOR_CATCH2_HEADERS})
else()
  find_package(Catch2 REQUIRED)
  target_link_libraries(kernels_catch2 INTERFACE Catch2::Catch2)
endif()
target_compile_definitions(kernels_catch2 INTERFACE KERNELS_CATCH2_MAJOR=${Catch2_VERSION_MAJOR})

if(TARGET Catch2::Catch2WithMain AND NOT PROCTOR_CATCH2_HEADERS)
  add_library(kernels_catch2_main INTERFACE)
  target_link_libraries(kernels_catch2_main INTERFACE Catch2::Catch2WithMain)
else()
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(kernels_catch2_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp)
  target_link_libraries(kernels_catch2_main PRIVATE kernels_catch2)
  target_compile_options(kernels_catch2_main PRIVATE -O0 -g0)
  set_target_properties(kernels_catch2_main PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # it has nothing to lint
endif()
