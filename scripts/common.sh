# shellcheck shell=bash
# Sourced by the other scripts. It leaves the shell in the project's root.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."

export TILTYARD_PEERS=${TILTYARD_PEERS:-$PWD/build/peers}
# The peers bring their own Node where the machine's is too old.
export PATH=$TILTYARD_PEERS/nodejs/bin:$PATH
# Lets checkouts in other folders share compiled objects.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

say() {
  echo "== $*" >&2
}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# configure PRESET. Warnings are errors when CI is set.
configure() {
  local strict=OFF
  [[ -z ${CI:-} ]] || strict=ON
  cmake --preset "$1" --log-level=WARNING -DTILTYARD_WARNINGS_AS_ERRORS=$strict >/dev/null
}

# build PRESET [TARGET...]. Two builds of one preset take turns.
build() (
  local preset=$1
  shift
  take_turn "$preset"
  say "Building ($preset); the first time takes some minutes"
  configure "$preset"
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}" -- -k 0
)

# take_turn NAME. Waits for the lock of that name, and holds it until the shell ends.
take_turn() {
  mkdir -p build
  exec 9>"build/$1.lock"
  flock 9
}

# run_tests PRESET [CTEST_OPTION...]. One more runs than there are cores, since many wait for the disk.
# Tests start Python and Node hundreds of times. Each start would compile our modules again, spin
# NumPy's idle threads, or load certificates that no test needs.
run_tests() {
  env -u PYTHONDONTWRITEBYTECODE -u NODE_EXTRA_CA_CERTS OPENBLAS_NUM_THREADS=1 AWS_EC2_METADATA_DISABLED=true \
    ctest --preset "$1" --parallel $(($(nproc) + 1)) "${@:2}"
}

# npm_install PREFIX NAME@VERSION...
npm_install() {
  local prefix=$1 spec missing=false
  shift
  for spec in "$@"; do
    grep -qsF "\"version\": \"${spec##*@}\"" "$prefix/node_modules/${spec%@*}/package.json" ||
      missing=true
  done
  "$missing" || return 0
  say "Installing $*"
  mkdir -p "$prefix"
  [[ -f $prefix/package.json ]] || echo '{ "private": true }' >"$prefix/package.json"
  npm install --prefix "$prefix" --omit=optional --save-exact --ignore-scripts \
    --no-audit --no-fund --loglevel=error "$@"
}

# conda_install PREFIX NAME=VERSION...
conda_install() {
  local prefix=$1 spec missing=false verb=create
  shift
  for spec in "$@"; do
    local records=("$prefix/conda-meta/${spec/=/-}-"*.json)
    [[ -f ${records[0]} ]] || missing=true
  done
  "$missing" || return 0
  command -v micromamba >/dev/null || die "$* come from conda-forge: put micromamba on PATH"
  say "Installing $*"
  [[ ! -d $prefix/conda-meta ]] || verb=install
  micromamba "$verb" -y -q -p "$prefix" -c conda-forge "$@"
}
