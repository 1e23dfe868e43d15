include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(plugin INTERFACE)
target_include_directories(plugin INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/test-ops)
install(TARGETS test-ops plugin EXPORT test-ops-targets)
install(EXPORT test-ops-targets NAMESPACE test-ops:: DESTINATION ${package_dir})
write_basic_package_version_file(test-ops-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/test-ops-config.cmake ${PROJECT_BINARY_DIR}/test-ops-config-version.cmake
        DESTINATION ${package_dir})
install(FILES backends/plugin/test_ops_plugin.h TYPE INCLUDE)
install(DIRECTORY tolerances/ DESTINATION ${CMAKE_INSTALL_DATADIR}/test-ops
        FILES_MATCHING PATTERN "*.toml")

# With the files that its commands name, where they lie in the sources.
function(install_manual folder component)
  install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${folder} COMPONENT ${component})
  install(DIRECTORY docs examples DESTINATION ${folder} COMPONENT ${component}
          PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY tolerances DESTINATION ${folder} COMPONENT ${component}
          FILES_MATCHING PATTERN "*.toml")
  install(FILES backends/plugin/test_ops_plugin.h DESTINATION ${folder}/backends/plugin
          COMPONENT ${component})
endfunction()
install_manual(${CMAKE_INSTALL_DOCDIR} Unspecified)
if(SKBUILD)
  install_manual(${SKBUILD_DATA_DIR}/share/doc/test-ops python)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The test-ops authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
