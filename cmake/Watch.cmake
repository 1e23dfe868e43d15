# The library that `test-ops watch` loads into a program. That program has no sanitizers, and may
# bring an older C++ library than ours.
file(GLOB watch_sources CONFIGURE_DEPENDS backends/ggml/watch/*.cpp)
add_library(test-ops-watch MODULE ${watch_sources} backends/system/linux.cpp)
target_include_directories(test-ops-watch PRIVATE ${PROJECT_SOURCE_DIR})
list(FILTER host_flags EXCLUDE REGEX sanitize)
target_compile_options(test-ops-watch PRIVATE ${host_flags})
target_link_libraries(test-ops-watch PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(test-ops-watch PRIVATE -static-libstdc++
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/backends/ggml/watch/exports.map)
set_target_properties(test-ops-watch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(test-ops test-ops-watch)

include(GNUInstallDirs)
install(TARGETS test-ops-watch DESTINATION ${CMAKE_INSTALL_LIBDIR}/test-ops)
file(RELATIVE_PATH installed_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/test-ops)
target_compile_definitions(layer_harness PRIVATE TEST_OPS_INSTALLED_LIBRARIES="${installed_libraries}")
