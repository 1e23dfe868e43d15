#!/usr/bin/env bash
# Runs the step of the build that finds the commit, on a repository of its own.
set -euxo pipefail
source_dir=$1 cmake=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

write_version() {
  "$cmake" -Dversion=1.2.3 -Dsources="$work/$1" -Doutput="$work/version.cpp" \
    -P "$source_dir/cmake/WriteVersion.cmake"
}
commit() { git -c user.name=a -c user.email=a@example.org -c commit.gpgsign=false commit -qam "$1"; }

git init -q
echo one >file && git add file && commit one
write_version .
grep -F '"1.2.3"' version.cpp
grep -F "\"$(git rev-parse --short HEAD)\"" version.cpp

# With no change, nothing is to be compiled again.
touch -d 2001-01-01 version.cpp
write_version .
[[ $(date -r version.cpp +%Y) == 2001 ]]

echo two >file
write_version .
grep -F "\"$(git rev-parse --short HEAD)-dirty\"" version.cpp
commit two
write_version .
grep -F "\"$(git rev-parse --short HEAD)\"" version.cpp

mkdir archive
write_version archive
grep -F 'program_commit = ""' version.cpp
