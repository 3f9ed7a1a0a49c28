# shellcheck shell=bash
# Chooses the toolchain: the machine's own if it fits, else the pinned environment.

# Prints what the tools on PATH lack, one item a line.
own_toolchain_gaps() {
  local tool
  for tool in cmake ninja patch python3 lit mpiexec; do
    command -v "$tool" >/dev/null || echo "$tool"
  done
  local llvm_bin
  llvm_bin=$(own_llvm_bin)
  if [[ -z $llvm_bin ]]; then
    echo "clang 19 to 22"
  else
    [[ -f $llvm_bin/../include/clang/Lex/Pragma.h ]] || echo "clang's development headers"
    [[ -x $llvm_bin/FileCheck || -x $llvm_bin/../libexec/llvm/FileCheck ]] || echo "FileCheck"
  fi
  own_mpich_has_streams || echo "MPICH 5"
  pkg-config --exists hwloc 2>/dev/null || echo "hwloc and pkg-config"
}

own_llvm_bin() {
  local clang
  for clang in clang clang-{22..19}; do
    if [[ $("$clang" -dumpversion 2>/dev/null) =~ ^(19|2[0-2])\. ]]; then
      dirname "$(readlink -f "$(command -v "$clang")")"
      return
    fi
  done
}

own_mpich_has_streams() {
  [[ $(mpichversion --version 2>/dev/null) =~ ([0-9]+)\.[0-9] ]] && ((BASH_REMATCH[1] >= 5))
}

# environment_holds PREFIX NAME=VERSION...
environment_holds() {
  local prefix=$1 package
  shift
  [[ ! -e $prefix.incomplete ]] || return 1
  for package; do
    compgen -G "$prefix/conda-meta/${package//=/-}[._-]*" >/dev/null || return 1
  done
}

# conda_environment PREFIX NAME=VERSION... installs what PREFIX lacks, from conda-forge.
# The marker outlives an interrupted installation, and the next run then starts afresh.
conda_environment() (
  local prefix=$1 installer action=create
  shift
  mkdir -p "${prefix%/*}"
  exec {lock}>"$prefix.lock"
  flock "$lock"
  environment_holds "$prefix" "$@" && return
  installer=$(find_installer) || die "installing $* takes micromamba, mamba or conda"
  [[ ! -e $prefix.incomplete ]] || rm -rf "$prefix"
  [[ ! -d $prefix/conda-meta ]] || action=install
  say "installing $* in $prefix with $installer"
  touch "$prefix.incomplete"
  "$installer" "$action" --yes --quiet --prefix "$prefix" --override-channels \
    --channel conda-forge "$@" >&2 ||
    die "$installer could not install them; run the same command to try again"
  rm "$prefix.incomplete"
)

find_installer() {
  local installer
  for installer in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    command -v "$installer" && return
  done
}

# Prints the directories to put before PATH.
choose_toolchain() {
  local gaps prefix=$WEFT_CACHE/toolchain packages
  gaps=$(own_toolchain_gaps)
  if [[ -z $gaps ]]; then
    echo "$(dirname "$(command -v mpichversion)"):$(own_llvm_bin)"
    return
  fi
  mapfile -t packages < <(sed -n 's/^ *- \(.*=.*\)$/\1/p' "$WEFT_SOURCE/environment.yml")
  if ! environment_holds "$prefix" "${packages[@]}"; then
    find_installer >/dev/null ||
      die "this machine lacks: ${gaps//$'\n'/, }. Install micromamba, mamba or conda, and" \
        "./dev makes a toolchain of its own; or install what is lacking (see docs/install.md)."
    say "the toolchain takes 3.5 GB"
    conda_environment "$prefix" "${packages[@]}" || exit
  fi
  echo "$prefix/bin"
}

# A build directory keeps its toolchain, so that later commands start at once.
activate_toolchain() {
  local record=$WEFT_BUILD/toolchain-path directories=
  [[ ! $record -nt $WEFT_SOURCE/environment.yml ]] || read -r directories <"$record" || true
  if [[ -z $directories || ! -x ${directories##*:}/clang ]]; then
    directories=$(choose_toolchain) || exit
    mkdir -p "$WEFT_BUILD"
    echo "$directories" >"$record"
  fi
  PATH=$directories:$PATH
  # Only with the pinned toolchain is a warning surely Weft's to mend.
  [[ $directories != "$WEFT_CACHE/toolchain/bin" ]] || export WEFT_WERROR=${WEFT_WERROR:-ON}
}

# LAMMPS's package also asks for a library that it has linked statically, and that not every mirror
# has for MPICH. So its shared libraries are listed here, and it is installed without the solver.
install_lammps() {
  local prefix=$WEFT_CACHE/lammps-package installer address
  [[ ! -x $prefix/bin/lmp ]] || return 0
  installer=$(find_installer) || die "installing LAMMPS takes micromamba"
  local options=(--override-channels --channel conda-forge)
  local action=create
  [[ ! -d $prefix/conda-meta ]] || action=install
  "$installer" "$action" --yes --quiet --prefix "$prefix" "${options[@]}" mpich=4 python=3.10 \
    libcblas liblapack libjpeg-turbo libpng libcurl kim-api 'fftw=*=mpi_mpich*' libpnetcdf=1.13 \
    'hdf5=1.14.3=mpi_mpich*' libnetcdf=4.9.2 n2p2=2.2.0 >&2
  address=$("$installer" search --json "${options[@]}" 'lammps=2024.02.07=cpu*mpich*' |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["result"]["pkgs"][0]["url"])')
  "$installer" install --yes --quiet --prefix "$prefix" "$address" >&2
}
