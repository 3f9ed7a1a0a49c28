# shellcheck shell=bash
# Configures and builds $WEFT_BUILD.

# shellcheck source=tools/lib/common.sh
source "$WEFT_SOURCE/tools/lib/common.sh"

PRODUCT_DIRECTORIES=(openmp clang-plugin fortran mpi-bridge ranks-as-threads tools/info tools/symbols
  wrappers)

# shellcheck disable=SC2120  # Commands pass CMake's arguments.
configure() {
  CC=clang CXX=clang++ cmake -S "$WEFT_SOURCE" -B "$WEFT_BUILD" -G Ninja --log-level=NOTICE "$@"
}

# build [TARGET...]; the lock keeps two commands from building in one directory at once.
build() (
  mkdir -p "$WEFT_BUILD"
  exec {lock}>"$WEFT_BUILD/build.lock"
  flock "$lock"
  [[ -f $WEFT_BUILD/build.ninja ]] || configure || exit
  ninja -C "$WEFT_BUILD" -j "${WEFT_JOBS:-$(getconf _NPROCESSORS_ONLN)}" "$@"
)

product_is_current() {
  local stamp=$WEFT_BUILD/product.stamp
  [[ -f $stamp && -z $(cd "$WEFT_SOURCE" &&
    find CMakeLists.txt cmake "${PRODUCT_DIRECTORIES[@]}" -newer "$stamp" -print -quit 2>/dev/null) ]]
}

# Builds what `./dev install` installs. Once built, it speaks only if the build fails.
build_product() {
  product_is_current && return
  local started log
  started=$(date +%s.%N)
  if [[ -f $WEFT_BUILD/lib/libweft.so ]]; then
    log=$(build product 2>&1) || die "the build failed:"$'\n'"$log"
  else
    build product >&2 || exit
  fi
  touch -d "@$started" "$WEFT_BUILD/product.stamp"
}
