# Links proctor-agent with no shared library, so that it starts quickly and runs in any Linux image.

# Appends a folder's library, and those of the folders that it uses, to the list `archives`.
function(proctor_collect_archives target)
  if(target IN_LIST archives OR NOT target MATCHES "^proctor_" OR target STREQUAL proctor_warnings)
    return()
  endif()
  list(APPEND archives ${target})
  get_target_property(used ${target} LINK_LIBRARIES)
  foreach(library IN LISTS used)
    proctor_collect_archives(${library})
  endforeach()
  set(archives ${archives} PARENT_SCOPE)
endfunction()

# The folders are linked by their files, because their targets would bring the shared libraries along.
set(archives)
proctor_collect_archives(proctor_agent_program)
add_dependencies(proctor-agent ${archives})
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
set_property(TARGET proctor-agent PROPERTY LINK_DEPENDS ${archives})

foreach(name IN ITEMS nettle pugixml seccomp yaml-cpp)
  find_library(STATIC_${name}_LIBRARY lib${name}.a)
  if(NOT STATIC_${name}_LIBRARY)
    message(FATAL_ERROR "lib${name}.a is missing. Install it, or configure with -DPROCTOR_STATIC_AGENT=OFF.")
  endif()
  list(APPEND archives ${STATIC_${name}_LIBRARY})
endforeach()

target_sources(proctor-agent PRIVATE ${CMAKE_CURRENT_LIST_DIR}/fmt_library.cpp)
target_include_directories(proctor-agent PRIVATE $<TARGET_PROPERTY:proctor_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(proctor-agent PRIVATE -Wl,--start-group ${archives} -Wl,--end-group Threads::Threads)
target_link_options(proctor-agent PRIVATE -static-pie -Wl,--gc-sections)
