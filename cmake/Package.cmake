# The Debian package, which `cpack` makes in the build folder.
set(CPACK_PACKAGE_CONTACT "unspecified" CACHE STRING "The package's maintainer, as Name <address>")

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
# With DESTDIR, install rules see the prefix that the files will have, not the staging folder.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/OpenStagedFolders.cmake)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "test orchestrator for GPU projects")
set(CPACK_PACKAGE_DESCRIPTION [[
Proctor decides which tests run on which GPUs, runs them on one machine, on
Slurm or on Kubernetes, and says what happened.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS git)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git-lfs)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-pytest, slurm-client, catch2, cmake, g++, make")
foreach(library IN ITEMS ${NCCL_LIBRARY} ${CUDA_cublasLt_LIBRARY})
  if(library)
    get_filename_component(folder ${library} DIRECTORY)
    list(APPEND CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${folder})
  endif()
endforeach()

include(CPack)
