# cpack runs this script. Its staging folders are created with the builder's umask, and the package would otherwise
# install them with those permissions.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
