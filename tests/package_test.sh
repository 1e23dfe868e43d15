#!/usr/bin/env bash
# Packs a build, runs each package outside the checkout, and builds the examples against it.
set -euxo pipefail
source_dir=$1 build_dir=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fails() {
  local status=0
  "$@" >/dev/null || status=$?
  ((status == 1))
}

cpack --config "$build_dir/CPackConfig.cmake" -B packages
dpkg-deb -x packages/*.deb deb
mkdir tarball
tar -xf packages/*.tar.gz -C tarball --strip-components 1
# No library may come from the working directory.
echo junk | tee libz.so.1 libstdc++.so.6 >libm.so.6
find deb tarball -type f \( -name test-ops -o -name '*.so' \) -exec ldd '{}' +
rm lib*.so.*
deb/usr/bin/test-ops -b cpu --suite quick
tarball/bin/test-ops -b cpu --suite quick

# The manual's command for a plugin, from the package's own files.
(cd tarball/share/doc/test-ops &&
  cc -shared -fPIC -Ibackends/plugin examples/soft_max_plugin.c -o "$work/libmine.so" -lm)

cp -r "$source_dir/examples" examples
cmake -S examples -B built -DCMAKE_PREFIX_PATH="$work/tarball"
cmake --build built
has_gpu() { tarball/bin/test-ops backends -b cuda; }
ctest --test-dir built --output-on-failure --no-tests=error -R soft_max
if has_gpu; then ctest --test-dir built --output-on-failure --no-tests=error -R mul_mat; fi

# Broken copies: a maximum that starts from zero, and a loop that stops one short.
sed -i 's/maximum = -INFINITY/maximum = 0/' examples/soft_max_plugin.c
sed -i 's/l < a.ne\[0\]/l + 1 < a.ne[0]/' examples/mul_mat_plugin.cu
cmake --build built
fails tarball/bin/test-ops -b plugin:built/libsoft_max_plugin.so -o SOFT_MAX --suite quick
if has_gpu; then fails tarball/bin/test-ops -b plugin:built/libmul_mat_plugin.so --suite quick; fi
