# Finds the Fortran compiler that can read the MPI's modules. If there is one, it sets
# WEFT_FORTRAN_COMPILER, WEFT_FORTRAN_ID (as CMake names compilers), WEFT_FORTRAN_VERSION and
# WEFT_MPICH_FORTRAN_LINK_NAME.

option(WEFT_FORTRAN "Build weftfort if there is a Fortran compiler for the MPI's modules" ON)

function(weft_find_fortran)
  find_library(bindings NAMES mpifort mpichfort PATHS "${WEFT_MPICH_LIBRARY_DIR}"
               NO_DEFAULT_PATH NO_CACHE)
  if(NOT bindings)
    return()
  endif()
  set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/reads_modules.f90")
  file(WRITE "${probe}" "use mpi_f08\nend\n")
  foreach(name $ENV{FC} gfortran flang flang-new)
    unset(compiler)
    find_program(compiler "${name}" HINTS "${WEFT_MPICH_LIBRARY_DIR}/../bin" NO_CACHE)
    if(NOT compiler)
      continue()
    endif()
    execute_process(COMMAND "${compiler}" -fsyntax-only -I "${WEFT_MPICH_INCLUDE_DIR}" "${probe}"
                    RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
    execute_process(COMMAND "${compiler}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(failure OR NOT banner MATCHES "GNU Fortran|flang")
      continue()
    endif()
    if(CMAKE_MATCH_0 STREQUAL "flang")
      set(WEFT_FORTRAN_ID LLVMFlang PARENT_SCOPE)
    else()
      set(WEFT_FORTRAN_ID GNU PARENT_SCOPE)
    endif()
    string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${banner}")
    string(REGEX REPLACE ".*/lib([a-z]+)\\.[^/]*$" "\\1" link_name "${bindings}")
    set(WEFT_FORTRAN_COMPILER "${compiler}" PARENT_SCOPE)
    set(WEFT_FORTRAN_VERSION "${version}" PARENT_SCOPE)
    set(WEFT_MPICH_FORTRAN_LINK_NAME "${link_name}" PARENT_SCOPE)
    return()
  endforeach()
endfunction()

if(WEFT_FORTRAN)
  weft_find_fortran()
  if(NOT WEFT_FORTRAN_ID)
    message(NOTICE "Weft is built without weftfort: found no gfortran or flang that reads the "
                   "modules of the MPI in ${WEFT_MPICH_INCLUDE_DIR}. FC can name one.")
  endif()
endif()
