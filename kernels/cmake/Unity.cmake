# Parsing the standard headers takes most of the time of compiling or linting a small file, so the suite compiles
# several files as one. CMake's own unity builds cover CUDA only from 3.31 on.

# Writes the file `name`, which includes the sources, and appends its path to the variable `list`. The linker takes
# such a file from a library as a whole, and the private names of its sources must differ.
function(kernels_unite list name)
  set(content "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    string(APPEND content "#include \"${source}\"\n")
  endforeach()
  set(file ${CMAKE_CURRENT_BINARY_DIR}/unity/${name})
  file(CONFIGURE OUTPUT ${file} CONTENT "@content@" @ONLY)
  set(${list} ${${list}} ${file} PARENT_SCOPE)
endfunction()
