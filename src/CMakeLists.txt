find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# One library for each folder. tests/e2e/test_layout.py holds the includes to the USES given here.
function(proctor_layer name)
  cmake_parse_arguments(layer "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  list(TRANSFORM layer_USES PREPEND proctor_)
  add_library(proctor_${name} STATIC ${sources})
  set_target_properties(proctor_${name} PROPERTIES UNITY_BUILD ${PROCTOR_UNITY} UNITY_BUILD_BATCH_SIZE 12)
  target_include_directories(proctor_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(proctor_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES} proctor_warnings)
endfunction()

proctor_layer(base LIBRARIES CURL::libcurl OpenSSL::Crypto)
target_link_libraries(proctor_base PUBLIC fmt::fmt tl::expected nlohmann_json::nlohmann_json)
proctor_layer(catalog USES base LIBRARIES yaml-cpp::yaml-cpp Threads::Threads)
proctor_layer(plan USES catalog)
proctor_layer(run USES plan)
proctor_layer(exec USES run LIBRARIES pugixml::pugixml)
proctor_layer(store USES run LIBRARIES SQLite::SQLite3)
proctor_layer(report USES run LIBRARIES pugixml::pugixml Threads::Threads)
proctor_layer(app USES exec store report LIBRARIES CLI11::CLI11)
proctor_layer(cli USES app)

add_executable(proctor cli/main.cpp)
target_link_libraries(proctor PRIVATE proctor_cli proctor_warnings)
target_compile_definitions(proctor PRIVATE PROCTOR_VERSION="${PROJECT_VERSION}")
set_target_properties(proctor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS exec/proctor_pytest.py)
file(READ exec/proctor_pytest.py plugin)
file(CONFIGURE OUTPUT pytest_plugin.cpp @ONLY CONTENT [[
#include <string_view>
namespace proctor {
extern const std::string_view k_pytest_plugin = R"python(@plugin@)python";
}
]])
target_sources(proctor_exec PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pytest_plugin.cpp)
