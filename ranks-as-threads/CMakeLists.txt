add_library(weft-ranks SHARED
  ending.cpp executable.cpp image.cpp input.cpp job.cpp libc_state.cpp mpi_lifecycle.cpp
  openmp_view.cpp options.cpp output.cpp threads.cpp wide_output.cpp)
set_target_properties(weft-ranks PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# Without handlers below main, an uncaught exception leaves its stack to the debugger.
# _FORTIFY_SOURCE would define inline some of the functions that this library replaces.
target_compile_options(weft-ranks PRIVATE -fopenmp -fno-exceptions -U_FORTIFY_SOURCE)
target_include_directories(weft-ranks PRIVATE "${PROJECT_SOURCE_DIR}/mpi-bridge/include")
target_link_libraries(weft-ranks PRIVATE weft omp Weft::mpich weft_warnings ${CMAKE_DL_LIBS})
install(TARGETS weft-ranks DESTINATION lib)
if(WEFT_SANITIZE)
  # Like the C library, it calls main and constructors with three arguments, whatever they take.
  target_compile_options(weft-ranks PRIVATE -fno-sanitize=function)
endif()
