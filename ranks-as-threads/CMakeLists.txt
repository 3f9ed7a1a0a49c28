# loader/interface.h says how the parts fit together.

add_custom_target(weft-ranks-parts)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "Leaving out --ranks-as-threads, which needs x86-64")
  return()
endif()
enable_language(ASM)
# A sanitizer's runtime cannot be loaded a second time, or follow a change of thread pointer.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/stub_lists.h" "${generated}/mpi_stubs.cpp" "${generated}/openmp_stubs.cpp"
  COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/mpi/generate.py" "${CMAKE_NM}"
          $<TARGET_FILE:Weft::mpich> $<TARGET_FILE:weft> $<TARGET_FILE:omp>
          "${WEFT_MPICH_INCLUDE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/libc/watched.txt" "${generated}"
  DEPENDS mpi/generate.py libc/watched.txt weft omp
  COMMENT "Generating a rank's stubs")
add_custom_target(weft-ranks-stubs DEPENDS "${generated}/stub_lists.h")

add_library(weft_ranks_settings INTERFACE)
add_dependencies(weft_ranks_settings weft-ranks-stubs)
target_include_directories(weft_ranks_settings INTERFACE . "${generated}")
# Without handlers below main, an uncaught exception leaves its stack to the debugger.
# _FORTIFY_SOURCE would define inline some of the functions that are replaced here, and forbid
# jumps between stacks.
target_compile_options(weft_ranks_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -U_FORTIFY_SOURCE>)
target_link_options(weft_ranks_settings INTERFACE LINKER:-z,initfirst,-z,now,--no-undefined)
target_link_libraries(weft_ranks_settings INTERFACE weft_warnings ${CMAKE_DL_LIBS})

function(weft_ranks_part target directory)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${directory}"
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${directory}")
  install(TARGETS ${target} DESTINATION ${directory})
  add_dependencies(weft-ranks-parts ${target})
endfunction()

file(GLOB loader_sources CONFIGURE_DEPENDS loader/*.cpp)
add_library(weft_ranks_loader OBJECT ${loader_sources})
target_link_libraries(weft_ranks_loader PUBLIC weft_ranks_settings)

# The host, which is loaded once in each process.
file(GLOB host_sources CONFIGURE_DEPENDS host/*.cpp)
add_library(weft-host SHARED ${host_sources})
target_compile_options(weft-host PRIVATE -fopenmp)
target_compile_definitions(weft-host PRIVATE MPICH_SKIP_MPICXX)
target_include_directories(weft-host SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/include")
target_link_libraries(weft-host PRIVATE weft_ranks_loader weft omp Weft::mpich)
weft_ranks_part(weft-host lib)

add_executable(weft-host-program host/main.c)
target_link_libraries(weft-host-program PRIVATE weft-host weft_warnings)
target_link_options(weft-host-program PRIVATE -pie LINKER:--allow-shlib-undefined)
# Its $ORIGIN would be the directory of the user's program.
set_target_properties(weft-host-program PROPERTIES OUTPUT_NAME weft-host INSTALL_RPATH "")
weft_ranks_part(weft-host-program libexec)

# A rank's side: libweft-ranks for weftcc to link, and libweft-mpi for weftrun to preload.
file(GLOB libc_sources CONFIGURE_DEPENDS libc/*.cpp)
add_library(weft_ranks_side OBJECT
  ${libc_sources} mpi/calls.cpp mpi/slow_call.S "${generated}/mpi_stubs.cpp")
target_link_libraries(weft_ranks_side PUBLIC weft_ranks_settings)
add_library(weft-ranks SHARED "${generated}/openmp_stubs.cpp")
add_library(weft-mpi SHARED mpi/preloaded.cpp)
foreach(target weft-ranks weft-mpi)
  target_link_libraries(${target} PRIVATE weft_ranks_side weft_ranks_loader)
  # gcc 12 lacks -nostdlib++, but drops the unused library all the same.
  target_link_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-nostdlib++> -static-libgcc
                      LINKER:--as-needed)
  weft_ranks_part(${target} lib)
endforeach()

get_target_property(mpich_library Weft::mpich IMPORTED_LOCATION)
file(REAL_PATH "${mpich_library}" mpich_library)
string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" mpich_name "${mpich_library}")
set_target_properties(weft-mpi PROPERTIES NO_SONAME ON)
target_link_options(weft-mpi PRIVATE LINKER:-soname,libmpi.so.12)

foreach(name ${mpich_name} libweft.so libomp.so)
  add_library(stand-in-${name} SHARED mpi/stand_in.c)
  set_target_properties(stand-in-${name} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${name} INSTALL_RPATH "$ORIGIN/../..")
  # dlsym finds the stubs through it, and it takes few of a process's mappings.
  target_link_libraries(stand-in-${name} PRIVATE weft-ranks)
  target_link_options(stand-in-${name} PRIVATE
    -nostdlib LINKER:--no-as-needed,-z,noseparate-code,-z,norelro)
  weft_ranks_part(stand-in-${name} lib/weft/ranks)
endforeach()
target_link_options(stand-in-libomp.so PRIVATE
  "LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/mpi/libomp.map")
