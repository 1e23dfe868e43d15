# Debian's cross compiler, with the libraries of its arm64 architecture.
#
#   sudo dpkg --add-architecture arm64 && sudo apt-get update
#   sudo apt-get install g++-aarch64-linux-gnu qemu-user-binfmt libgomp1:arm64 \
#     {libopenblas,libfmt,libpugixml,libxxhash,libpcre2,zlib1g}-dev:arm64
#   cmake -B build-arm --toolchain cmake/aarch64.cmake -DTEST_OPS_CUDA=OFF && cmake --build build-arm
#
# The program starts its workers itself, so Linux must hand Arm programs to qemu. qemu-user-binfmt
# sets that up.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)
