cmake_minimum_required(VERSION 3.20)
project(Weft VERSION 0.1.0 DESCRIPTION "Every OpenMP thread an MPI rank" LANGUAGES C CXX)

set(WEFT_SANITIZE "" CACHE STRING "Instruments the bridge: address, undefined or thread")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(WeftBuildSettings)
include(WeftDependencies)
include(WeftFortran)

add_subdirectory(openmp)
if(WEFT_HAS_PLUGIN)
  add_subdirectory(clang-plugin)
endif()
add_subdirectory(wrappers)
include(WeftSanitizers)
add_subdirectory(mpi-bridge)
# The commands, which link it, have no sanitizer's runtime.
target_compile_options(weft_basics PRIVATE -fno-sanitize=all)
add_subdirectory(tools/info)
add_subdirectory(tools/symbols)
add_subdirectory(ranks-as-threads)
add_subdirectory(test)
if(WEFT_HAS_PLUGIN AND NOT WEFT_SANITIZE AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(benchmarks/simulation EXCLUDE_FROM_ALL)
endif()

# What weftcc and weftrun need. A target that runs weftcc depends on this one.
add_custom_target(product ALL)
add_dependencies(product weft_omp weft weft-ranks-parts weft-info weft-bind weft-symbols-part
  weft-suppressions weft-manual-pages)

if(WEFT_HAS_PLUGIN)
  add_dependencies(product WeftPlugin)
endif()
if(WEFT_FORTRAN_ID)
  add_subdirectory(fortran)
  add_dependencies(product weft-fortran)
endif()

install(FILES environment.yml DESTINATION share/weft)
install(DIRECTORY examples DESTINATION share/weft)
install(DIRECTORY docs DESTINATION share/doc/weft)
install(FILES LICENSE README.md DESTINATION share/doc/weft)
