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

set(name weftcc)
set(driver clang)
set(compiler "${CMAKE_C_COMPILER}")
weft_configure(weftcc.in bin/weftcc)
set(name weft++)
set(driver clang++)
set(compiler "${CMAKE_CXX_COMPILER}")
weft_configure(weftcc.in bin/weft++)
weft_configure(weftrun.in bin/weftrun)

weft_configure(weft.pc.in lib/pkgconfig/weft.pc)
weft_configure(weft-runtime.pc.in lib/pkgconfig/weft-runtime.pc)
weft_configure(WeftConfig.cmake.in lib/cmake/Weft/WeftConfig.cmake)
set(version_file "${PROJECT_BINARY_DIR}/lib/cmake/Weft/WeftConfigVersion.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY SameMajorVersion)
install(FILES "${version_file}" DESTINATION lib/cmake/Weft)

add_executable(weft-bind bind.cpp)
target_link_libraries(weft-bind PRIVATE Weft::hwloc weft_warnings)
set_target_properties(weft-bind PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
install(TARGETS weft-bind DESTINATION libexec)
