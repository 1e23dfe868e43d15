# Gives the program as test-ops::test-ops, and the plugin header as test-ops::plugin.
include(${CMAKE_CURRENT_LIST_DIR}/test-ops-targets.cmake)

# test_ops_add_test(NAME name [PLUGIN target] [ARGS argument...])
# Registers a run with CTest. A run that tests nothing fails.
function(test_ops_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 run "" "NAME;PLUGIN" "ARGS")
  if(NOT run_NAME OR run_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: test_ops_add_test(NAME name [PLUGIN target] [ARGS argument...])")
  endif()
  if(run_PLUGIN)
    list(APPEND run_ARGS -b plugin:$<TARGET_FILE:${run_PLUGIN}>)
  endif()
  add_test(NAME ${run_NAME} COMMAND test-ops::test-ops ${run_ARGS})
endfunction()
