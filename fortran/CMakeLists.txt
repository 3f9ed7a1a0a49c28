# Fortran: the module ompx_mpi and the lowering of the clause. WeftFortran.cmake finds the compiler.

configure_file(weft-lower.in "${PROJECT_BINARY_DIR}/libexec/weft-lower" @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/libexec/weft-lower" DESTINATION libexec)

set(package "${PROJECT_BINARY_DIR}/libexec/weft-lowering")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS lowering/*.py)
foreach(module IN LISTS modules)
  configure_file("${module}" "${package}/" COPYONLY)
endforeach()
install(DIRECTORY "${package}" DESTINATION libexec)

# One source does not call for enabling the language, which every build would then depend on.
if(WEFT_FORTRAN_ID STREQUAL "GNU")
  set(warnings -std=f2018 -Wall -Wextra -Werror)
endif()
set(include "${PROJECT_BINARY_DIR}/include")
set(module_files "${include}/ompx_mpi.mod" "${include}/ompx_mpi_lowering.mod")
add_custom_command(OUTPUT ompx_mpi.o BYPRODUCTS ${module_files}
  COMMAND "${WEFT_FORTRAN_COMPILER}" -c -O2 -g -fPIC -fopenmp ${warnings} -J "${include}"
          -I "${WEFT_MPICH_INCLUDE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/ompx_mpi.f90" -o ompx_mpi.o
  DEPENDS ompx_mpi.f90 VERBATIM)
add_library(weft-fortran STATIC "${CMAKE_CURRENT_BINARY_DIR}/ompx_mpi.o")
set_target_properties(weft-fortran PROPERTIES
  LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
install(TARGETS weft-fortran DESTINATION lib)
install(FILES ${module_files} DESTINATION include)
