# The libomp fork: upstream's build of the patched source, with src/ linked in.

set(WEFT_LIBOMP 19 CACHE STRING "The release of LLVM whose libomp is patched: 19, 21 or 22")
if(NOT WEFT_LIBOMP MATCHES "^(19|21|22)$")
  message(FATAL_ERROR "WEFT_LIBOMP is '${WEFT_LIBOMP}'; use 19, 21 or 22, or name the source of "
                      "another release in the variable WEFT_LIBOMP_SOURCE.")
endif()
string(REPLACE 19 "" source_name libomp${WEFT_LIBOMP})
execute_process(
  COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/fetch_source.py" ${source_name}
  OUTPUT_VARIABLE upstream OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(READ "${upstream}/cmake/Modules/LLVMVersion.cmake" version)
string(REGEX MATCH "MAJOR ([0-9]+).*MINOR ([0-9]+).*PATCH ([0-9]+)" version "${version}")
set(WEFT_LIBOMP_VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} PARENT_SCOPE)

include(PatchSource.cmake)
file(GLOB patches CONFIGURE_DEPENDS patches/*.patch)
set(patched "${CMAKE_CURRENT_BINARY_DIR}/source")
weft_patch_source("${upstream}" "${patched}" ${patches})

set(upstream_options
  OPENMP_ENABLE_LIBOMPTARGET=OFF LIBOMP_OMPD_SUPPORT=OFF LIBOMP_OMPD_GDB_SUPPORT=OFF
  "OPENMP_LLVM_TOOLS_DIR=${WEFT_LLVM_PREFIX}/libexec/llvm")
foreach(option IN LISTS upstream_options)
  string(REPLACE "=" ";" option "${option}")
  set(${option} CACHE INTERNAL "")
endforeach()
set(OPENMP_STANDALONE_BUILD TRUE)
set(CMAKE_CXX_STANDARD 17)
add_subdirectory("${patched}/openmp" upstream EXCLUDE_FROM_ALL)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/upstream/runtime/src")

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(weft_omp_hooks OBJECT ${sources})
add_dependencies(weft_omp_hooks libomp-needed-headers)
target_link_libraries(weft_omp_hooks PRIVATE weft_warnings)
target_include_directories(weft_omp_hooks PRIVATE include src)
target_include_directories(weft_omp_hooks SYSTEM PRIVATE
  "${generated}" "${patched}/openmp/runtime/src" "${patched}/openmp/runtime/src/thirdparty/ittnotify")
target_compile_definitions(weft_omp_hooks PRIVATE _GNU_SOURCE _REENTRANT)
# libomp is linked without the C++ runtime.
target_compile_options(weft_omp_hooks PRIVATE -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS)
set(upstream_objects omp)
if(TARGET obj.omp) # since LLVM 22
  set(upstream_objects obj.omp)
endif()
target_include_directories(${upstream_objects} PRIVATE include src)
# Every call into libomp looks up its thread.
target_compile_options(${upstream_objects} PRIVATE -ftls-model=initial-exec)
target_sources(omp PRIVATE $<TARGET_OBJECTS:weft_omp_hooks>)

set(libraries omp)
set(headers include/kmp_hooks.h include/kmp_lending.h
            "${generated}/omp.h" "${generated}/ompx.h")
if(TARGET archer)
  list(APPEND libraries archer)
  list(APPEND headers "${generated}/omp-tools.h")
endif()
foreach(header IN LISTS headers)
  configure_file("${header}" "${PROJECT_BINARY_DIR}/include" COPYONLY)
endforeach()
add_custom_target(weft_omp ALL)
add_dependencies(weft_omp ${libraries})

install(TARGETS ${libraries} LIBRARY DESTINATION lib)
install(FILES ${headers} DESTINATION include)
# Links to libomp.so, through which `gcc -fopenmp` finds the fork.
install(FILES "${PROJECT_BINARY_DIR}/lib/libgomp.so" "${PROJECT_BINARY_DIR}/lib/libiomp5.so"
        DESTINATION lib)

# The same source and options without the patches, to compare with: build/stock/lib/libomp.so.
include(ExternalProject)
list(TRANSFORM upstream_options PREPEND -D)
string(REPLACE ";" "|" launcher "${CMAKE_CXX_COMPILER_LAUNCHER}")
ExternalProject_Add(weft_omp_stock
  SOURCE_DIR "${upstream}/openmp"
  PREFIX "${PROJECT_BINARY_DIR}/stock"
  BINARY_DIR "${PROJECT_BINARY_DIR}/stock/build"
  LIST_SEPARATOR |
  CMAKE_ARGS ${upstream_options} --log-level=WARNING -Wno-dev
    "-DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}" "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}"
    "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CXX_COMPILER_LAUNCHER=${launcher}"
    "-DCMAKE_LIBRARY_OUTPUT_DIRECTORY=${PROJECT_BINARY_DIR}/stock/lib"
  BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target omp
  INSTALL_COMMAND ""
  EXCLUDE_FROM_ALL ON)
