# Runs an unchanged program as ranks. docs/architecture.md says how the parts fit together.

add_custom_target(weft-ranks-parts)
# These parts run before a sanitizer's runtime has started.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_Fork unistd.h WEFT_HAS_GLIBC_2_34)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND WEFT_HAS_GLIBC_2_34 AND NOT WEFT_SANITIZE)
  set(shares TRUE)
endif()

set(bridge "${PROJECT_SOURCE_DIR}/mpi-bridge")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/stub_lists.h" "${generated}/mpi_stubs.cpp"
  COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/stubs/generate.py" "${CMAKE_NM}"
          $<TARGET_FILE:weft-engine> $<TARGET_FILE:Weft::mpich> "${WEFT_MPICH_INCLUDE_DIR}"
          "${bridge}/host/newer_mpi.h" "${generated}"
  DEPENDS stubs/generate.py weft-engine
  COMMENT "Generating a rank's stubs")
add_custom_target(weft-ranks-stubs DEPENDS "${generated}/stub_lists.h")

add_library(weft_ranks_settings INTERFACE)
add_dependencies(weft_ranks_settings weft-ranks-stubs)
target_include_directories(weft_ranks_settings INTERFACE . "${generated}" "${bridge}")
# _FORTIFY_SOURCE would define inline some of the functions that are replaced here.
target_compile_options(weft_ranks_settings INTERFACE -U_FORTIFY_SOURCE)
target_link_options(weft_ranks_settings INTERFACE LINKER:-z,now)
target_link_libraries(weft_ranks_settings INTERFACE weft_warnings ${CMAKE_DL_LIBS})

function(weft_ranks_part target directory)
  target_link_libraries(${target} PRIVATE weft_ranks_settings)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${directory}"
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${directory}")
  install(TARGETS ${target} DESTINATION ${directory})
  add_dependencies(weft-ranks-parts ${target})
endfunction()

# A library that is loaded into the user's program brings no C++ library along, and takes few
# mappings. Its tail calls must not depend on the type of the build.
function(weft_library_for_programs target directory)
  weft_ranks_part(${target} ${directory})
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-threadsafe-statics)
  # gcc 12 lacks -nostdlib++, but drops the unused library all the same.
  target_link_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-nostdlib++> -static-libgcc
                      LINKER:--as-needed,--no-undefined,-z,noseparate-code)
endfunction()

set(common linkage.cpp early_strings.cpp origin.cpp)

# What weftcc links and the launcher preloads.
add_library(weft-ranks SHARED ${common} stubs/calls.cpp stubs/inspection.cpp
            stubs/openmp_runtime.cpp stubs/start.cpp
            "${generated}/mpi_stubs.cpp" "${bridge}/host/ucx_patching.cpp")
weft_library_for_programs(weft-ranks lib)
target_compile_definitions(weft-ranks PRIVATE "WEFT_MPI_LIBRARY=\"lib${WEFT_MPICH_LINK_NAME}.so\"")
target_link_options(weft-ranks PRIVATE LINKER:-z,initfirst)
target_link_libraries(weft-ranks PRIVATE pthread)

get_target_property(mpich_library Weft::mpich IMPORTED_LOCATION)
file(REAL_PATH "${mpich_library}" mpich_library)
string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" mpich_name "${mpich_library}")
set(stand_ins ${mpich_name} libmpi.so.12 libweft.so)
list(REMOVE_DUPLICATES stand_ins)
foreach(name IN LISTS stand_ins)
  add_library(stand-in-${name} SHARED stubs/stand_in.c)
  set_target_properties(stand-in-${name} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${name} INSTALL_RPATH "$ORIGIN/../..")
  # dlsym finds the stubs through it.
  target_link_libraries(stand-in-${name} PRIVATE weft-ranks)
  target_link_options(stand-in-${name} PRIVATE
    -nostdlib LINKER:--no-as-needed,-z,noseparate-code,-z,norelro)
  weft_ranks_part(stand-in-${name} lib/weft/preload)
endforeach()

add_library(weft_supervisor OBJECT ${common}
  supervisor/environment.cpp supervisor/pmi_relay.cpp supervisor/supervisor.cpp)
target_include_directories(weft_supervisor PRIVATE "${PROJECT_SOURCE_DIR}/wrappers")
target_link_libraries(weft_supervisor PUBLIC weft_ranks_settings weft_basics)

add_executable(weft-processes supervisor/processes.cpp)
target_link_libraries(weft-processes PRIVATE weft_supervisor)
weft_ranks_part(weft-processes libexec)

if(NOT shares)
  target_sources(weft-ranks PRIVATE sharing/unsupported.cpp)
  return()
endif()
target_sources(weft-ranks PRIVATE sharing/bootstrap.cpp sharing/launch.cpp sharing/rank.cpp)

add_library(weft-tls-room SHARED sharing/tls_room.cpp linkage.cpp)
weft_library_for_programs(weft-tls-room lib/weft/preload)

add_library(weft-hub SHARED sharing/hub.cpp sharing/hub_threads.cpp sharing/launch.cpp)
target_link_libraries(weft-hub PRIVATE weft_supervisor weft-engine Weft::mpich)
weft_ranks_part(weft-hub lib)

add_executable(weft-hub-program sharing/hub_program.c)
target_link_libraries(weft-hub-program PRIVATE weft-hub)
target_link_options(weft-hub-program PRIVATE -pie LINKER:--allow-shlib-undefined)
# Its $ORIGIN would be the directory of the user's program.
set_target_properties(weft-hub-program PROPERTIES OUTPUT_NAME weft-hub INSTALL_RPATH "")
weft_ranks_part(weft-hub-program libexec)
