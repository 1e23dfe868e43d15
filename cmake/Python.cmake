# The library behind the Python package. It has a C interface, so one wheel serves every Python.
file(GLOB binding_sources CONFIGURE_DEPENDS tools/python/binding/*.cpp)
add_library(test-ops-python MODULE ${binding_sources})
target_link_libraries(test-ops-python PRIVATE layer_harness)
# NumPy has an OpenBLAS of its own, and neither may bind to the other.
target_link_options(test-ops-python PRIVATE
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/tools/python/binding/exports.map)
set_target_properties(test-ops-python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD)
  install(TARGETS test-ops-python DESTINATION test_ops COMPONENT python)
  install(TARGETS test-ops DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(TARGETS test-ops-watch test-ops-peer DESTINATION ${SKBUILD_DATA_DIR}/lib/test-ops COMPONENT python)
endif()
