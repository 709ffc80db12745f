find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# A script or page that ships inside the binary: x/a.css becomes `extern const std::string_view k_a_css`.
function(proctor_embed path source_list)
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER k_${name} symbol)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${symbol}.cpp @ONLY CONTENT [[
#include <string_view>
namespace proctor {
extern const std::string_view @symbol@ = R"embedded(@text@)embedded";
}
]])
  set(${source_list} ${${source_list}} ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.cpp PARENT_SCOPE)
endfunction()

# One library for each folder. tests/e2e/test_layout.py holds the includes to the USES given here.
function(proctor_layer name)
  cmake_parse_arguments(layer "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  file(GLOB_RECURSE texts CONFIGURE_DEPENDS ${name}/*.py ${name}/*.html ${name}/*.css ${name}/*.js)
  foreach(text IN LISTS texts)
    proctor_embed(${text} sources)
  endforeach()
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
proctor_layer(bot USES app LIBRARIES PkgConfig::microhttpd Threads::Threads)
proctor_layer(cli USES app bot)

add_executable(proctor cli/main.cpp)
target_link_libraries(proctor PRIVATE proctor_cli proctor_warnings)
target_compile_definitions(proctor PRIVATE PROCTOR_VERSION="${PROJECT_VERSION}")
set_target_properties(proctor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
