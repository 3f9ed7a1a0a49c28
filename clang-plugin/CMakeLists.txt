set(WEFT_PLUGIN "" CACHE FILEPATH "For a cross build: the plugin of a native build with this clang")
if(WEFT_PLUGIN)
  configure_file("${WEFT_PLUGIN}" "${PROJECT_BINARY_DIR}/lib/WeftPlugin.so" COPYONLY)
  install(FILES "${PROJECT_BINARY_DIR}/lib/WeftPlugin.so" DESTINATION lib)
  add_custom_target(WeftPlugin)
  return()
endif()

find_path(WEFT_CLANG_INCLUDE_DIR clang/Lex/Preprocessor.h HINTS "${WEFT_LLVM_PREFIX}/include")
find_path(WEFT_LLVM_INCLUDE_DIR llvm/Config/llvm-config.h HINTS "${WEFT_LLVM_PREFIX}/include")
if(NOT WEFT_CLANG_INCLUDE_DIR OR NOT WEFT_LLVM_INCLUDE_DIR)
  message(FATAL_ERROR
    "Found no Clang and LLVM headers under ${WEFT_LLVM_PREFIX}. Install them (on Debian: "
    "libclang-${WEFT_COMPILER_MAJOR}-dev and llvm-${WEFT_COMPILER_MAJOR}-dev), or use ./dev.")
endif()

# It links to nothing: the clang that loads it supplies the symbols.
add_library(WeftPlugin MODULE
  Attribute.cpp Directive.cpp Lowering.cpp Plugin.cpp Pragma.cpp Regions.cpp Tools.cpp)
target_include_directories(WeftPlugin SYSTEM PRIVATE
  "${WEFT_CLANG_INCLUDE_DIR}" "${WEFT_LLVM_INCLUDE_DIR}" "${WEFT_MPICH_INCLUDE_DIR}")
# The getters of a loop in a template assert where they would otherwise return null.
target_compile_definitions(WeftPlugin PRIVATE MPICH_SKIP_MPICXX NDEBUG)
target_compile_options(WeftPlugin PRIVATE -fno-rtti -fno-exceptions $<$<CONFIG:Release>:-O1>)
target_link_libraries(WeftPlugin PRIVATE weft_warnings)
# Clang's headers take most of the compile time, so they are read only once.
set_target_properties(WeftPlugin PROPERTIES
  PREFIX "" CXX_STANDARD 17 UNITY_BUILD ON VISIBILITY_INLINES_HIDDEN ON)

install(TARGETS WeftPlugin LIBRARY DESTINATION lib)

# Not in bin/, where they would take the place of a user's own tools unasked.
foreach(tool clangd clang-tidy)
  configure_file(tool.in "${PROJECT_BINARY_DIR}/libexec/editor/${tool}" @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/libexec/editor/${tool}" DESTINATION libexec/editor)
endforeach()
