# For rattler-build; ./dev conda-package runs it. Weft's libomp must not replace the environment's,
# so Weft has a tree of its own, opt/weft, whose toolchain is the environment.
context:
  llvm: "19.1.7"
  mpich: "5.0.2"

package:
  name: weft
  version: "0.1.0"

source:
  path: ../..

build:
  script:
    file: build.sh
    env:
      WEFT_LIBOMP_SOURCE: ${{ env.get("WEFT_LIBOMP_SOURCE") }}
      WEFT_LIBFABRIC_SOURCE: ${{ env.get("WEFT_LIBFABRIC_SOURCE") }}
      WEFT_CMAKE_OPTIONS: ${{ env.get("WEFT_CMAKE_OPTIONS", default="") }}
  dynamic_linking:
    # The libraries already find each other relative to themselves, in an order that matters.
    binary_relocation: false

requirements:
  build:
    - cmake >=3.20
    - ninja
    - patch
  # The wrappers run the compilers that built Weft, so those belong to the host environment.
  host:
    - clangdev ==${{ llvm }}
    - clangxx ==${{ llvm }}
    - llvmdev ==${{ llvm }}
    - llvm-openmp ==${{ llvm }}
    - gxx_linux-64
    - gfortran
    - elfutils
    - libhwloc
    - mpich ==${{ mpich }}
    - python >=3.10
  run:
    - clangxx ==${{ llvm }}
    - compiler-rt ==${{ llvm }}
    - lld ==${{ llvm }}
    - ${{ pin_compatible("gxx_linux-64") }}
    - ${{ pin_compatible("gfortran") }}
    - mpich ==${{ mpich }}
    - python >=3.10
  ignore_run_exports:
    from_package: [clangdev, llvmdev, python]

tests:
  - script:
      - weftcc -O2 "$PREFIX/opt/weft/share/weft/examples/cg.c" -lm -o cg
      - HYDRA_IFACE=lo UCX_NET_DEVICES=lo timeout 300 weftrun -n 2 -t 2 ./cg 16

about:
  summary: Every OpenMP thread an MPI rank
  license: Apache-2.0 WITH LLVM-exception
  license_file: LICENSE
