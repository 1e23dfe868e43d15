# Builds the example plugins against an installed test-ops:
#   cmake -S examples -B /tmp/examples && cmake --build /tmp/examples && ctest --test-dir /tmp/examples
cmake_minimum_required(VERSION 3.22)
project(test-ops-examples C)

find_package(test-ops REQUIRED)
enable_testing()

add_library(soft_max_plugin MODULE soft_max_plugin.c)
target_link_libraries(soft_max_plugin PRIVATE test-ops::plugin m)
test_ops_add_test(NAME soft_max PLUGIN soft_max_plugin ARGS -o SOFT_MAX --suite quick)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_library(mul_mat_plugin MODULE mul_mat_plugin.cu)
  target_link_libraries(mul_mat_plugin PRIVATE test-ops::plugin)
  test_ops_add_test(NAME mul_mat_on_gpu PLUGIN mul_mat_plugin ARGS -o MUL_MAT --suite quick)
endif()
