# A script: writes `output` for this `version` and the commit of `sources`, if either has changed.

# With --git-dir, an archive that is unpacked inside another repository does not take its commit.
execute_process(COMMAND git --git-dir=.git describe --always --dirty --exclude=*
                WORKING_DIRECTORY ${sources} OUTPUT_VARIABLE commit
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
configure_file(${CMAKE_CURRENT_LIST_DIR}/version.cpp.in ${output} @ONLY)
