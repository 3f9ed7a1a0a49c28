#!/usr/bin/env bash
# The rows of ./dev portability. Run as a program, it calls the function that its arguments name.
set -euo pipefail
# shellcheck source=tools/lib/build.sh
source "$WEFT_SOURCE/tools/lib/build.sh"
# shellcheck source=tools/lib/toolchain.sh
source "$WEFT_SOURCE/tools/lib/toolchain.sh"

self=$WEFT_SOURCE/tools/lib/portability.sh
CLAUSE_TESTS=(plugin/{forms.c,cxx.cpp,statements.c,diagnostics.c} p2p/modes.c coll/two_threads.c
  coll/pending.c rma/atomicity.c tasks/nesting.c comm/intercomm.c)
RANKS_TESTS=(conformance/quick.test install/without_openmp.test ranks-as-threads/lifecycle.c)
ANY_TESTS=(install/any_mpi.test unit/ring.cpp)

# build_and_test [-DNAME=VALUE...] TEST... writes the row.
build_and_test() {
  local options=() tests=() argument status=0 versions
  for argument; do
    if [[ $argument == -D* ]]; then options+=("$argument"); else tests+=("test/$argument"); fi
  done
  cd "$WEFT_SOURCE"
  configure -DWEFT_WERROR=OFF "${options[@]}"
  build -k 0 product
  python3 tools/run_tests.py "$WEFT_BUILD" "${ANY_TESTS[@]/#/test/}" "${tests[@]}" |
    tee "$WEFT_BUILD/quick-tests.log" || status=1
  mapfile -t versions < <("$WEFT_BUILD/bin/weft-info" --version)
  echo "| \`${WEFT_BUILD#"$WEFT_NATIVE_BUILD"-}\` | ${versions[1]} | ${versions[2]% with *} |" \
    "${versions[3]} | ${PROCESSOR:-$(uname -m)} | $(tail -1 "$WEFT_BUILD/quick-tests.log") |" \
    >"$WEFT_BUILD/row.md"
  return "$status"
}

# with_clang VERSION [-DNAME=VALUE...]
with_clang() {
  local prefix=$WEFT_CACHE/llvm-$1
  conda_environment "$prefix" {clangdev,clangxx,llvmdev,llvm-openmp,compiler-rt,lld}="$1"
  build_and_test -DCMAKE_C_COMPILER="$prefix/bin/clang" -DCMAKE_CXX_COMPILER="$prefix/bin/clang++" \
    "${@:2}" "${CLAUSE_TESTS[@]}" "${RANKS_TESTS[@]}"
}

row_clang_19() { build_and_test "${CLAUSE_TESTS[@]}" "${RANKS_TESTS[@]}"; }

# The TCP transport of UCX 1.20 cannot connect over loopback, under plain MPICH too.
row_clang_20() {
  conda_environment "$WEFT_CACHE/mpich-4" mpich=4.3 ucx=1.18
  with_clang 20 -DWEFT_MPICH_PREFIX="$WEFT_CACHE/mpich-4"
}

# MVAPICH brings a UCX with the same fault, so UCX's shared memory stands in for the network.
row_clang_21() {
  "$WEFT_SOURCE/tools/commands/bench-peers"
  export UCX_TLS=sm,self
  with_clang 21 -DWEFT_LIBOMP=21 -DWEFT_MPICH_PREFIX="$WEFT_CACHE/mvapich"
}

# Intel MPI's package has no mpi.h.
row_clang_22() {
  "$WEFT_SOURCE/tools/commands/bench-peers"
  conda_environment "$WEFT_CACHE/mpich-4" mpich=4.3 ucx=1.18
  export I_MPI_ROOT=$WEFT_CACHE/intel-mpi FI_PROVIDER_PATH=$WEFT_CACHE/intel-mpi/lib
  export I_MPI_FABRICS=shm I_MPI_PIN=0 I_MPI_HYDRA_IFACE=lo I_MPI_HYDRA_BOOTSTRAP=fork
  with_clang 22 -DWEFT_LIBOMP=22 -DWEFT_MPICH_PREFIX="$I_MPI_ROOT" -DWEFT_FORTRAN=OFF \
    -DWEFT_MPICH_INCLUDE_DIR="$WEFT_CACHE/mpich-4/include" -DCMAKE_PREFIX_PATH="$WEFT_CACHE/mpich-4"
}

# MPI 3.1, in a directory without an mpiexec, as Cray MPICH 8 is. The tests are those that need no more.
row_mpich_3() {
  local prefix=$WEFT_BUILD/library
  conda_environment "$WEFT_CACHE/mpich-3" mpich=3.4
  mkdir -p "$prefix" "$WEFT_BUILD/launcher"
  ln -sf "$WEFT_CACHE"/mpich-3/{include,lib} "$prefix"
  ln -sf "$WEFT_CACHE"/mpich-3/bin/{mpiexec,hydra_pmi_proxy} "$WEFT_BUILD/launcher"
  PATH=$WEFT_BUILD/launcher:$PATH
  build_and_test -DWEFT_MPICH_PREFIX="$prefix" -DWEFT_FORTRAN=OFF plugin/{forms.c,cxx.cpp} \
    p2p/{matching,datatypes}.c coll/two_threads.c rma/{atomicity,active_target}.c tasks/nesting.c \
    "${RANKS_TESTS[@]}"
}

