# shellcheck shell=bash
# Sourced by the scripts beside it. All that it prints goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(g++ make cmake libopenblas-dev libcli11-dev libfmt-dev libtomlplusplus-dev
  nlohmann-json3-dev librandom123-dev libboost-dev libpugixml-dev libxxhash-dev libpcre2-dev
  zlib1g-dev)

# Installs those of the given Debian packages that are missing.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package states missing=() as_root=()
  for package in "$@"; do
    # A cross build installs the same names for another architecture.
    states=$(dpkg-query -W -f '${Architecture}:${db:Status-Status} ' "$package" 2>/dev/null) || true
    [[ $states =~ (all|$(dpkg --print-architecture)):installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >&2 </dev/null
}

# Turns Make's lines into one that a terminal redraws, or into a line for each tenth in a log.
show_progress() {
  local line percent shown=-1 start=$SECONDS
  while IFS= read -r line; do
    [[ $line =~ ^\[\ *([0-9]+)%\]\ Building ]] || continue
    percent=${BASH_REMATCH[1]}
    if [[ -t 2 ]]; then
      printf '\r\033[KBuilding: %s%% after %s s' "$percent" $((SECONDS - start)) >&2
    elif ((percent / 10 > shown)); then
      printf 'Building: %s%% after %s s\n' "$percent" $((SECONDS - start)) >&2
    fi
    shown=$((percent / 10))
  done
  [[ ! -t 2 ]] || printf '\r\033[K' >&2
}

# Configures and builds a preset, and shows the log only if that fails.
build_preset() {
  local preset=$1 log status=0
  shift
  log=$(mktemp)
  (cd "$root" && cmake --preset "$preset" "$@" && cmake --build --preset "$preset" -j "$(nproc)") \
    2>&1 </dev/null | tee "$log" | show_progress || status=$?
  ((status == 0)) || cat "$log" >&2
  rm "$log"
  return "$status"
}
