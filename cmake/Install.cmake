# The files that `cmake --install` puts under the prefix. docs/install.md lists them.
include(GNUInstallDirs)

install(TARGETS proctor proctor-agent)
install(DIRECTORY schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/proctor)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# Runs the built binary with the remaining arguments, and installs its output as `path`.
function(proctor_install_printed path)
  set(file ${PROJECT_BINARY_DIR}/printed/${path})
  get_filename_component(folder ${file} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${file} COMMAND proctor ${ARGN} > ${file} DEPENDS proctor VERBATIM)
  target_sources(printed_files PRIVATE ${file})
  get_filename_component(destination ${path} DIRECTORY)
  install(FILES ${file} DESTINATION ${destination})
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No manual page or completions will be installed: proctor cannot run on this machine")
else()
  add_custom_target(printed_files ALL)
  proctor_install_printed(${CMAKE_INSTALL_MANDIR}/man1/proctor.1 manual)
  proctor_install_printed(${CMAKE_INSTALL_DATADIR}/bash-completion/completions/proctor completion bash)
  proctor_install_printed(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/proctor.fish completion fish)
  # With the prefix /usr, Debian's zsh reads only the second of these two folders.
  proctor_install_printed(${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_proctor completion zsh)
  proctor_install_printed(${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions/_proctor completion zsh)
endif()

# A systemd unit is installed but never enabled. It names /usr/bin/proctor, and that path is replaced at installation
# time, because the prefix is not known earlier.
file(GLOB units CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/packaging packaging/*.service)
foreach(unit IN LISTS units)
  install(FILES packaging/${unit} DESTINATION lib/systemd/system)
  string(CONFIGURE [[
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    get_filename_component(program "@CMAKE_INSTALL_BINDIR@/proctor" ABSOLUTE BASE_DIR "${prefix}")
    file(READ "@PROJECT_SOURCE_DIR@/packaging/@unit@" text)
    string(REPLACE "=/usr/bin/proctor" "=${program}" text "${text}")
    file(WRITE "$ENV{DESTDIR}${prefix}/lib/systemd/system/@unit@" "${text}")
  ]] code @ONLY)
  install(CODE "${code}")
endforeach()

if(PROCTOR_KERNELS)
  include(cmake/InstallGpuSuite.cmake)
endif()
