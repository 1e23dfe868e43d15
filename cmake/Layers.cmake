# What every target here is compiled with.
add_library(project_options INTERFACE)
target_include_directories(project_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(project_options SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/embedded
                           ${RANDOM123_INCLUDE_DIR} ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(project_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
# A seed must give the same bytes everywhere, so no multiplication may fuse with an addition.
set(host_flags -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno -fno-trapping-math
               -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Both misfire inside GCC 12's own std::string and std::optional.
  list(APPEND host_flags -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(TEST_OPS_WERROR)
  list(APPEND host_flags -Werror)
  target_compile_options(project_options INTERFACE
                         "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Wall,-Werror>")
endif()
if(TEST_OPS_SANITIZE)
  list(APPEND host_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  # Relocating the sanitizers' tables would take a third of each short run.
  target_link_options(project_options INTERFACE -fsanitize=address,undefined
                      "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>")
endif()
target_compile_options(project_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>")

# One library for each top-level folder, linked only to the ones above it.
function(add_layer folder)
  cmake_parse_arguments(layer "" "EXCLUDE" "LINKS;SOURCES" ${ARGN})
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
         ${folder}/*.cpp ${folder}/*.cu)
  endif()
  if(layer_EXCLUDE)
    list(FILTER layer_SOURCES EXCLUDE REGEX ${layer_EXCLUDE})
  endif()
  add_library(layer_${folder} STATIC ${layer_SOURCES})
  target_link_libraries(layer_${folder} PUBLIC project_options ${layer_LINKS})
  # Otherwise Make compiles no layer until the slow CUDA files above it are done.
  set_target_properties(layer_${folder} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
endfunction()

# For a file a/b.txt, the header "a/b.txt.hpp" holds its text as embedded::b_txt.
function(embed_files)
  foreach(file ${ARGN})
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} name)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.hpp.in embedded/${file}.hpp @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
endfunction()
