# The toolchain that ./dev makes when the machine's own does not fit.
name: weft
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mpich=5.0.2
  - clangdev=19.1.7
  - clangxx=19.1.7
  - clang-tools=19.1.7
  - compiler-rt=19.1.7
  - lld=19.1.7
  - llvm-openmp=19.1.7
  - llvmdev=19.1.7
  - gxx_linux-64=16.2
  - gfortran=16.2
  - libhwloc=2.15
  - elfutils=0.194
  - cmake=4.4
  - ninja=1.13
  - meson=1.12
  - autoconf=2.72
  - automake=1.19
  - make=4.4
  - pkg-config=0.29
  - patch=2.8
  - ccache=4.14
  - python=3.14
  - lit=22.1
  - matplotlib-base=3.11
  - mypy=1.20
  - ruff=0.16
  - shellcheck=0.11
