set(WEFT_LOCKING lock-free CACHE STRING "global, brief-global, per-object or lock-free")
set(locking_options global brief-global per-object lock-free)
set(locking_enumerators Global BriefGlobal PerObject LockFree)
list(FIND locking_options "${WEFT_LOCKING}" locking_index)
if(locking_index EQUAL -1)
  message(FATAL_ERROR
    "WEFT_LOCKING is '${WEFT_LOCKING}'; use global, brief-global, per-object or lock-free.")
endif()
list(GET locking_enumerators ${locking_index} locking_enumerator)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")

# What one thread writes lies in lines of its own. Any size is correct, and the machine's is fastest.
if(NOT WEFT_CACHE_LINE)
  execute_process(COMMAND getconf LEVEL1_DCACHE_LINESIZE OUTPUT_VARIABLE line
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT line GREATER 64)
    set(line 64)
  endif()
  set(WEFT_CACHE_LINE ${line} CACHE STRING "Bytes in a cache line of the machines that run Weft")
endif()
if(NOT WEFT_CACHE_LINE MATCHES "^(64|128|256)$")
  message(FATAL_ERROR "WEFT_CACHE_LINE is '${WEFT_CACHE_LINE}'; use 64, 128 or 256.")
endif()
file(CONFIGURE OUTPUT "${generated}/cache_line.h"
     CONTENT "#pragma once\n#define WEFT_CACHE_LINE ${WEFT_CACHE_LINE}\n")

# Weft's own calls are those of MPI 4, whatever the library has.
if(WEFT_MPI_VERSION VERSION_EQUAL 3.1)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/fetch_source.py" mpich-headers
    OUTPUT_VARIABLE mpi_4_source OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(mpi_4_option "--mpi-4=${mpi_4_source}")
endif()

file(GLOB generator CONFIGURE_DEPENDS generator/*.py)
add_custom_command(
  OUTPUT "${generated}/mpich_functions.h" "${generated}/api_functions.h"
         "${generated}/forwarding.h" "${generated}/entry_points.cpp"
  COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py"
          "${WEFT_MPICH_INCLUDE_DIR}" --sources "${generated}" ${mpi_4_option}
  DEPENDS ${generator} api/functions.txt host/forwarding.txt
          host/newer_mpi.h "${WEFT_MPICH_INCLUDE_DIR}/mpi.h"
  COMMENT "Generating the MPI entry points")

set(sources "${generated}/entry_points.cpp")
foreach(layer base host datatype shm net progress p2p comm coll derive rma io runtime openmp
              diagnostics api)
  file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  set_source_files_properties(${layer_sources} PROPERTIES UNITY_GROUP ${layer})
  list(APPEND sources ${layer_sources})
endforeach()

add_library(weft_bridge OBJECT ${sources})
target_include_directories(weft_bridge PRIVATE . "${generated}" "${PROJECT_SOURCE_DIR}/openmp/include")
target_compile_definitions(weft_bridge PRIVATE WEFT_LOCKING=${locking_enumerator} MPICH_SKIP_MPICXX)
option(WEFT_CHECKED "Turns on the bridge's assertions and pause points" OFF)
if(WEFT_CHECKED OR WEFT_SANITIZE)
  target_compile_definitions(weft_bridge PRIVATE WEFT_CHECKED)
endif()
set_target_properties(weft_bridge PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# Each layer is one translation unit: quicker to compile and to lint, and open to inlining.
set_target_properties(weft_bridge PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(gettid unistd.h WEFT_HAS_GLIBC_2_30)
if(NOT WEFT_HAS_GLIBC_2_30)
  target_compile_options(weft_bridge PRIVATE -include base/older_glibc.h)
endif()
find_package(Threads REQUIRED)
target_link_libraries(weft_bridge PRIVATE Weft::mpich Weft::ofi weft_warnings
                                  PUBLIC Weft::hwloc Threads::Threads ${CMAKE_DL_LIBS} rt)
if(TARGET Weft::ucp)
  target_link_libraries(weft_bridge PUBLIC Weft::ucp Weft::ucs)
endif()

add_library(weft SHARED)
# MPICH is reached through dlsym alone, so the linker must be told to keep it.
target_link_options(weft PRIVATE LINKER:--no-as-needed)
if(NOT WEFT_SANITIZE)
  target_link_options(weft PRIVATE LINKER:--no-undefined)
endif()
target_link_libraries(weft PUBLIC Weft::mpich PRIVATE weft_bridge)

# The same for unchanged programs, which may have loaded an older C++ library than Weft's.
add_library(weft-engine SHARED)
target_link_options(weft-engine PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
target_link_libraries(weft-engine PRIVATE weft_bridge Weft::mpich)

# What the commands share with the bridge.
add_library(weft_basics STATIC
  base/error.cpp base/machine.cpp base/places.cpp base/settings.cpp host/launcher.cpp)
set_target_properties(weft_basics PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON
                      UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(weft_basics PUBLIC . "${generated}")
target_include_directories(weft_basics SYSTEM PUBLIC "${WEFT_MPICH_INCLUDE_DIR}")
target_compile_definitions(weft_basics PUBLIC MPICH_SKIP_MPICXX)
target_link_libraries(weft_basics PUBLIC Weft::hwloc Threads::Threads weft_warnings)

configure_file(include/ompx_mpi.h "${PROJECT_BINARY_DIR}/include/ompx_mpi.h" COPYONLY)
install(TARGETS weft weft-engine LIBRARY DESTINATION lib)
install(FILES include/ompx_mpi.h DESTINATION include)
