# Finds MPICH (Weft::mpich), hwloc (Weft::hwloc), UCX (Weft::ucp), libfabric (Weft::ofi) and Python.

function(weft_import name library include_directory)
  add_library(Weft::${name} SHARED IMPORTED GLOBAL)
  set_target_properties(Weft::${name} PROPERTIES
    IMPORTED_LOCATION "${library}" INTERFACE_INCLUDE_DIRECTORIES "${include_directory}")
endfunction()

function(weft_prefix_of program result)
  file(REAL_PATH "${program}" path)
  cmake_path(GET path PARENT_PATH path)
  cmake_path(GET path PARENT_PATH path)
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

weft_prefix_of("${CMAKE_C_COMPILER}" WEFT_LLVM_PREFIX)
list(APPEND CMAKE_PREFIX_PATH "${WEFT_LLVM_PREFIX}")

set(WEFT_MPICH_PREFIX "" CACHE PATH "Where the MPI library is installed; by default, that of mpiexec on PATH")
if(WEFT_MPICH_PREFIX)
  set(mpich_prefix "${WEFT_MPICH_PREFIX}")
else()
  find_program(mpich_program NAMES mpichversion mpiexec NAMES_PER_DIR HINTS ENV PATH NO_CACHE)
  if(mpich_program)
    weft_prefix_of("${mpich_program}" mpich_prefix)
  endif()
endif()
set(in_mpich PATHS "${mpich_prefix}" NO_DEFAULT_PATH NO_CACHE)
set(arch "${CMAKE_LIBRARY_ARCHITECTURE}")
find_path(WEFT_MPICH_INCLUDE_DIR mpi.h PATH_SUFFIXES include include/${arch}/mpich ${in_mpich})
find_library(WEFT_MPICH_LIBRARY NAMES mpi mpich PATH_SUFFIXES lib lib64 lib/${arch} lib/release
             ${in_mpich})
find_program(WEFT_MPIEXEC NAMES mpiexec.hydra mpiexec PATH_SUFFIXES bin ${in_mpich})
string(CONCAT mpich_advice "Weft needs a library of MPI 4 or later with MPICH's ABI, such as MPICH, "
       "MVAPICH or Intel MPI: name its directory with -DWEFT_MPICH_PREFIX=DIR, or use ./dev.")
if(NOT WEFT_MPICH_LIBRARY)
  message(FATAL_ERROR "Found no libmpi.so under '${mpich_prefix}'. ${mpich_advice}")
elseif(NOT WEFT_MPICH_INCLUDE_DIR)
  message(FATAL_ERROR "Found no mpi.h under '${mpich_prefix}'. A library that comes without one "
                      "can use MPICH's: name its directory with -DWEFT_MPICH_INCLUDE_DIR=DIR.")
endif()
file(READ "${WEFT_MPICH_INCLUDE_DIR}/mpi.h" mpi_header)
if(mpi_header MATCHES "#define OPEN_MPI")
  message(FATAL_ERROR "'${mpich_prefix}' holds Open MPI, whose handles are pointers. ${mpich_advice}")
elseif(NOT mpi_header MATCHES "#define MPI_COMM_WORLD +\\(\\(MPI_Comm\\)0x44000000\\)")
  message(FATAL_ERROR "${WEFT_MPICH_INCLUDE_DIR}/mpi.h has another ABI. ${mpich_advice}")
elseif(mpi_header MATCHES "#define MPI_VERSION +([1-3])\n")
  message(FATAL_ERROR "${WEFT_MPICH_INCLUDE_DIR}/mpi.h is of MPI ${CMAKE_MATCH_1}. ${mpich_advice}")
endif()
cmake_path(GET WEFT_MPICH_LIBRARY PARENT_PATH WEFT_MPICH_LIBRARY_DIR)
cmake_path(GET WEFT_MPICH_LIBRARY STEM WEFT_MPICH_LINK_NAME)
string(REGEX REPLACE "^lib" "" WEFT_MPICH_LINK_NAME "${WEFT_MPICH_LINK_NAME}")
string(REGEX REPLACE "/$" "" WEFT_MPICH_INCLUDE_DIR "${WEFT_MPICH_INCLUDE_DIR}")

