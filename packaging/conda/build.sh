#!/usr/bin/env bash
set -euo pipefail

tree=$PREFIX/opt/weft
# The flags that conda's compilers export would put the environment's libomp first in a run path.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS FFLAGS FC CMAKE_ARGS
read -ra options <<<"${WEFT_CMAKE_OPTIONS:-}"
cmake -S . -B build -G Ninja -DCMAKE_INSTALL_PREFIX="$tree" -DWEFT_MPICH_PREFIX="$PREFIX" \
  -DCMAKE_C_COMPILER="$PREFIX/bin/clang" -DCMAKE_CXX_COMPILER="$PREFIX/bin/clang++" \
  -DPython3_EXECUTABLE="$PREFIX/bin/python3" "${options[@]}"
cmake --build build -j "$CPU_COUNT"
cmake --install build

ln -s ../.. "$tree/toolchain"
mkdir -p "$PREFIX/share/man/man1" "$PREFIX/lib/cmake/Weft" "$PREFIX/lib/pkgconfig"
ln -sr "$tree"/bin/* "$PREFIX/bin"
ln -sr "$tree"/share/man/man1/* "$PREFIX/share/man/man1"
# CMake's and pkg-config's files find the tree from their own place, so a link would not do.
for file in "$tree"/lib/cmake/Weft/*; do
  echo "include(\"\${CMAKE_CURRENT_LIST_DIR}/../../../opt/weft/lib/cmake/Weft/${file##*/}\")" \
    >"$PREFIX/lib/cmake/Weft/${file##*/}"
done
for file in "$tree"/lib/pkgconfig/*; do
  sed '/^prefix=/s|$|/opt/weft|' "$file" >"$PREFIX/lib/pkgconfig/${file##*/}"
done
