find_package(Threads REQUIRED)

# Notes the Debian package that would make this variable true.
macro(need variable package)
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

macro(import_static_library target archive header package)
  find_library(${archive}_ARCHIVE lib${archive}.a)
  find_path(${archive}_INCLUDE_DIR ${header} PATH_SUFFIXES openblas)
  need(${archive}_ARCHIVE ${package})
  need(${archive}_INCLUDE_DIR ${package})
  add_library(${target} STATIC IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${archive}_ARCHIVE}
                        INTERFACE_INCLUDE_DIRECTORIES ${${archive}_INCLUDE_DIR})
endmacro()

foreach(package fmt CLI11 nlohmann_json Boost)
  find_package(${package} QUIET)
endforeach()
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h)
need(fmt_FOUND libfmt-dev)
need(CLI11_FOUND libcli11-dev)
need(nlohmann_json_FOUND nlohmann-json3-dev)
need(Boost_FOUND libboost-dev)
need(RANDOM123_INCLUDE_DIR librandom123-dev)
need(TOMLPLUSPLUS_INCLUDE_DIR libtomlplusplus-dev)

# OpenBLAS is linked in and not exported. Otherwise ggml's BLAS backend would bind to it, and be
# compared with itself.
import_static_library(openblas openblas cblas.h libopenblas-dev)
import_static_library(xxhash xxhash xxhash.h libxxhash-dev)
import_static_library(pcre2 pcre2-8 pcre2.h libpcre2-dev)
import_static_library(pugixml::static pugixml pugixml.hpp libpugixml-dev)
import_static_library(zlib z zlib.h zlib1g-dev)

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "test-ops needs libraries that are missing. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${names}")
endif()

# Debian has no static fmt, and its headers alone take a quarter longer to compile.
if(TEST_OPS_PORTABLE)
  set(fmt_library fmt::fmt-header-only)
else()
  set(fmt_library fmt::fmt)
endif()
