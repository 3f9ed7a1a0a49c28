# Compiler settings, and a build tree that is laid out like an installed one.

set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(NOT compiler MATCHES "^(Clang (19|[2-9][0-9])|GNU (1[2-9]|[2-9][0-9]))\\."
   OR NOT CMAKE_C_COMPILER_ID STREQUAL CMAKE_CXX_COMPILER_ID)
  message(FATAL_ERROR
    "Weft needs clang 19 or later, or gcc 12 or later, for both C and C++. The compilers are "
    "${CMAKE_C_COMPILER} and ${CMAKE_CXX_COMPILER} (${compiler}). Set CC and CXX and configure in "
    "a new directory, or use ./dev, which can install a toolchain.")
endif()
string(COMPARE EQUAL "${CMAKE_C_COMPILER_ID}" Clang WEFT_HAS_PLUGIN)
string(REGEX MATCH "^[0-9]+" WEFT_COMPILER_MAJOR "${CMAKE_C_COMPILER_VERSION}")
if(WEFT_HAS_PLUGIN)
  set(WEFT_C_DRIVER clang)
  set(WEFT_CXX_DRIVER clang++)
else()
  set(WEFT_C_DRIVER gcc)
  set(WEFT_CXX_DRIVER g++)
  message(STATUS "Leaving out the mpi clause for C and C++, which needs clang")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()
# Line tables make backtraces readable and cost little to compile.
add_compile_options($<$<CONFIG:Release>:-g1>)
# valgrind 3.19 gives up on a program that loads a library with clang's DWARF 5.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-fdebug-default-version=4>
                    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fdebug-default-version=4>)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Another compiler or C++ library may warn of more, which must not stop a user's build.
option(WEFT_WERROR "Makes warnings errors; ./dev asks for it with its own toolchain" $ENV{WEFT_WERROR})
add_library(weft_warnings INTERFACE)
target_compile_options(weft_warnings INTERFACE -Wall -Wextra $<$<BOOL:${WEFT_WERROR}>:-Werror>)
if(NOT WEFT_HAS_PLUGIN)
  # The sources give clang hints that gcc does not know, and leave fields to their defaults.
  target_compile_options(weft_warnings INTERFACE
    -Wno-unknown-pragmas -Wno-missing-field-initializers)
endif()

find_program(WEFT_CCACHE ccache)
if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, checkouts share their results.
  set(CMAKE_C_COMPILER_LAUNCHER
      env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 "${WEFT_CCACHE}")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include" "${PROJECT_BINARY_DIR}/lib")

# DT_RPATH, unlike DT_RUNPATH, is searched before LD_LIBRARY_PATH. Weft's directory comes first in
# it, because the toolchain's holds a stock libomp.
add_link_options(LINKER:--disable-new-dtags)
set(CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib" "$ORIGIN/../toolchain/lib")
