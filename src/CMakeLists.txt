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
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
# Its pkg-config file also names the extensions, which Proctor does not use and Debian packages separately.
find_library(CMARK_GFM_LIBRARY cmark-gfm REQUIRED)
find_path(CMARK_GFM_INCLUDE_DIR cmark-gfm.h REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8cpp/utf8.h REQUIRED)
find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp) # before 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# With a section for each function, the linker can leave the controller's code out of the static agent.
if(PROCTOR_STATIC_AGENT)
  add_compile_options(-ffunction-sections -fdata-sections -fPIE)
endif()

# A script or page that ships inside the binary: x/a.css becomes `extern const std::string_view k_a_css`. The
# files in ARGN are appended to it.
function(proctor_embed path source_list)
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER k_${name} symbol)
  set(text "")
  foreach(part ${path} ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
    file(READ ${part} part_text)
    string(APPEND text "${part_text}")
  endforeach()
  file(CONFIGURE OUTPUT ${symbol}.cpp @ONLY CONTENT [[
#include <string_view>
namespace proctor {
extern const std::string_view @symbol@ = R"embedded(@text@)embedded";
}
]])
  set(${source_list} ${${source_list}} ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.cpp PARENT_SCOPE)
endfunction()

# One library for each folder. USES lists every folder whose headers it may include, and each of those is
# declared above it. tests/e2e/test_layout.py holds the includes to these lists.
function(proctor_folder folder)
  cmake_parse_arguments(folder "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  file(GLOB texts CONFIGURE_DEPENDS ${folder}/*.py ${folder}/pages/*.html)
  foreach(text IN LISTS texts)
    proctor_embed(${text} sources)
  endforeach()
  # All pages have the same style and script: page.css and page.js, followed by the other files of their kind.
  foreach(kind css js)
    file(GLOB parts CONFIGURE_DEPENDS ${folder}/pages/*.${kind})
    if(parts)
      list(FILTER parts EXCLUDE REGEX "/page[.]${kind}$")
      proctor_embed(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/pages/page.${kind} sources ${parts})
    endif()
  endforeach()
  string(REPLACE / _ target proctor_${folder})
  list(TRANSFORM folder_USES REPLACE / _)
  list(TRANSFORM folder_USES PREPEND proctor_)
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PROCTOR_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${folder_USES} PRIVATE ${folder_LIBRARIES} proctor_warnings)
endfunction()

# Foundation
proctor_folder(base LIBRARIES PkgConfig::nettle)
target_link_libraries(proctor_base PUBLIC fmt::fmt tl::expected nlohmann_json::nlohmann_json)
proctor_folder(http USES base LIBRARIES CURL::libcurl)
proctor_folder(process USES base)
proctor_folder(git USES base process)

# Decide: these folders do no input or output.
proctor_folder(catalog USES base LIBRARIES yaml-cpp::yaml-cpp Threads::Threads)
proctor_folder(plan USES base catalog)
proctor_folder(waivers USES base catalog plan LIBRARIES pugixml::pugixml)
proctor_folder(check USES base catalog plan waivers)
proctor_folder(trtllm USES base catalog waivers check)
proctor_folder(record USES base catalog plan)
proctor_folder(analysis USES base catalog plan waivers record)
proctor_folder(evidence USES base catalog plan record analysis)
proctor_folder(evidence/gate USES base catalog plan waivers record analysis evidence)
proctor_folder(bisect USES base record analysis)
proctor_folder(schedule USES base catalog plan record evidence)

# Act
proctor_folder(gpu USES base process catalog plan LIBRARIES Threads::Threads)
proctor_folder(observe USES base record LIBRARIES PkgConfig::seccomp Threads::Threads)
proctor_folder(agent USES base process catalog plan record analysis gpu observe)
target_compile_definitions(proctor_agent PRIVATE PROCTOR_VERSION="${PROJECT_VERSION}")
proctor_folder(agent/frameworks USES base process catalog plan record agent LIBRARIES pugixml::pugixml)
proctor_folder(executor/common USES base process catalog plan schedule agent)
proctor_folder(executor/local USES base process catalog plan record schedule gpu agent executor/common)
proctor_folder(executor/cluster USES base process catalog plan record schedule gpu agent executor/common)
proctor_folder(executor/link USES base process agent executor/cluster)
proctor_folder(executor/remote USES base process git catalog plan record agent executor/common executor/cluster
  executor/link LIBRARIES Threads::Threads)
proctor_folder(executor/kubernetes USES base process catalog executor/common executor/cluster executor/remote
  LIBRARIES Threads::Threads)
proctor_folder(executor/slurm USES base process catalog agent executor/common executor/cluster executor/remote
  LIBRARIES Threads::Threads)
proctor_folder(executor/fleet USES base catalog plan executor/common executor/local)
proctor_folder(executor USES executor/common executor/local executor/slurm executor/fleet
  executor/kubernetes)
proctor_folder(agent/program USES base process agent agent/frameworks executor/cluster executor/link)
proctor_folder(store USES base catalog record analysis evidence LIBRARIES SQLite::SQLite3 PkgConfig::zstd)
proctor_folder(inputs USES base process git catalog plan evidence agent/frameworks executor/common store
  LIBRARIES Threads::Threads)
proctor_folder(report USES base catalog plan check record analysis evidence LIBRARIES pugixml::pugixml)
proctor_folder(report/html USES base catalog waivers record analysis report)
proctor_folder(report/jobs USES base record analysis report)
proctor_folder(report/webhook USES base http catalog record report LIBRARIES Threads::Threads)
proctor_folder(forge USES base http LIBRARIES ${CMARK_GFM_LIBRARY} OpenSSL::Crypto)
target_include_directories(proctor_forge SYSTEM PRIVATE ${CMARK_GFM_INCLUDE_DIR})

# Wire
proctor_folder(options USES base catalog plan waivers executor LIBRARIES CLI11::CLI11)
proctor_folder(app USES base process git catalog plan waivers check trtllm record analysis evidence schedule gpu
  inputs agent agent/frameworks executor/common executor/cluster executor store options LIBRARIES Threads::Threads)
proctor_folder(app/evidence USES base plan record evidence executor/common inputs store app)
proctor_folder(app/runs USES base http process git record analysis evidence inputs store report report/html
  report/jobs report/webhook options app app/evidence)
proctor_folder(app/inspect USES base process git waivers evidence catalog plan check gpu inputs store report
  report/webhook options app app/evidence)
proctor_folder(app/bisect USES base process git plan waivers bisect store options app app/evidence)
proctor_folder(app/waive USES base git catalog plan waivers record analysis executor/common report/jobs options app
  app/runs)
proctor_folder(server/state USES base http catalog record evidence evidence/gate bisect executor/common executor
  store forge options)
proctor_folder(server/checkout USES base http process git catalog plan waivers evidence evidence/gate store report forge
  inputs app app/evidence server/state)
proctor_folder(server/gate USES base evidence/gate report server/state)
proctor_folder(server/queue USES base server/gate plan record report server/state server/checkout)
proctor_folder(server/commands USES base report report/webhook forge options app/inspect server/state
  server/checkout server/gate server/queue)
proctor_folder(server/waivers USES base catalog plan waivers record analysis store report forge app app/waive
  server/state server/checkout server/queue server/commands)
proctor_folder(server/watch USES base record analysis bisect executor/common report report/webhook server/state
  server/checkout server/queue server/commands)
proctor_folder(server/workers USES base http process record evidence agent executor store report report/webhook forge app
  server/state server/checkout server/gate server/queue server/commands server/waivers server/watch
  LIBRARIES Threads::Threads OpenSSL::Crypto)
proctor_folder(server/web USES base plan record store report report/html forge app app/runs app/waive server/state
  server/checkout server/gate server/commands server/queue server/watch server/workers
  LIBRARIES PkgConfig::microhttpd Threads::Threads)
proctor_folder(server USES base process catalog executor/common executor
  record agent inputs store report/webhook forge app server/state server/checkout
  server/commands server/waivers server/watch server/workers server/web LIBRARIES Threads::Threads)
proctor_folder(cli/common USES base process catalog record report app)
proctor_folder(cli/runs USES base record report options app/runs cli/common)
proctor_folder(cli/inspect USES base plan record evidence report options app/inspect cli/common)
proctor_folder(cli/waive USES base record report options app app/runs app/waive cli/common cli/runs)
proctor_folder(cli/bisect USES base record report options app/bisect cli/common)
proctor_folder(cli USES base process record agent executor/cluster options app server cli/common cli/runs cli/inspect cli/waive
  cli/bisect executor/slurm
  executor/kubernetes)

add_executable(proctor cli/main.cpp)
target_link_libraries(proctor PRIVATE proctor_cli proctor_warnings)
target_compile_definitions(proctor PRIVATE PROCTOR_VERSION="${PROJECT_VERSION}")
add_dependencies(proctor proctor-agent)

add_executable(proctor-agent agent/program/main.cpp)
target_link_libraries(proctor-agent PRIVATE proctor_warnings)
if(PROCTOR_STATIC_AGENT)
  include(${PROJECT_SOURCE_DIR}/cmake/StaticAgent.cmake)
else()
  target_link_libraries(proctor-agent PRIVATE proctor_agent_program)
endif()

set_target_properties(proctor proctor-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
