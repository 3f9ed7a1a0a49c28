# The ways in which a user reaches Weft: the commands, the CMake package and pkg-config.

include(CMakePackageConfigHelpers)

# Fills a template in, at the same place in the build tree and in an installed one.
function(weft_configure template path)
  configure_file(${template} "${PROJECT_BINARY_DIR}/${path}" @ONLY)
  cmake_path(GET path PARENT_PATH directory)
  if(directory STREQUAL "bin")
    install(PROGRAMS "${PROJECT_BINARY_DIR}/${path}" DESTINATION bin)
  else()
    install(FILES "${PROJECT_BINARY_DIR}/${path}" DESTINATION ${directory})
  endif()
endfunction()

# ":a:b", to follow Weft's own directory in a run path.
list(TRANSFORM WEFT_DEPENDENCY_DIRS PREPEND ":" OUTPUT_VARIABLE dependency_path)
list(JOIN dependency_path "" dependency_path)

# Makes a command's manual page from its --help. The other arguments are what that depends on.
add_custom_target(weft-manual-pages ALL)
function(weft_manual_page name)
  set(page "${PROJECT_BINARY_DIR}/share/man/man1/${name}.1")
  add_custom_command(OUTPUT "${page}"
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/manual_page.py" ${PROJECT_VERSION}
            "${page}" "${PROJECT_BINARY_DIR}/bin/${name}"
    DEPENDS manual_page.py ${ARGN} VERBATIM)
  target_sources(weft-manual-pages PRIVATE "${page}")
  install(FILES "${page}" DESTINATION share/man/man1)
endfunction()

# Sets KEY of the JSON object in the variable `object` to a string.
function(weft_json_set object key value)
  string(REGEX REPLACE "([\"\\])" "\\\\\\1" value "${value}")
  string(JSON result SET "${${object}}" ${key} "\"${value}\"")
  set(${object} "${result}" PARENT_SCOPE)
endfunction()

set(site "{\"wrappers\": {}}")
weft_json_set(site version "${PROJECT_VERSION}")
weft_json_set(site sanitizer "${WEFT_SANITIZE}")
weft_json_set(site mpi_include "${WEFT_MPICH_INCLUDE_DIR}")
weft_json_set(site mpi_lib "${WEFT_MPICH_LIBRARY_DIR}")
weft_json_set(site mpi_name "${WEFT_MPICH_LINK_NAME}")
weft_json_set(site mpi_fortran_name "${WEFT_MPICH_FORTRAN_LINK_NAME}")
weft_json_set(site dependency_path "${dependency_path}")

# Adds a compiler wrapper. `driver` is the compiler's name in a toolchain that a tree brings along.
function(weft_compiler_wrapper name language driver compiler id version)
  set(wrapper "{}")
  foreach(key language driver compiler id version)
    weft_json_set(wrapper ${key} "${${key}}")
  endforeach()
  string(JSON site SET "${site}" wrappers ${name} "${wrapper}")
  set(site "${site}" PARENT_SCOPE)
  weft_configure(compiler.in bin/${name})
  weft_manual_page(${name} compiler/queries.py)
endfunction()

weft_compiler_wrapper(weftcc C ${WEFT_C_DRIVER} "${CMAKE_C_COMPILER}"
  ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION})
weft_compiler_wrapper(weft++ C++ ${WEFT_CXX_DRIVER} "${CMAKE_CXX_COMPILER}"
  ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION})
if(WEFT_FORTRAN_ID)
  cmake_path(GET WEFT_FORTRAN_COMPILER FILENAME fortran_driver)
  weft_compiler_wrapper(weftfort Fortran ${fortran_driver} "${WEFT_FORTRAN_COMPILER}"
    ${WEFT_FORTRAN_ID} ${WEFT_FORTRAN_VERSION})
endif()

set(package "${PROJECT_BINARY_DIR}/libexec/weft-compiler")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS compiler/*.py)
foreach(module IN LISTS modules)
  configure_file("${module}" "${package}/" COPYONLY)
endforeach()
file(WRITE "${package}/site.json" "${site}\n")
install(DIRECTORY "${package}" DESTINATION libexec)

add_library(weft-suppressions STATIC suppressions.c)
target_link_libraries(weft-suppressions PRIVATE weft_warnings)
set_target_properties(weft-suppressions PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
install(TARGETS weft-suppressions DESTINATION lib)

add_library(weft_command_line OBJECT command_line.cpp)
target_link_libraries(weft_command_line PUBLIC weft_warnings)
foreach(command weftrun weftexec)
  add_executable(${command} launcher.cpp)
  target_compile_definitions(${command} PRIVATE "WEFT_COMMAND=\"${command}\""
    "WEFT_VERSION=\"${PROJECT_VERSION}\"" "WEFT_MPIEXEC=\"${WEFT_MPIEXEC}\"")
  target_link_libraries(${command} PRIVATE weft_command_line)
  install(TARGETS ${command} DESTINATION bin)
  weft_manual_page(${command} ${command})
endforeach()
weft_manual_page(weft-info weft-info)

if(WEFT_HAS_PLUGIN)
  weft_configure(weft.pc.in lib/pkgconfig/weft.pc)
endif()
weft_configure(weft-runtime.pc.in lib/pkgconfig/weft-runtime.pc)
weft_configure(modulefile.in share/modulefiles/weft/${PROJECT_VERSION})
weft_configure(WeftConfig.cmake.in lib/cmake/Weft/WeftConfig.cmake)
set(version_file "${PROJECT_BINARY_DIR}/lib/cmake/Weft/WeftConfigVersion.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY SameMajorVersion)
install(FILES "${version_file}" DESTINATION lib/cmake/Weft)

add_executable(weft-bind bind.cpp program.cpp)
target_link_libraries(weft-bind PRIVATE weft_basics)
set_target_properties(weft-bind PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
install(TARGETS weft-bind DESTINATION libexec)

add_library(weft-one-session MODULE one_session.c)
target_link_libraries(weft-one-session PRIVATE weft_warnings)
set_target_properties(weft-one-session PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
install(TARGETS weft-one-session DESTINATION libexec)
add_dependencies(weft-bind weft-one-session)