# The C library of RHEL 8. Weft and the tests' programs are built for it, and run on it.
row_glibc_2.28() {
  local root=$WEFT_CACHE/glibc-2.28/x86_64-conda-linux-gnu/sysroot options
  conda_environment "$WEFT_CACHE/glibc-2.28" sysroot_linux-64=2.28
  options=("--sysroot=$root" "-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2"
    "-Wl,--disable-new-dtags,-rpath,$root/lib64")
  build_and_test -DCMAKE_C_COMPILER="$(wrapped_compiler clang "${options[@]}")" \
    -DCMAKE_CXX_COMPILER="$(wrapped_compiler clang++ "${options[@]}")" \
    -DWEFT_PLUGIN="$(native_plugin)" -DWEFT_FORTRAN=OFF -DCMAKE_PREFIX_PATH="$WEFT_CACHE/toolchain" \
    -DWEFT_FILECHECK="$WEFT_CACHE/toolchain/libexec/llvm/FileCheck" "${CLAUSE_TESTS[@]}" \
    "${RANKS_TESTS[@]}"
}

# debian_root DIRECTORY SUITE [OPTION...] holds Debian's MPICH, and what Weft needs beside it.
debian_root() {
  [[ ! -d $1 ]] || return 0
  command -v mmdebstrap >/dev/null || die "this row needs mmdebstrap"
  rm -rf "$1.partial"
  mmdebstrap --include=g++,libmpich-dev,libhwloc-dev,libucx-dev "${@:3}" \
    --aptopt="$(apt-config dump Acquire)" "$2" "$1.partial"
  mv "$1.partial" "$1"
}

# in_debian SUITE uses nothing but Debian's own gcc and MPICH. Needs root.
in_debian() {
  local root=$WEFT_CACHE/debian-$1 source
  debian_root "$root" "$1" --variant=essential --dpkgopt=force-unsafe-io \
    --include=gfortran,cmake,ninja-build,patch,python3,pkgconf,mount,mpich
  for source in libomp libfabric mpich-tests; do
    python3 "$WEFT_SOURCE/tools/fetch_source.py" "$source"
  done
  unshare --mount "$self" enter_root "$root"
}

enter_root() {
  local directory
  mount --bind "$1" "$1"
  for directory in /dev /proc /sys /etc/hosts "$WEFT_SOURCE" "$WEFT_BUILD" "$WEFT_CACHE"; do
    if [[ -d $directory ]]; then mkdir -p "$1$directory"; else touch "$1$directory"; fi
    mount --rbind "$directory" "$1$directory"
  done
  # lit and FileCheck are still the toolchain's.
  chroot "$1" env PATH="/usr/bin:$PATH" "$self" build_and_test -DCMAKE_C_COMPILER=/usr/bin/gcc \
    -DCMAKE_CXX_COMPILER=/usr/bin/g++ -DWEFT_MPICH_PREFIX=/usr \
    -DWEFT_FILECHECK="$WEFT_CACHE/toolchain/libexec/llvm/FileCheck" "${RANKS_TESTS[@]}"
}

row_debian_12() { in_debian bookworm; }
row_debian_sid() { in_debian sid; }

# Cross-built, with another size of cache line. Only the launcher and the plugin are native.
row_aarch64() {
  command -v qemu-aarch64-static >/dev/null || die "this row needs qemu-user-static"
  export QEMU_LD_PREFIX=$WEFT_CACHE/debian-arm64 QEMU_CPU=neoverse-n1
  debian_root "$QEMU_LD_PREFIX" sid --variant=extract --architectures=arm64 --include=base-files
  native_plugin >/dev/null
  unshare --map-root-user --mount "$self" under_emulation
}

native_plugin() {
  WEFT_BUILD=$WEFT_NATIVE_BUILD build WeftPlugin >&2
  echo "$WEFT_NATIVE_BUILD/lib/WeftPlugin.so"
}

cross_compiler() {
  wrapped_compiler "$1" -fuse-ld=lld --target=aarch64-linux-gnu "--sysroot=$QEMU_LD_PREFIX"
}

# wrapped_compiler DRIVER OPTION... prints a program that runs that driver of clang with them.
wrapped_compiler() {
  local program=$WEFT_BUILD/cross/bin/wrapped-$1 command
  printf -v command '%q ' "$(command -v "$1")" --start-no-unused-arguments "${@:2}" \
    --end-no-unused-arguments
  # shellcheck disable=SC2016  # The program expands it.
  printf '#!/usr/bin/env bash\nexec %s "$@"\n' "$command" | install -D /dev/stdin "$program"
  echo "$program"
}

# From Linux 6.7 on, a namespace can have an emulator of its own.
under_emulation() {
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
  export PROCESSOR='aarch64, emulated'
  build_and_test -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER="$(cross_compiler clang)" -DCMAKE_CXX_COMPILER="$(cross_compiler clang++)" \
    -DWEFT_MPICH_PREFIX="$QEMU_LD_PREFIX/usr" -DWEFT_MPIEXEC="$(command -v mpiexec)" \
    -DWEFT_PLUGIN="$WEFT_NATIVE_BUILD/lib/WeftPlugin.so" -DWEFT_CACHE_LINE=128 -DWEFT_FORTRAN=OFF \
    -DWEFT_FILECHECK="$WEFT_CACHE/toolchain/libexec/llvm/FileCheck" "${CLAUSE_TESTS[@]}"
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || "$@"
