# The libraries that test-ops loads into other programs. Those have no sanitizers, and may bring an
# older C++ library than ours.
include(GNUInstallDirs)
list(FILTER host_flags EXCLUDE REGEX sanitize)

function(add_preload name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} MODULE ${sources} ${ARGN} backends/system/linux.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${host_flags})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE -static-libstdc++
                      -Wl,--version-script=${PROJECT_SOURCE_DIR}/${folder}/exports.map)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(test-ops ${name})
  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/test-ops)
endfunction()

add_preload(test-ops-watch backends/ggml/watch)
add_preload(test-ops-peer backends/ggml/peer/preload backends/ggml/watch/hooks/program_ggml.cpp)
# It takes the place of two functions that its own copy of the C++ library has too.
target_link_options(test-ops-peer PRIVATE -Wl,--allow-multiple-definition)

file(RELATIVE_PATH installed_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/test-ops)
set_property(TARGET layer_backends APPEND PROPERTY COMPILE_DEFINITIONS
             TEST_OPS_INSTALLED_LIBRARIES="${installed_libraries}")
