# The library that defines harness/version.hpp. Every build asks git, and a new commit recompiles
# only this one file.
set(version_source ${PROJECT_BINARY_DIR}/version.cpp)
add_custom_target(version-source BYPRODUCTS ${version_source} VERBATIM
                  COMMAND ${CMAKE_COMMAND} -Dversion=${PROJECT_VERSION} -Dsources=${PROJECT_SOURCE_DIR}
                          -Doutput=${version_source} -P ${CMAKE_CURRENT_LIST_DIR}/WriteVersion.cmake
                  COMMENT "Finding the commit")
add_library(version STATIC ${version_source})
target_link_libraries(version PRIVATE project_options)
add_dependencies(version version-source)