weft_import(mpich "${WEFT_MPICH_LIBRARY}" "${WEFT_MPICH_INCLUDE_DIR}")

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(hwloc QUIET hwloc)
endif()
find_path(WEFT_HWLOC_INCLUDE_DIR hwloc.h HINTS "${mpich_prefix}/include" ${hwloc_INCLUDE_DIRS})
find_library(WEFT_HWLOC_LIBRARY hwloc HINTS "${WEFT_MPICH_LIBRARY_DIR}" ${hwloc_LIBRARY_DIRS})
if(NOT WEFT_HWLOC_INCLUDE_DIR OR NOT WEFT_HWLOC_LIBRARY)
  message(FATAL_ERROR "Found no hwloc. Add its directory to CMAKE_PREFIX_PATH, or use ./dev.")
endif()
weft_import(hwloc "${WEFT_HWLOC_LIBRARY}" "${WEFT_HWLOC_INCLUDE_DIR}")

# Only the UCX that MPICH itself loads will do, since a process can hold one.
file(STRINGS "${WEFT_MPICH_LIBRARY}" mpich_needs_ucx REGEX "^libucp\\.so" LIMIT_COUNT 1)
if(mpich_needs_ucx)
  find_path(WEFT_UCX_INCLUDE_DIR ucp/api/ucp.h HINTS "${mpich_prefix}/include")
  find_library(WEFT_UCP_LIBRARY ucp HINTS "${WEFT_MPICH_LIBRARY_DIR}")
  find_library(WEFT_UCS_LIBRARY ucs HINTS "${WEFT_MPICH_LIBRARY_DIR}")
  if(WEFT_UCX_INCLUDE_DIR AND WEFT_UCP_LIBRARY AND WEFT_UCS_LIBRARY)
    weft_import(ucp "${WEFT_UCP_LIBRARY}" "${WEFT_UCX_INCLUDE_DIR}")
    weft_import(ucs "${WEFT_UCS_LIBRARY}" "${WEFT_UCX_INCLUDE_DIR}")
    target_compile_definitions(Weft::mpich INTERFACE WEFT_HAS_UCX)
  else()
    message(WARNING "MPICH runs on UCX, but UCX's headers were not found, so Weft will use MPICH's "
                    "streams between nodes. Add UCX's directory to CMAKE_PREFIX_PATH.")
  endif()
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# libfabric is loaded at run time, so any release's headers will do. Many packages come without them.
find_path(WEFT_OFI_INCLUDE_DIR rdma/fabric.h HINTS "${mpich_prefix}/include")
if(NOT WEFT_OFI_INCLUDE_DIR)
  execute_process(COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/fetch_source.py" libfabric
                  OUTPUT_VARIABLE libfabric_source OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(WEFT_OFI_INCLUDE_DIR rdma/fabric.h PATHS "${libfabric_source}/include" NO_DEFAULT_PATH
            NO_CMAKE_FIND_ROOT_PATH)
endif()
add_library(Weft::ofi INTERFACE IMPORTED GLOBAL)
if(WEFT_OFI_INCLUDE_DIR)
  target_include_directories(Weft::ofi INTERFACE "${WEFT_OFI_INCLUDE_DIR}")
  target_compile_definitions(Weft::ofi INTERFACE WEFT_HAS_OFI)
else()
  message(WARNING "libfabric's headers were not found, so Weft will have no back end for it. "
                  "Name their directory with -DWEFT_OFI_INCLUDE_DIR=DIR.")
endif()

# Where programs find what Weft needs, outside the system's own directories.
cmake_path(GET WEFT_HWLOC_LIBRARY PARENT_PATH hwloc_directory)
set(WEFT_DEPENDENCY_DIRS "${WEFT_MPICH_LIBRARY_DIR}" "${hwloc_directory}")
if(EXISTS "${WEFT_LLVM_PREFIX}/lib/libstdc++.so.6")
  list(APPEND WEFT_DEPENDENCY_DIRS "${WEFT_LLVM_PREFIX}/lib")
endif()
list(REMOVE_DUPLICATES WEFT_DEPENDENCY_DIRS)
list(FILTER WEFT_DEPENDENCY_DIRS EXCLUDE REGEX "^(/usr)?/lib(64|/${arch})?$")
list(APPEND CMAKE_BUILD_RPATH ${WEFT_DEPENDENCY_DIRS})
list(APPEND CMAKE_INSTALL_RPATH ${WEFT_DEPENDENCY_DIRS})
# A linker with a sysroot looks for the run path inside it, so it needs -rpath-link too.
foreach(directory IN LISTS WEFT_DEPENDENCY_DIRS)
  add_link_options("LINKER:-rpath-link,${directory}")
endforeach()
