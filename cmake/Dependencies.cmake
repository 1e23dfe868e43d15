find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Boost REQUIRED)
find_package(ZLIB REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

function(import_static_library target archive header)
  find_library(${archive}_ARCHIVE lib${archive}.a REQUIRED)
  find_path(${archive}_INCLUDE_DIR ${header} PATH_SUFFIXES openblas REQUIRED)
  add_library(${target} STATIC IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${archive}_ARCHIVE}
                        INTERFACE_INCLUDE_DIRECTORIES ${${archive}_INCLUDE_DIR})
endfunction()

# OpenBLAS is linked in and not exported. Otherwise ggml's BLAS backend would bind to it, and be
# compared with itself.
import_static_library(openblas openblas cblas.h)
import_static_library(xxhash xxhash xxhash.h)
import_static_library(pcre2 pcre2-8 pcre2.h)
import_static_library(pugixml::static pugixml pugixml.hpp)
