cmake_minimum_required(VERSION 3.22)
project(test-ops VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Differential test harness for inference operators")

option(TEST_OPS_CUDA "Build the cuda backend, if the CUDA Toolkit is found" ON)
option(TEST_OPS_PYTHON "Build the library of the Python package" OFF)
option(TEST_OPS_PORTABLE "Need no shared library but those of C and C++" OFF)
option(TEST_OPS_TESTS "Build the tests" OFF)
option(TEST_OPS_WERROR "Treat warnings as errors" OFF)
option(TEST_OPS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

option(CMAKE_UNITY_BUILD "Compile several files as one unit, which is much faster" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CMake pads a search path that it must rewrite at installation with empty entries, and to the
# loader those mean the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Cuda.cmake)
include(cmake/Version.cmake)

file(GLOB backend_rules RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS tolerances/backends/*.toml)
embed_files(seeds/additions.txt seeds/constructors.txt seeds/grids.txt seeds/mixed_types.txt
            seeds/rare_types.txt seeds/regressions.txt seeds/retained.txt tolerances/classic.toml
            tolerances/contracts.toml tolerances/known-ggml.toml tolerances/lenient.toml ${backend_rules}
            harness/report/html/page.html harness/report/html/elements.js
            harness/report/html/charts.js harness/report/html/cases.js harness/report/html/page.js)

add_layer(seeds LINKS ${fmt_library} xxhash)
add_layer(ops LINKS layer_seeds)
add_layer(reference LINKS layer_ops openblas)
# Loading two ends of an interval at once stalls the processor if they have only just been written.
target_compile_options(layer_reference PRIVATE -fno-tree-slp-vectorize)
add_layer(tolerances LINKS layer_reference)
if(TEST_OPS_HAS_CUDA)
  add_layer(cuda LINKS CUDA::cudart_static)
  add_layer(backends LINKS layer_tolerances layer_cuda Boost::boost EXCLUDE "without_toolkit|ggml/watch/|/preload/")
else()
  add_layer(cuda SOURCES cuda/plan.cpp)
  add_layer(backends LINKS layer_tolerances layer_cuda Boost::boost EXCLUDE "cuda_backend|ggml/watch/|/preload/")
endif()
add_layer(harness LINKS layer_backends nlohmann_json::nlohmann_json pugixml::static Boost::boost
          pcre2 zlib version)
add_layer(tools LINKS layer_harness CLI11::CLI11 EXCLUDE "main|python")

add_executable(test-ops tools/main.cpp)
target_link_libraries(test-ops PRIVATE layer_tools)
include(cmake/Preloads.cmake)
if(TEST_OPS_HAS_CUDA)
  target_compile_definitions(layer_backends PRIVATE
                             TEST_OPS_CUDA_ARCHITECTURES="${TEST_OPS_ARCHITECTURE_LIST}")
  # cuBLAS and CUPTI are loaded at run time.
  set_target_properties(test-ops PROPERTIES INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()

include(cmake/Install.cmake)
if(TEST_OPS_PYTHON)
  include(cmake/Python.cmake)
endif()

if(TEST_OPS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
